"""How far a compressed table or an archive may grow as it is unpacked."""

import tarfile
from collections.abc import Iterator
from pathlib import Path

from mmtcheck.errors import InputError
from mmtcheck.storage.files import COMPRESSION_IGNORED_BELOW, MAX_COMPRESSION

ARCHIVE_IGNORED_BELOW = 2**30  # Drawings of flat colour do shrink that much.
BYTES_OF_A_CELL = 32  # An empty one takes memory and time too.


class UnpackedSize:
    """A running total, which refuses the file as soon as it is out of all proportion."""

    def __init__(self, path: Path, ignored_below: int = COMPRESSION_IGNORED_BELOW) -> None:
        self._path = path
        self._limit = max(ignored_below, MAX_COMPRESSION * path.stat().st_size)
        self._total = 0

    def add(self, length: int, cells: int = 0) -> None:
        self._total += length + BYTES_OF_A_CELL * cells
        if self._total > self._limit:
            raise InputError(
                f"{self._path} unpacks to over {self._limit:,} bytes, and the limit is {MAX_COMPRESSION} times its "
                "size. If it is sound, save it without compression, or with each photo as a file."
            )


def require_real_archive(archive: Path, unpacked: int) -> None:
    UnpackedSize(archive, ARCHIVE_IGNORED_BELOW).add(unpacked)


def files_in(tar: tarfile.TarFile, archive: Path) -> Iterator[tarfile.TarInfo]:
    """Each is counted before the next is sought, which in a compressed archive means unpacking it."""
    size = UnpackedSize(archive, ARCHIVE_IGNORED_BELOW)
    for member in tar:
        size.add(member.size)
        if member.isfile():
            yield member
