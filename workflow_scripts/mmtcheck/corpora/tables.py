"""Any table with named columns: TSV, CSV, JSON, Parquet or Arrow. A photo inside it is read as its name.

JSON may be JSON Lines, a list, or laid out as the captions of COCO or of Karpathy and Fei-Fei (2015).
"""

import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from mmtcheck.corpora.delimited import is_quoted, split_records
from mmtcheck.corpora.headers import header_of
from mmtcheck.corpora.rows import IMAGE
from mmtcheck.errors import InputError
from mmtcheck.runtime.progress import log
from mmtcheck.storage.files import MAX_LINE_CHARACTERS, lines_of, plain_suffix, stream_text, unescape, within_row_limit
from mmtcheck.vision.columnar import COLUMNAR_SUFFIXES
from mmtcheck.vision.embedded import records_with_names, text_with_names

NumberedRecords = Iterator[tuple[int, Mapping[str, Any]]]
JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
MAX_DOCUMENT_CHARACTERS = 300_000_000  # Karpathy's COCO has 144 million.
MAX_DEPTH = 20
SURROGATE = re.compile("[\ud800-\udfff]")


class NoTableError(InputError):
    """The lines have no separator that gives them one width."""


class TableRow(NamedTuple):
    """`place` is for messages, as in `test.tsv, line 3`. A cell that holds several texts is a list."""

    place: str
    cells: dict[str, str | list[str]]


def read_table(path: Path, some_columns: Collection[str]) -> Iterator[TableRow]:
    """`some_columns` are plain names by which the header may be told from a title.

    The columns of a table without a header are named by their numbers, from 1.
    """
    records: NumberedRecords
    if plain_suffix(path) in COLUMNAR_SUFFIXES:
        unit = "row"
        records = enumerate(records_with_names(path), 1)
    elif plain_suffix(path) in JSON_SUFFIXES:
        unit = "item" if plain_suffix(path) == ".json" else "line"
        records = json_records(path, text_with_names)
    else:
        unit = "line"
        records = _delimited(path, some_columns)
    for number, record in within_row_limit(records, path):
        cells = dict(_cells(record))
        if long := [name for name, cell in cells.items() if _length(cell) > MAX_LINE_CHARACTERS]:
            raise InputError(
                f"{path}, {unit} {number}: '{long[0]}' is over the limit of {MAX_LINE_CHARACTERS:,} characters."
            )
        if any(cells.values()):
            yield TableRow(f"{path}, {unit} {number}", cells)


def _cells(record: Mapping[str, Any]) -> Iterator[tuple[str, str | list[str]]]:
    """What is nested becomes columns such as `translation.de`."""
    for name, cell in record.items():
        match cell:
            case {"bytes": _, "path": _}:  # a photo, as the library `datasets` writes one to JSON
                yield name, _text(cell["bytes"] or cell["path"])
            case dict():
                yield from ((f"{name}.{inner}", value) for inner, value in _cells(cell))
            case [only]:
                yield name, _text(only)
            case list():
                yield name, list(map(_text, cell))
            case _:
                yield name, _text(cell)


def _length(cell: str | list[str]) -> int:
    return len(cell) if isinstance(cell, str) else sum(map(len, cell))


def _text(cell: object) -> str:
    is_missing = cell is None or cell != cell  # pandas writes NaN
    return "" if is_missing else " ".join(str(cell).split())


def _delimited(path: Path, some_columns: Collection[str]) -> NumberedRecords:
    lines = list(within_row_limit(lines_of(text_with_names(path), path), path))
    if not any(map(str.strip, lines)):
        return
    if not (header := header_of(path, lines, some_columns)):
        raise NoTableError(f"{path} is no table: its lines do not have the same columns.")
    if above := [line.strip() for line in lines[: header.line] if line.strip() and header.names[0] == "1"]:
        log.info(f"{path}: taken for a title, and not for a row: '{above[0][:60]}'")
    rows = lines[header.line :]
    for number, cells in split_records(path, rows, header.separator, header.line, is_quoted(path, rows)):
        if any(cells[len(header.names) :]):
            raise InputError(f"{path}, line {number}: {len(cells)} fields, but the table has {len(header.names)}.")
        yield number, dict(zip(header.names, map(unescape, cells), strict=False))


