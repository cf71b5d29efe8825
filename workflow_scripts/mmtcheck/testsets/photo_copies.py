"""A test set's own copies of its photos, so that its folder can be handed on."""

from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from mmtcheck.storage.files import write_bytes
from mmtcheck.testsets.layouts import PHOTO_FOLDER
from mmtcheck.vision import embedded
from mmtcheck.vision.photos import read_photos
from mmtcheck.vision.regions import whole_photo


def copy_photos(sources: Sequence[Path], names: Sequence[str], folder: Path) -> dict[str, str]:
    """Gives each name's path from the folder. A region stays a region of its whole photo."""
    files = {photo: _file_name(photo) for photo in map(whole_photo, names)}
    if len(set(files.values())) < len(files):
        files = {photo: f"{number}-{file}" for number, (photo, file) in enumerate(files.items(), 1)}
    for photo, content in read_photos(sources, files):
        write_bytes(folder / PHOTO_FOLDER / files[photo], content)
    return {name: f"{PHOTO_FOLDER}/{files[whole_photo(name)]}{name.removeprefix(whole_photo(name))}" for name in names}


def _file_name(photo: str) -> str:
    """Under the name that it had inside a table, it would be looked for there."""
    return embedded.NAME.sub(lambda name: name[0].replace("-", "_"), PurePosixPath(photo.replace("\\", "/")).name)
