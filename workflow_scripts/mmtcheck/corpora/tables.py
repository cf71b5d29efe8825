"""Any table with named columns: TSV, CSV, JSON or Parquet. A photo inside it is read as its name."""

from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from mmtcheck.corpora.cells import SAMPLE_LINES, is_quoted, split_records
from mmtcheck.corpora.columns import plain_name
from mmtcheck.corpora.headers import Header, find_header
from mmtcheck.corpora.json_records import JSON_SUFFIXES, json_records
from mmtcheck.errors import InputError
from mmtcheck.storage.files import lines_of, plain_suffix, within_row_limit
from mmtcheck.storage.tsv import unescape
from mmtcheck.vision.embedded import parquet_with_names, text_with_names

Records = Iterator[tuple[int, Mapping[str, Any]]]


class TableRow(NamedTuple):
    """`place` is for messages, as in `test.tsv, line 3`. A cell that holds several texts is a list."""

    place: str
    cells: dict[str, str | list[str]]


def read_table(path: Path, some_columns: Collection[str]) -> Iterator[TableRow]:
    """`some_columns` are plain names by which the header may be told from a title."""
    records: Records
    if plain_suffix(path) == ".parquet":
        unit = "row"
        records = enumerate(parquet_with_names(path), 1)
    elif plain_suffix(path) in JSON_SUFFIXES:
        unit = "item" if plain_suffix(path) == ".json" else "line"
        records = json_records(path, text_with_names)
    else:
        unit = "line"
        records = _delimited(path, some_columns)
    for number, record in within_row_limit(records, path):
        cells = dict(_cells(record))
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


def _text(cell: object) -> str:
    is_missing = cell is None or cell != cell  # pandas writes NaN
    return "" if is_missing else " ".join(str(cell).split())


def _delimited(path: Path, some_columns: Collection[str]) -> Records:
    lines = list(within_row_limit(lines_of(text_with_names(path), path), path))
    if not any(map(str.strip, lines)):
        return
    header = _header(path, lines, some_columns)
    rows = lines[header.line :]
    for number, cells in split_records(path, rows, header.separator, header.line, is_quoted(path, rows)):
        if any(cells[len(header.names) :]):
            raise InputError(f"{path}, line {number}: {len(cells)} fields, but the header has {len(header.names)}.")
        yield number, dict(zip(header.names, map(unescape, cells), strict=False))


def _header(path: Path, lines: list[str], some_columns: Collection[str]) -> Header:
    """One with two known names. Failing that, one as wide as the rows, so that its names can be shown."""

    def is_known(header: Header) -> bool:
        return sum(plain_name(name) in some_columns for name in header.names) > 1

    def is_as_wide_as_the_rows(header: Header) -> bool:
        rows = lines[header.line : SAMPLE_LINES]
        records = split_records(path, rows, header.separator, 0, is_quoted(path, rows), strict=False)
        width = next((len(cells) for _, cells in records if any(cells)), 0)
        return sum(map(bool, header.names)) > 1 and len(header.names) == width

    header = find_header(lines, is_known) or find_header(lines, is_as_wide_as_the_rows)
    if not header:
        raise InputError(f"{path} has no header. Put a line above it that names source, reference and image.")
    names = [plain_name(name) for name in header.names]
    if twice := [name for name in names if name in some_columns and names.count(name) > 1]:
        raise InputError(f"{path}, line {header.line}: two columns are called '{twice[0]}'. Rename one.")
    return header