def json_records(
    path: Path, text_of: Callable[[Path], Iterator[str]] = stream_text
) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each record with its line number, or in a single JSON document, its position."""
    rest = text_of(path)
    start = next(rest, "")
    blocks = chain([start], rest)
    is_document = start.lstrip().startswith("[") or (plain_suffix(path) == ".json" and not _has_an_object_a_line(start))
    for number, record in enumerate(_in_document(path, blocks), 1) if is_document else _lines(path, blocks):
        unit = "item" if is_document else "line"
        if _is_deeper_than(MAX_DEPTH, record):
            raise _too_deep(f"{path}, {unit} {number}")
        if not isinstance(record, dict):
            raise InputError(f"{path}, {unit} {number}: not JSON Lines or a list of objects.")
        if any(isinstance(cell, str | list) and _has_lone_surrogate(cell) for cell in record.values()):
            raise InputError(f"{path}, line {number}: a character, such as an emoji, is cut in half.")
        yield number, record


def _is_deeper_than(depth: int, value: Any) -> bool:
    if not isinstance(value, dict | list):
        return False
    inner = value.values() if isinstance(value, dict) else value
    return not depth or any(_is_deeper_than(depth - 1, item) for item in inner if not isinstance(item, str))


def _too_deep(place: object) -> InputError:
    return InputError(f"{place}: lists and objects are nested over {MAX_DEPTH} deep, which is the limit.")


def _has_lone_surrogate(cell: str | list[Any]) -> bool:
    texts = [cell] if isinstance(cell, str) else cell
    return any(isinstance(text, str) and not text.isascii() and SURROGATE.search(text) for text in texts)


def _has_an_object_a_line(start: str) -> bool:
    return bool(re.match(r"\s*\{.*\}\s*\n\s*\{", start))


def _lines(path: Path, blocks: Iterable[str]) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(lines_of(blocks, path), 1):
        if not line.strip():
            continue
        try:
            yield number, json.loads(line)
        except RecursionError as error:
            raise _too_deep(f"{path}, line {number}") from error
        except ValueError as error:
            raise InputError(
                f"{path}, line {number}: not JSON Lines, which has one whole object on each line."
            ) from error


def _in_document(path: Path, blocks: Iterable[str]) -> Iterable[Any]:
    text = "".join(islice(blocks, MAX_DOCUMENT_CHARACTERS // MAX_LINE_CHARACTERS))
    if len(text) > MAX_DOCUMENT_CHARACTERS:
        raise InputError(f"{path} has over {MAX_DOCUMENT_CHARACTERS:,} characters. Convert it to JSON Lines.")
    try:
        document = json.loads(text or "[]")
    except RecursionError as error:
        raise _too_deep(path) from error
    except ValueError as error:
        raise InputError(f"{path} is not valid JSON: {error}.") from error
    try:
        return list(_in_layout(document)) if isinstance(document, dict) else list(document)
    except (LookupError, TypeError) as error:
        raise InputError(f"{path} is not laid out as COCO's or Karpathy's captions are, at {error}.") from error


def _in_layout(document: dict[str, Any]) -> Iterator[dict[str, Any]]:
    if "annotations" in document:
        photos = {photo["id"]: {"image": photo["file_name"]} | photo for photo in document.get("images", [])}
        yield from (record | (photos[record["image_id"]] if photos else {}) for record in document["annotations"])
    elif "images" in document:
        for photo in document["images"]:
            yield photo | ({"split": "train"} if photo.get("split") == "restval" else {})
    elif all(IMAGE.fullmatch(name) for name in document):
        yield from ({"image": name, "caption": captions} for name, captions in document.items())
    else:
        yield document
