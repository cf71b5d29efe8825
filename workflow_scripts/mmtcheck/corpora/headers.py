"""Where a delimited table starts, and whether its first row is a header."""

from collections.abc import Collection, Sequence
from itertools import zip_longest
from pathlib import Path
from statistics import mode

from mmtcheck.corpora.delimited import (
    COLUMN_NAME,
    MAX_TITLE_LINES,
    SAMPLE_LINES,
    SEPARATORS,
    Header,
    find_header,
    is_quoted,
    split_records,
)
from mmtcheck.corpora.rows import IMAGE, NUMBER, mostly, plain_name
from mmtcheck.errors import InputError

Records = list[tuple[int, list[str]]]


def header_of(path: Path, lines: Sequence[str], known: Collection[str]) -> Header | None:
    """A line with two `known` names, or else the first row if it is unlike the others.

    Without a header, the columns are named by their numbers. None if the lines are no table.
    """

    def is_known(header: Header) -> bool:
        names = list(map(plain_name, header.names))
        return sum(name in known for name in names) > 1 and not mostly([bool(NUMBER.fullmatch(n)) for n in names])

    if header := find_header(lines, is_known):
        names = list(map(plain_name, header.names))
        if twice := [name for name in names if name in known and names.count(name) > 1]:
            raise InputError(f"{path}, line {header.line}: two columns are called '{twice[0]}'. Rename one.")
        return header
    sample = list(lines[:SAMPLE_LINES])
    found = [header for separator in SEPARATORS if (header := _header_by(separator, path, sample))]
    # Each sentence may have a comma, but none has a tab.
    return max(found, key=lambda header: (header.separator == "\t", len(header.names)), default=None)


def _header_by(separator: str, path: Path, sample: list[str]) -> Header | None:
    found = split_records(path, sample, separator, 0, is_quoted(path, sample), strict=False)
    if not (records := _below_the_title([(number, cells) for number, cells in found if any(cells)])):
        return None
    number, rows = records[0][0], [cells for _, cells in records]
    if _is_header(rows[0], rows[1:]):
        return Header(number, separator, rows[0])
    last_filled = max(column for cells in rows for column, cell in enumerate(cells, 1) if cell)
    return Header(number - 1, separator, numbered(min(mode(map(len, rows)), last_filled)))


def numbered(width: int) -> list[str]:
    return list(map(str, range(1, width + 1)))


def _below_the_title(records: Records) -> Records:
    """None of them, unless nearly all have one width. Plain sentences have commas too, but not as many on each line."""
    width = mode([len(cells) for _, cells in reversed(records)] or [0])

    def is_a_row(cells: list[str]) -> bool:
        has_data = any(_kind(cell) == "photo" for cell in cells) or _kind(cells[0]) != "text"
        return sum(map(bool, cells)) > 1 and (len(cells) >= width or has_data)

    start = next((n for n, (_, cells) in enumerate(records[:MAX_TITLE_LINES]) if is_a_row(cells)), len(records))
    fitting = sum(len(cells) == width for _, cells in records[start:])
    return records[start:] if width > 1 and 4 * fitting >= 3 * len(records[start:]) else []


def _kind(cell: str) -> str:
    if IMAGE.fullmatch(cell):
        return "photo"
    if NUMBER.fullmatch(cell):
        return "number"
    return "id" if any(map(str.isdigit, cell)) and cell.isascii() and " " not in cell else "text"


def _is_header(first: list[str], rest: list[list[str]]) -> bool:
    """Whether it has a name above a column of photos, numbers or ids, or else a word above each column of sentences."""
    if any(map(IMAGE.fullmatch, first)):
        return False
    if first == ["0", *numbered(len(first) - 1)]:  # as pandas writes it
        return True
    below = [{_kind(cell) for cell in column if cell} for column in zip_longest(*rest, fillvalue="")]
    if typed := [(cell, kinds) for cell, kinds in zip(first, below, strict=False) if kinds and "text" not in kinds]:
        return any(cell and _kind(cell) not in kinds for cell, kinds in typed)
    are_words = all(COLUMN_NAME.fullmatch(cell) and " " not in cell and cell.isascii() for cell in filter(None, first))
    return are_words and not mostly([" " not in "".join(cells) for cells in rest])
