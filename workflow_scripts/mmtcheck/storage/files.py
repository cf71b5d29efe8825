"""Reading text, and writing files so that they are whole or absent.

The tables that mmtcheck writes have a header, tabs, no quoting, and `NA` for a missing value.
"""

import bz2
import gzip
import hashlib
import io
import json
import lzma
import os
import re
import shutil
import uuid
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import IO, Any, TypeVar

from mmtcheck.errors import InputError, StepError

MAX_LINE_CHARACTERS = 100_000
MAX_ROWS = 10_000_000
MAX_COMPRESSION = 200  # This guards against decompression bombs. Captions shrink about fivefold.
COMPRESSION_IGNORED_BELOW = 50_000_000  # characters
OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".xz": lzma.open, ".bz2": bz2.open}
NOT_UTF8 = {
    (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"): "an Excel workbook, or another archive. In Excel, save it as 'CSV UTF-8'",
    (b"\xff\xfe", b"\xfe\xff"): "UTF-16, which Excel calls 'Unicode Text'. Save it as UTF-8, or as 'CSV UTF-8'",
}
Item = TypeVar("Item")

Cell = str | int | float | None

# A spreadsheet would run such text as a formula. A leading apostrophe keeps it text, and reading removes it.
FORMULA = re.compile(r"""'*"?[=+@-]""")
BREAKS = re.compile(r"[\t\r\n]+")


def plain_suffix(path: Path) -> str:
    """The file's type under any compression: `.tsv` for `a.TSV.gz`."""
    return (path.with_suffix("") if path.suffix.lower() in OPENERS else path).suffix.lower()


def stream_text(path: Path) -> Iterator[str]:
    """A UTF-8 file, compressed or not, in blocks."""
    unpack, characters = OPENERS.get(path.suffix.lower()), 0
    try:
        with path.open("rb") as raw, io.TextIOWrapper(unpack(raw) if unpack else raw, "utf-8-sig", newline="") as file:
            while block := file.read(MAX_LINE_CHARACTERS + 2):
                characters += len(block)
                if unpack and characters > COMPRESSION_IGNORED_BELOW and characters > MAX_COMPRESSION * raw.tell():
                    raise InputError(
                        f"{path} unpacks to over {MAX_COMPRESSION} times its size, which real text does not."
                    )
                if "\0" in block:
                    raise _not_utf8(path, "it has zero bytes")
                yield block
    except UnicodeDecodeError as error:
        raise _not_utf8(path, error.reason) from error
    except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
        raise InputError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from error


def _not_utf8(path: Path, reason: str) -> InputError:
    with path.open("rb") if path.is_file() else io.BytesIO() as file:
        start = file.read(4)
    known = (f". It is {kind}" for marks, kind in NOT_UTF8.items() if start.startswith(marks))
    return InputError(f"{path} is not UTF-8 text{next(known, f' ({reason}). Save it as UTF-8')}.")


def _split_lines(blocks: Iterable[str]) -> Iterator[str]:
    """Only LF ends a line, as for `wc` and sacrebleu. A file without any, from an old Mac program, has CR instead."""
    rest, end = "", ""
    for block in blocks:
        end = end or ("\n" if "\n" in block else "\r")
        *lines, rest = (rest + block).split(end)
        yield from lines
        if len(rest) > MAX_LINE_CHARACTERS + 1:
            break
    if rest:
        yield rest


def stream_lines(path: Path) -> Iterator[str]:
    return lines_of(stream_text(path), path)


def lines_of(blocks: Iterable[str], path: Path) -> Iterator[str]:
    """The lines in blocks of text. A CR inside a line becomes a space."""
    for number, line in enumerate(_split_lines(blocks), 1):
        line = line.rstrip("\r").replace("\r", " ")
        if len(line) > MAX_LINE_CHARACTERS:
            raise InputError(f"{path}, line {number}: over {MAX_LINE_CHARACTERS:,} characters.")
        yield line


def within_row_limit(rows: Iterable[Item], path: Path) -> Iterator[Item]:
    """Refuses a file with more rows than a step can hold in memory."""
    for number, row in enumerate(rows, 1):
        if number > MAX_ROWS:
            raise InputError(f"{path}: over {MAX_ROWS:,} rows, which is the limit. Use a part of the data.")
        yield row


def read_lines(path: Path) -> list[str]:
    return list(within_row_limit(stream_lines(path), path))


def read_parallel(paths: Sequence[Path], read: Callable[[Path], list[str]] = read_lines) -> list[list[str]]:
    """Files whose lines belong together. Blank lines past the end of the shortest are ignored."""
    texts = list(map(read, paths))
    length = min(map(len, texts))
    for path, lines in zip(paths, texts, strict=True):
        if any(line.strip() for line in lines[length:]):
            shortest = paths[[len(text) for text in texts].index(length)]
            raise InputError(
                f"{path} has {len(lines):,} lines but {shortest} has {length:,}. "
                "They need one line each for every sentence."
            )
    return [lines[:length] for lines in texts]


def users_files(folder: Path) -> Iterator[Path]:
    """All files under `folder`, except hidden ones and `results/`, which `photos: .` would otherwise include."""
    results = Path("results").resolve()
    ancestors: dict[str, tuple[Path, ...]] = {}
    for parent, folders, names in os.walk(folder, followlinks=True):
        here = Path(parent)
        ancestors[str(here)] = (*ancestors.get(str(here.parent), ()), here.resolve())
        real = {name: (here / name).resolve() for name in folders if name[0] != "."}
        if loop := next((name for name, place in real.items() if place in ancestors[str(here)]), None):
            raise InputError(f"The link {here / loop} leads back to a folder that holds it. Remove it.")
        folders[:] = [name for name, place in real.items() if place != results]
        yield from (here / name for name in names if name[0] != ".")


# Each gets a path, and the file that is about to take its place. It may refuse.
before_replacing: list[Callable[[Path, Path], None]] = []


@contextmanager
def atomic(path: Path, sync: bool = True) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` only once it is complete and, with `sync`, on disk."""
    target = path.resolve() if path.is_symlink() else path
    partial = target.with_name(f".{target.name}.{uuid.uuid4().hex[:8]}.partial")
    try:
        if path.is_char_device() or path.is_fifo():  # such as /dev/null, which a rename would replace
            with path.open("wb") as file:
                yield file
            return
        if not path.parent.is_dir():
            path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("wb") as file:
                yield file
                if sync:
                    file.flush()
                    os.fsync(file.fileno())
            for check in before_replacing:
                check(path, partial)
            partial.replace(target)
        except BaseException:
            partial.unlink(missing_ok=True)
            raise
    except OSError as error:
        raise StepError(
            f"Cannot write {path}: {error.strerror or error}. Put that right and run the same command again."
        ) from error


def write_bytes(path: Path, content: bytes) -> None:
    with atomic(path) as file:
        file.write(content)


def copy_files(folder: Path, target: Path) -> None:
    """Those directly in the folder."""
    for path in folder.iterdir():
        with path.open("rb") as original, atomic(target / path.name) as copy:
            shutil.copyfileobj(original, copy)


def write_lines(path: Path, lines: Iterable[str]) -> None:
    with atomic(path) as file:
        file.writelines(f"{line}\n".encode() for line in lines)


def write_json(path: Path, content: Any) -> None:
    write_lines(path, [json.dumps(content, ensure_ascii=False, indent=1)])


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except ValueError as error:
        raise InputError(f"{path} is cut off or damaged. Delete it, and it is made again.") from error


def check_format(path: Path, content: Any, version: int) -> None:
    """Refuse a stored file that this release does not know how to read."""
    found = content.get("format") if isinstance(content, dict) else None
    if not isinstance(found, int):
        raise InputError(f"{path} was not written by mmtcheck.")
    if found > version:
        raise InputError(f"{path} has format {found}, but this release reads up to {version}. Upgrade mmtcheck.")


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def fingerprint(content: Any) -> str:
    """A short, stable name for anything that JSON can hold."""
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]


def escape(cell: Cell) -> str:
    if cell is None:
        return "NA"
    if not isinstance(cell, str):
        return str(cell)
    text = BREAKS.sub(" ", cell).strip()
    return f"'{text}" if FORMULA.match(text) else text


def unescape(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and FORMULA.match(cell) else cell


def write_tsv(path: Path, header: Sequence[str], rows: Iterable[Sequence[Cell]]) -> None:
    write_lines(path, ("\t".join(map(escape, row)) for row in chain([header], rows)))


def read_tsv(path: Path, required: Sequence[str] = ()) -> Iterator[dict[str, str]]:
    lines = stream_lines(path)
    header = next(lines, "").split("\t")
    if absent := [name for name in required if name not in header]:
        raise InputError(f"{path}, line 1: the header has no column {', '.join(absent)}.")
    for number, line in enumerate(lines, 2):
        cells = line.split("\t")
        if len(cells) == len(header):
            yield dict(zip(header, map(unescape, cells), strict=True))
        elif line.strip():
            raise InputError(f"{path}, line {number}: {len(cells)} fields, but the header has {len(header)}.")
