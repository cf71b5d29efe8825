"""Features that were computed elsewhere: a user's, of any width and named by photo, and Multi30k's published ones."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path, PurePosixPath
from zipfile import BadZipFile

import numpy as np

from mmtcheck.errors import InputError, some_of
from mmtcheck.settings.sections import PUBLISHED_FEATURES, PUBLISHED_FILES, Features
from mmtcheck.storage.files import read_lines, users_files
from mmtcheck.vision import embedded
from mmtcheck.vision.features import FeatureIndex, Shard
from mmtcheck.vision.photos import PHOTO_SUFFIXES, photo_name
from mmtcheck.vision.store import FeatureStore
from mmtcheck.vision.unpacking import require_real_archive

MAX_VALUES = 4_000_000  # for one photo: 37 x 37 patches of the largest DINOv2 have half as many
LAYOUTS = (
    "Give an .npz with an array for each photo, a folder with PHOTO.npy for each, "
    "or an .npy beside a .txt that names the photo of each row."
)
# A file, and a function that reads one photo's array from it.
LazyArray = tuple[Path, Callable[[], np.ndarray]]

PUBLISHED_VALUES_PER_PHOTO = {"pooled": 2048, "grid": 1024 * 14 * 14}


def names_file(path: Path) -> Path:
    return path.with_suffix(".txt")


def index_given(source: Path, names: Collection[str], folder: Path) -> FeatureIndex:
    """Copies a user's features into the feature store, where each is keyed by a hash of its values."""
    entries = defaultdict[str, list[LazyArray]](list)
    in_folder = sorted(file for file in users_files(source) if file.suffix in (".npy", ".npz"))
    for file in in_folder if source.is_dir() else [source]:
        with _reading(file):
            for name, read in _entries(file, source):
                for key in dict.fromkeys([_key(name), PurePosixPath(_key(name)).name]):
                    entries[key].append((file, read))
    found = {name: entries.get(_key(name)) or entries.get(PurePosixPath(_key(name)).name, []) for name in names}
    if missing := [name for name in names if not found[name]]:
        raise InputError(
            f"{source} has no features for {len(missing):,} of {len(names):,} photos: {some_of(missing)}. {LAYOUTS}"
        )
    shapes: dict[tuple[int, ...], str] = {}

    def arrays() -> Iterator[tuple[str, str, np.ndarray]]:
        for name in names:
            grid = _grid(name, found[name])
            shapes.setdefault(grid.shape, name)
            if len(shapes) > 1:
                unequal = " and ".join(f"{list(shape)} for {photo}" for shape, photo in shapes.items())
                raise InputError(f"The features in {source} differ in shape: {unequal}.")
            yield name, hashlib.sha256(repr(grid.shape).encode() + grid.tobytes()).hexdigest(), grid

    settings = Features.given_in(str(source))
    return FeatureIndex(settings, FeatureStore(folder / settings.name).copy(arrays()), crop=None)


def _key(name: str) -> str:
    """A photo inside a table goes by the name that it has there, without its checksum."""
    path = PurePosixPath(re.sub(rf"\.{embedded.NAME.pattern}$", ".jpg", photo_name(name.strip())).replace("\\", "/"))
    return str(path.with_suffix("") if path.suffix.lower() in PHOTO_SUFFIXES else path)


@contextmanager
def _reading(file: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (OSError, ValueError, EOFError, TypeError, BadZipFile) as error:
        raise InputError(f"{file} is missing, cut off, or no NumPy file of numbers. {LAYOUTS}") from error


def _entries(file: Path, source: Path) -> Iterator[tuple[str, Callable[[], np.ndarray]]]:
    if file.suffix == ".npz":
        archive = np.load(file)
        require_real_archive(file, sum(member.file_size for member in archive.zip.infolist()))
        yield from ((name, partial(archive.__getitem__, name)) for name in archive.files)
    elif file.suffix == ".npy" and names_file(file).exists():
        rows, names = np.load(file, mmap_mode="r"), [name for name in read_lines(names_file(file)) if name.strip()]
        if len(rows) != len(names):
            raise InputError(f"{file} has {len(rows):,} rows, but {names_file(file)} names {len(names):,} photos.")
        yield from ((name, partial(rows.__getitem__, row)) for row, name in enumerate(names))
    elif file != source:
        yield file.relative_to(source).with_suffix("").as_posix(), partial(np.load, file, mmap_mode="r")
    else:
        raise InputError(f"Cannot tell which photos the features in {file} belong to. {LAYOUTS}")


def _grid(name: str, entries: Sequence[LazyArray]) -> np.ndarray:
    """A photo's features as [cell, channel] in float16. Repeats, as from a row for each caption, must agree."""
    grids = []
    for file, read in entries:
        with _reading(file):
            values = read()
            shape = [side for side in values.shape if side != 1] or [1]
            if not 0 < values.size <= MAX_VALUES or len(shape) > 3:
                raise InputError(
                    f"{file} has {list(values.shape)} values for {name}. One photo may have {MAX_VALUES:,}."
                )
            if len(shape) == 3 and shape[0] != shape[1] == shape[2]:  # Channels come first, as from a CNN.
                values = np.moveaxis(values.reshape(shape), 0, -1)
            channels = values.shape[-1] if len(shape) == 3 else shape[-1]
            with np.errstate(over="ignore"):
                grids.append(np.ascontiguousarray(values.reshape(-1, channels), np.float16))
        if not np.isfinite(grids[-1]).all():
            raise InputError(f"The features of {name} in {file} hold NaN, or a value beyond ±65,504.")
        if grids[-1].shape != grids[0].shape or not np.allclose(grids[-1], grids[0], rtol=0.01, atol=0.01):
            raise InputError(f"The photo '{name}' has two different features, in {entries[0][0]} and {file}.")
    return grids[0]


def index_published(split_photos: Mapping[str, Sequence[str]], prefixes: Mapping[str, str]) -> FeatureIndex:
    """Indexes Multi30k's ResNet-50 features in place. They have a row for each sentence.

    `prefixes` has the start of each split's file names. Either the pooled file or the grid file may be absent.
    """
    photos: dict[str, tuple[Shard, int]] = {}
    for split, prefix in prefixes.items():
        names = split_photos[split]
        paths = {kind: Path(prefix + ending) for kind, ending in PUBLISHED_FILES.items()}
        for kind, path in paths.items():
            if path.exists() or not any(other.exists() for other in paths.values()):
                _check_published(path, len(names), PUBLISHED_VALUES_PER_PHOTO[kind])
        shard = Shard(paths["pooled"], paths["grid"], grid_channels=1024)
        photos |= {name: (shard, row) for row, name in enumerate(names)}
    return FeatureIndex(PUBLISHED_FEATURES, photos)


def _check_published(path: Path, sentences: int, values: int) -> None:
    try:
        array = np.load(path, mmap_mode="r")
    except (OSError, ValueError, EOFError) as error:
        raise InputError(f"{path} is missing, cut off, or no .npy file of numbers.") from error
    if len(array) != sentences:
        raise InputError(f"{path} has {len(array):,} rows, but its split has {sentences:,} sentences.")
    if array[0].size != values or (array.ndim > 2 and array.shape[1] not in (1024, 2048)):
        raise InputError(f"{path} has rows of shape {array.shape[1:]}, which are not ResNet-50's features.")
