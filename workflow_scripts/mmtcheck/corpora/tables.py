"""Any table with named columns: TSV, CSV, JSON Lines or Parquet."""

from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from mmtcheck.corpora.cells import SEPARATORS, is_quoted, split_records
from mmtcheck.corpora.columns import plain_name
from mmtcheck.corpora.delimited import MAX_TITLE_LINES
from mmtcheck.corpora.json_records import JSON_SUFFIXES, json_records
from mmtcheck.errors import InputError
from mmtcheck.storage.files import plain_suffix, read_lines
from mmtcheck.storage.tsv import unescape

Records = Iterator[tuple[int, Mapping[str, object]]]


def read_table(path: Path, some_columns: Collection[str]) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row with its number. The header is the first line that has two of those columns."""
    if plain_suffix(path) == ".parquet":
        records = _parquet(path)
    elif plain_suffix(path) in JSON_SUFFIXES:
        records = json_records(path)
    else:
        records = _delimited(path, some_columns)
    for number, record in records:
        texts = {name: cell for name, cell in record.items() if isinstance(cell, str | int | float)}
        yield number, {plain_name(name): " ".join(str(cell).split()) for name, cell in texts.items()}


def _parquet(path: Path) -> Records:
    import pyarrow.parquet

    try:
        yield from enumerate(pyarrow.parquet.read_table(path).to_pylist(), 1)
    except (OSError, pyarrow.ArrowException) as error:
        raise InputError(f"Cannot read {path} as Parquet: {error}") from error


def _delimited(path: Path, some_columns: Collection[str]) -> Records:
    lines = read_lines(path)
    for start, line in enumerate(lines[:MAX_TITLE_LINES], 1):
        separator = max(SEPARATORS, key=line.count)
        if sum(plain_name(name) in some_columns for name in line.split(separator)) > 1:
            header, rows = line.split(separator), lines[start:]
            for number, cells in split_records(path, rows, separator, start, is_quoted(path, rows)):
                if any(cells[len(header) :]):
                    raise InputError(f"{path}, line {number}: {len(cells)} fields, but the header has {len(header)}.")
                yield from [(number, dict(zip(header, map(unescape, cells), strict=False)))] if any(cells) else []
            return
    raise InputError(f"{path} has no header that names the columns source, reference and image.")
