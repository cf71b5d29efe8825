"""SHA-256 checksums of the data behind a report."""

from collections.abc import Iterable, Sequence
from hashlib import sha256
from pathlib import Path

from mmtcheck.errors import InputError
from mmtcheck.evaluation.wording import counted
from mmtcheck.storage.files import file_sha256
from mmtcheck.vision.photos import read_photos


def of_files(paths: Iterable[Path]) -> dict[str, str]:
    """A pipe has been read already, and is left out."""
    return {str(path): file_sha256(path) for path in paths if path.is_file()}


def of_photos(test_set: str, sources: Sequence[Path], names: Iterable[str]) -> dict[str, str]:
    """One for them all: that of the list which `sha256sum` prints for them, in the order of their names."""
    wanted = set(names)
    if not sources or not wanted:
        return {}
    what = f"{counted(len(wanted), 'photo')} of {test_set}"
    try:
        digests = {name: sha256(content).hexdigest() for name, content in read_photos(sources, wanted)}
    except InputError:
        return {what: "none, since they could not all be read"}
    listing = "".join(f"{digests[name]}  {name}\n" for name in sorted(digests))
    return {what: sha256(listing.encode()).hexdigest()}
