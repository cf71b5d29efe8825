"""From lines to cells. Commas and semicolons follow CSV's rules. With tabs and bars, most data sets do not quote."""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from statistics import mode

from mmtcheck.errors import InputError
from mmtcheck.storage.files import plain_suffix

SEPARATORS = "\t,;|"
SAMPLE_LINES = 200
MAX_LINES_IN_A_CELL = 20
QUOTED = re.compile(r'"((?:[^"]|"")*)"')

Numbered = Iterator[tuple[int, list[str]]]


def split_records(
    path: Path, lines: Iterable[str], separator: str, skipped: int, all_quoted: bool, strict: bool = True
) -> Numbered:
    if separator in "\t|":
        for number, line in _whole_records(iter(lines), separator, skipped, all_quoted):
            cells = _quoted_cells(line, separator, all_quoted) if '"' in line else line.split(separator)
            yield number, [cell.strip() for cell in cells]
        return
    reader = csv.reader((f"{line}\n" for line in lines), delimiter=separator, skipinitialspace=True, strict=strict)
    number = skipped + 1
    try:
        for cells in reader:
            yield number, [cell.strip() for cell in cells]
            number = skipped + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {number}: a quotation mark is out of place ({error}).") from error


def is_quoted(path: Path, sample: list[str]) -> bool:
    """A CSV file of one column has no separator to show for it, but it has CSV's quotes."""
    return plain_suffix(path) == ".csv" or all(line[0] == line[-1] == '"' for line in sample if line.strip())


def _whole_records(lines: Iterator[str], separator: str, skipped: int, all_quoted: bool) -> Iterator[tuple[int, str]]:
    """Lines are joined only where a quotation spans them and they make one record, as a caption may open with `"`."""
    sample = list(islice(lines, SAMPLE_LINES))
    marks = mode([count for line in sample if (count := line.count(separator))] or [0])
    numbered, ahead = enumerate(chain(sample, lines), skipped + 1), deque[tuple[int, str]]()
    while first := ahead.popleft() if ahead else next(numbered, None):
        number, line = first
        if '"' in line and line.count('"') % 2 and (marks or all_quoted):
            ahead.extend(islice(numbered, MAX_LINES_IN_A_CELL - len(ahead)))
            taken = next((count for count, (_, later) in enumerate(ahead, 1) if later.count('"') % 2), 0)
            cells = "\n".join([line, *(later for _, later in islice(ahead, taken))]).split(separator)
            if len(cells) == marks + 1 and all(QUOTED.fullmatch(cell.strip()) for cell in cells if "\n" in cell):
                line = separator.join(cells)
                ahead = deque(islice(ahead, taken, None))
        yield number, line


def _quoted_cells(line: str, separator: str, all_quoted: bool) -> list[str]:
    if separator == "|":
        with suppress(csv.Error):
            return next(csv.reader([line], delimiter=separator, skipinitialspace=True, strict=True))
    return [_unquote(cell.strip(), all_quoted) for cell in line.split(separator)]


def _unquote(cell: str, all_quoted: bool) -> str:
    """Undo a spreadsheet's quoting, which shows in doubled inner marks, a line break, or quotes on every line."""
    match = QUOTED.fullmatch(cell)
    return match[1].replace('""', '"') if match and (all_quoted or '""' in match[1] or "\n" in cell) else cell
