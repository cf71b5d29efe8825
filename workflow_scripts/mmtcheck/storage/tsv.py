"""The tables that mmtcheck writes: a header, tabs, no quoting, `NA` for a missing value."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path

from mmtcheck.errors import InputError
from mmtcheck.storage.files import stream_lines, write_lines

Cell = str | int | float | None

# A spreadsheet would run such text as a formula. A leading apostrophe keeps it text, and reading removes it.
FORMULA = re.compile(r"""'*"?[=+@-]""")
BREAKS = re.compile(r"[\t\r\n]+")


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
