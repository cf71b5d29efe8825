"""Photos that lie inside a table: as bytes in Parquet or Arrow, or as base64 in any text.

Each is named for its content, as `sha-3fa9c2d15e07.jpg`. A label may stand before that: `cat.sha-3fa9c2d15e07.jpg`.
A table is read with these names in the photos' place, and so is as small as any other.
"""

import binascii
import hashlib
import os
import re
import tempfile
import weakref
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path, PureWindowsPath
from typing import Any

from mmtcheck.errors import InputError, StepError
from mmtcheck.storage.files import MAX_LINE_CHARACTERS, plain_suffix, stream_text
from mmtcheck.vision.columnar import COLUMNAR_SUFFIXES, read_batches
from mmtcheck.vision.unpacking import UnpackedSize

MAX_PHOTO_BYTES = 100 * 2**20
TABLE_SUFFIXES = {*COLUMNAR_SUFFIXES, ".tsv", ".tab", ".csv", ".txt", ".json", ".jsonl", ".ndjson"}
ROWS_AT_ONCE = 16
SIGNATURES = {
    ".jpg": re.compile(rb"\xff\xd8\xff"),
    ".png": re.compile(rb"\x89PNG"),
    ".gif": re.compile(rb"GIF8[79]a"),
    ".webp": re.compile(rb"RIFF....WEBP", re.DOTALL),
    ".bmp": re.compile(rb"BM....\0\0\0\0", re.DOTALL),
    ".tif": re.compile(rb"II\*\0|MM\0\*"),
    ".avif": re.compile(rb"....ftypavi", re.DOTALL),
}
# JSON may write a slash as \/, and breaks lines with \n.
ESCAPE = re.compile(r"\\[nr]|\\")
BASE64 = re.compile(
    r"(?:data:image\\?/[\w.+-]+;base64,)?"
    r"(?=[A-Za-z0-9+/\\]{40})(?P<digits>(?:[A-Za-z0-9+/]++|\\[/nr])++)(?:=|\\[nr])*"
)
NEVER_IN_BASE64 = '\t\r\n" '
NAME = re.compile(r"sha-[0-9a-f]{12}\.[a-z]{3,4}")

# Called with each photo in a table. It returns the name that replaces the photo.
Namer = Callable[[bytes], str]


def name_of(photo: bytes) -> str:
    return f"sha-{hashlib.sha256(photo).hexdigest()[:12]}{_suffix(photo) or '.jpg'}"


def labelled(name: str, label: str) -> str:
    """Prefixes `name` with the stem of `label`, which may be the photo's original path."""
    stem = " ".join(PureWindowsPath(label).stem.split())
    return f"{stem}.{name}" if stem else name


def _suffix(content: bytes) -> str | None:
    return next((suffix for suffix, start in SIGNATURES.items() if start.match(content)), None)


def text_with_names(path: Path, namer: Namer = name_of) -> Iterator[str]:
    """A text file with names in place of its base64 photos, in blocks as large as those of `stream_text`."""
    block = ""
    for piece in _with_whole_photos(stream_text(path), path):
        block += _named(piece, namer)
        if len(block) > MAX_LINE_CHARACTERS + 1:
            yield block
            block = ""
    yield block


def _with_whole_photos(blocks: Iterable[str], path: Path) -> Iterator[str]:
    """The same text, in blocks that never end inside a photo."""
    waiting: list[str] = []
    for block in blocks:
        if cut := max(map(block.rfind, NEVER_IN_BASE64)) + 1:
            yield "".join([*waiting, block[:cut]])
            waiting = []
        waiting.append(block[cut:])
        if len(waiting) * MAX_LINE_CHARACTERS > MAX_PHOTO_BYTES * 4 / 3:
            raise _too_large(path)
    yield "".join(waiting)


def _named(text: str, namer: Namer) -> str:
    def name(match: re.Match[str]) -> str:
        digits = ESCAPE.sub("", match["digits"]) if "\\" in match["digits"] else match["digits"]
        if len(digits) % 4 == 1:  # It was cut short, which shows when the photo is opened.
            digits = digits[:-1]
        content = binascii.a2b_base64(digits + "==")
        return namer(content) if _suffix(content) else match[0]

    return BASE64.sub(name, text)


def records_with_names(path: Path, namer: Namer = name_of) -> Iterator[dict[str, Any]]:
    """The rows of a Parquet or Arrow file."""
    size = UnpackedSize(path)

    def named(cell: Any) -> Any:
        size.add(cells=1, length=len(cell) if isinstance(cell, str | bytes) else 0)
        match cell:
            case bytes() | str() if len(cell) > MAX_PHOTO_BYTES:
                raise _too_large(path)
            case {"bytes": bytes(photo)}:
                size.add(cells=0, length=len(photo))
                if len(photo) > MAX_PHOTO_BYTES:
                    raise _too_large(path)
                return labelled(namer(photo), cell.get("path") or "")
            case {"bytes": None}:
                return cell.get("path")
            case bytes():
                return namer(cell) if _suffix(cell) else cell.decode(errors="replace")
            case str():
                return _named(cell, namer)
            case list():
                return list(map(named, cell))
            case dict():
                return {name: named(inner) for name, inner in cell.items()}
        return cell

    for batch in read_batches(path, ROWS_AT_ONCE):
        for row in batch.to_pylist():
            yield {column: named(cell) for column, cell in row.items()}


def _too_large(path: Path) -> InputError:
    return InputError(f"{path} has a cell of over {MAX_PHOTO_BYTES:,} bytes, which is the limit for a photo.")


def is_table(path: Path) -> bool:
    return plain_suffix(path) in TABLE_SUFFIXES and path.is_file()


class TablePhotos:
    """A table's photos, copied to a temporary file, since Parquet and compressed text have no quick random access.

    The file has no name, so the system deletes it however the process ends.
    """

    def __init__(self, table: Path) -> None:
        self._table = table
        self._places: dict[str, tuple[int, int]] = {}
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        read = records_with_names if plain_suffix(table) in COLUMNAR_SUFFIXES else text_with_names
        deque(read(table, self._keep), maxlen=0)

    def _keep(self, photo: bytes) -> str:
        if (name := name_of(photo)) not in self._places:
            self._places[name] = (self._file.tell(), len(photo))
            try:
                self._file.write(photo)
                self._file.flush()
            except OSError as error:
                raise StepError(
                    f"Cannot copy the photos of {self._table} to {tempfile.gettempdir()}: {error.strerror}. "
                    "Set TMPDIR to a folder with room for them."
                ) from error
        return name

    def __contains__(self, name: str) -> bool:
        return any(found in self._places for found in NAME.findall(name)[:1])

    def read(self, name: str) -> bytes:
        start, size = self._places[NAME.findall(name)[0]]
        return os.pread(self._file.fileno(), size, start)
