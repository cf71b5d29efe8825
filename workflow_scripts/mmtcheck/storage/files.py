"""Reading text, and writing files so that they are whole or absent."""

import bz2
import gzip
import hashlib
import json
import lzma
import os
import uuid
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, TypeVar

from mmtcheck.errors import InputError, StepError

MAX_LINE_CHARACTERS = 100_000
MAX_ROWS = 10_000_000
OPENERS: dict[str, Callable[..., IO[str]]] = {".gz": gzip.open, ".xz": lzma.open, ".bz2": bz2.open}
Item = TypeVar("Item")


def plain_suffix(path: Path) -> str:
    """The file's type under any compression: `.tsv` for `a.TSV.gz`."""
    return (path.with_suffix("") if path.suffix.lower() in OPENERS else path).suffix.lower()


def _split_lines(file: IO[str]) -> Iterator[str]:
    """Only LF ends a line, as for `wc` and sacrebleu. A file without any, from an old Mac program, has CR instead."""
    rest, end = "", ""
    while block := file.read(MAX_LINE_CHARACTERS + 2):
        end = end or ("\n" if "\n" in block else "\r")
        *lines, rest = (rest + block).split(end)
        yield from lines
        if len(rest) > MAX_LINE_CHARACTERS + 1:
            break
    if rest:
        yield rest


def stream_lines(path: Path) -> Iterator[str]:
    """Lines of a UTF-8 file, compressed or not. A stray CR is a space."""
    try:
        with OPENERS.get(path.suffix.lower(), open)(path, "rt", encoding="utf-8-sig", newline="") as file:
            for number, line in enumerate(_split_lines(file), 1):
                line = line.rstrip("\r").replace("\r", " ")
                if len(line) > MAX_LINE_CHARACTERS:
                    raise InputError(f"{path}, line {number}: over {MAX_LINE_CHARACTERS:,} characters.")
                if "\0" in line:
                    raise InputError(f"{path}, line {number}: not UTF-8 text. Save the file as UTF-8.")
                yield line
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text ({error.reason}). Save it as UTF-8.") from error
    except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
        raise InputError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from error


def within_row_limit(rows: Iterable[Item], path: Path) -> Iterator[Item]:
    """For what some step will hold in memory."""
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
    """All files under it, but for hidden ones and our own results, since `photos: .` holds those too."""
    results = Path("results").resolve()
    for parent, folders, names in os.walk(folder, followlinks=True):
        folders[:] = [name for name in folders if name[0] != "." and Path(parent, name).resolve() != results]
        yield from (Path(parent, name) for name in names if name[0] != ".")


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
