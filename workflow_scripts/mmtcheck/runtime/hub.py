"""A model in Hugging Face's cache, made whole: what is damaged is fetched again, and what is missing is added.

The hub's client alone trusts any file that is there, even half of one. A whole copy needs no network.
"""

import hashlib
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from fnmatch import fnmatch
from pathlib import Path

from huggingface_hub import hf_hub_download, list_repo_files, snapshot_download
from safetensors import SafetensorError, safe_open

from mmtcheck.errors import StepError
from mmtcheck.runtime.progress import log

# A part of a model is there if one of its patterns has a file. They are in the order of preference.
Part = Sequence[str]
CONFIG = ["config.json"]
PROCESSOR = ["*processor_config.json"]
VOCABULARY = ["tokenizer.json", "*.model", "*.spm", "vocab.*", "*.tiktoken", "tekken.json"]
SAFE_WEIGHTS = ["model*.safetensors*"]
WEIGHTS = [*SAFE_WEIGHTS, "pytorch_model*.bin*"]  # PyTorch reads the second kind without running its pickle.
SMALL_FILES = ["*.json", "*.txt", "*.jinja", "*.model", "*.spm"]


def whole_copy(name: str, parts: Sequence[Part], revision: str | None = None) -> Path:
    """The folder of the commit that is cached, or else of the latest. It lacks a part only if the hub lacks it too.

    If nothing is cached yet, the first part must be one file. Small files are mended even if they are in no part.
    """
    folder = _cached(name, revision) or _fetch(name, parts[0][0], revision).parent
    for pattern in SMALL_FILES:
        _mend(name, files_of_part(folder, [pattern]))
    for part in parts:
        _mend(name, files_of_part(folder, part))
        if not _has(folder, part):
            with _fetching(name, part[0]):
                published = [file for file in list_repo_files(name, revision=folder.name) if "/" not in file]
            # The client links to a blob that it has, be that whole or not.
            _mend(name, [_fetch(name, file, folder.name) for file in _matching(published, part)])
    return folder


def cached_with(name: str, part: Part, revision: str | None = None) -> Path | None:
    """The model's folder in the cache, if it has this part."""
    folder = _cached(name, revision)
    return folder if folder and _has(folder, part) else None


def files_of_part(folder: Path, part: Part) -> list[Path]:
    """A dangling link counts."""
    return [folder / name for name in _matching([path.name for path in folder.iterdir()], part)]


def _matching(names: Sequence[str], part: Part) -> list[str]:
    """Those of the first pattern that has any."""
    by_pattern = (sorted(name for name in names if fnmatch(name, pattern)) for pattern in part)
    return next(filter(None, by_pattern), [])


def _cached(name: str, revision: str | None) -> Path | None:
    with suppress(OSError, ValueError):
        folder = Path(snapshot_download(name, revision=revision, local_files_only=True, allow_patterns=[]))
        return folder if folder.parent.name == "snapshots" else None  # Else the file that names the commit is empty.
    return None


def _has(folder: Path, part: Part) -> bool:
    """Weights in shards are there if their index is, with every shard that it lists."""
    names = {path.name for path in files_of_part(folder, part)}
    if index := next((name for name in names if name.endswith(".index.json")), None):
        return names >= set(json.loads((folder / index).read_bytes()).get("weight_map", {}).values())
    return any("-of-" not in name for name in names)


def _mend(name: str, paths: Sequence[Path]) -> None:
    for path in filter(_is_damaged, paths):
        log.warning(f"{path} is damaged, and is fetched again.")
        _fetch(name, path.name, path.parent.name, force_download=True)


def _is_damaged(path: Path) -> bool:
    """By its form where that tells, so that a user's edit of a config stays, and else by its blob's checksum."""
    try:
        if path.suffix == ".json":
            json.loads(path.read_bytes())
        elif path.suffix == ".safetensors":
            with safe_open(path, "np"):  # It holds the header against the file's length.
                pass
        elif path.is_symlink():
            return not _has_checksum(path, path.readlink().name)
    except (FileNotFoundError, ValueError, SafetensorError):
        return True
    return False


def _has_checksum(path: Path, blob: str) -> bool:
    """The hub names a large file's blob by its SHA-256, and a small one's as git does."""
    digest = hashlib.sha256() if len(blob) == 64 else hashlib.sha1(b"blob %d\0" % path.stat().st_size)
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: digest).hexdigest() == blob or len(blob) not in (40, 64)


def _fetch(name: str, file: str, revision: str | None, force_download: bool = False) -> Path:
    with _fetching(name, file):
        return Path(hf_hub_download(name, file, revision=revision, force_download=force_download))


@contextmanager
def _fetching(name: str, file: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # The hub's client raises its HTTP library's errors as well as its own.
        raise StepError(
            f"Cannot fetch {file} from huggingface.co/{name} ({type(error).__name__}), and the cache has no whole "
            "copy. Check the model's name, and run this once with a network."
        ) from error
