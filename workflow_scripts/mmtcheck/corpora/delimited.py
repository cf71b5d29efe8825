"""TSV, CSV and plain text: from lines to cells, the header, and then captions.

Commas and semicolons follow CSV's rules. With tabs and bars, most data sets do not quote.
"""

import csv
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from statistics import mode
from typing import NamedTuple

from mmtcheck.corpora.rows import (
    IMAGE,
    PHOTO_ENDING,
    Columns,
    Row,
    by_content,
    by_name,
    by_number,
    mostly,
    obvious_columns,
    report_columns,
    rows_of,
    wanted_names,
)
from mmtcheck.errors import InputError, some_of
from mmtcheck.runtime.progress import log
from mmtcheck.settings.sections import Role
from mmtcheck.storage.files import plain_suffix, stream_lines, unescape

SEPARATORS = "\t,;|"
SAMPLE_LINES = 200
MAX_LINES_IN_A_CELL = 20
MAX_TITLE_LINES = 20
QUOTED = re.compile(r'"((?:[^"]|"")*)"')
COLUMN_NAME = re.compile(r"[^\d\W][\w#()-]*( [\w#()-]+){0,3}")
# Lines that lost a separator in the copies of Flickr8k.token.txt, and of Kaggle's table for Flickr30k.
TOKEN_LINE = re.compile(rf"([^\s,;|]+{PHOTO_ENDING}(?:#\d+)?)[ \t]+(?=[^\s,;|])", re.IGNORECASE)
KAGGLE_CELL = re.compile(r"(\d) {2,}(.+)")


def split_records(
    path: Path, lines: Iterable[str], separator: str, skipped: int, all_quoted: bool, strict: bool = True
) -> Iterator[tuple[int, list[str]]]:
    """Each record's line number and cells. `skipped` counts the file's lines above `lines`."""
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
    """Whether quotes around a cell are CSV's. A file of one column has no separator by which to tell."""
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


class Header(NamedTuple):
    """`line` counts from 1, and so is where the rows start in a list of the lines."""

    line: int
    separator: str
    names: list[str]


def find_header(lines: Sequence[str], fits: Callable[[Header], bool]) -> Header | None:
    """The first line that fits, below any lines of a title. The search ends at a row that names a photo."""
    for number, line in enumerate(lines[:MAX_TITLE_LINES], 1):
        separator = max(SEPARATORS, key=line.count)
        header = Header(number, separator, [cell.strip().strip('"') for cell in line.split(separator)])
        if separator in line and any(map(IMAGE.fullmatch, header.names)):
            break
        if fits(header):
            return header
    return None


def read_delimited(path: Path, chosen: Mapping[Role, str]) -> Iterator[Row]:
    lines = stream_lines(path)
    sample = list(islice(lines, SAMPLE_LINES))
    if not any(line.strip() for line in sample):
        return
    if mostly([bool(TOKEN_LINE.match(line)) for line in sample if line.strip()]):
        lines = map(_with_tab, lines)
        sample = list(map(_with_tab, sample))
    start, separator, columns, width = _layout_by_header(sample, chosen) or _infer_layout(path, sample, chosen)
    records = split_records(path, chain(sample[start:], lines), separator, start, is_quoted(path, sample[start:]))
    seen = obvious_columns(_records_of(path, sample[start:], separator))
    columns = {role: index for role, index in seen.items() if index not in columns.values()} | columns
    # A role without a column reads the empty cell that is appended to each record.
    caption, image, source, split = (columns.get(role, -1) for role in ("caption", "image", "source", "split"))
    last_read = max(columns.values())
    header = next(iter(_records_of(path, sample[start - 1 : start], separator)), []) if start else []
    numbers = map(str, range(len(header) + 1, max(width, last_read + 1) + 1))
    report_columns(path, [*header, *numbers], columns)
    if above := [f"'{line.strip()[:60]}'" for line in sample[:start] if line.strip()]:
        log.info(f"{path}: taken for a header, and not for a caption: {some_of(above)}")
    first_width = 0
    for number, cells in records:
        if not any(cells):
            continue
        if separator == "|" and len(cells) == width - 1 == caption and (both := KAGGLE_CELL.fullmatch(cells[-1])):
            log.warning(f"{path}, line {number} lacks a '|'. Its caption is taken to be '{both[2]}'.")
            cells[-1:] = both.groups()
        first_width = first_width or len(cells)
        # Empty cells past the end are harmless, unless a comma in the caption may have pushed them there.
        shifted = separator != "\t" and len(cells) > max(width, first_width) and any(cells[caption + 1 :])
        if shifted or len(cells) <= last_read or any(cells[width:]):
            advice = _advice(separator, too_many=len(cells) > width, is_first=number == 1)
            raise InputError(
                f"{path}, line {number}: {len(cells)} fields, where others have {width}, in "
                f"'{separator.join(cells)[:100]}'.{advice}"
            )
        cells.append("")
        row = Row(unescape(cells[caption]), unescape(cells[image]), unescape(cells[source]), cells[split])
        yield from rows_of(row._asdict(), f"{path}, line {number}") if row.caption[:1] == "[" else [row]


def _with_tab(line: str) -> str:
    match = None if "\t" in line else TOKEN_LINE.match(line)
    return f"{match[1]}\t{line[match.end() :]}" if match else line


def _advice(separator: str, too_many: bool, is_first: bool) -> str:
    if is_first and not too_many:
        return " If this is a title, remove it, or add a header below it."
    return " Put quotes around a caption that holds the separator." if too_many and separator != "\t" else ""


def _layout_by_header(sample: list[str], chosen: Mapping[Role, str]) -> tuple[int, str, Columns, int] | None:
    """Where the data starts, its separator, its columns and their number."""

    def fits(header: Header) -> bool:
        if not by_name(header.names, chosen):
            return False
        # One word above rows of several cells is a title.
        return len(header.names) > 1 or not mostly([_holds_image(row) for row in sample[header.line :] if row.strip()])

    if (header := find_header(sample, fits)) and (columns := by_name(header.names, chosen)):
        return header.line, header.separator, columns, len(header.names)
    return None


def _holds_image(line: str, separators: str = SEPARATORS) -> bool:
    return any(
        IMAGE.fullmatch(cell.strip('" '))
        for separator in separators
        if separator in line
        for cell in line.split(separator)
    )


def _infer_layout(path: Path, sample: list[str], chosen: Mapping[Role, str]) -> tuple[int, str, Columns, int]:
    if len(given := by_number(chosen)) < len(chosen):
        raise InputError(f"{path} has no header with {wanted_names(chosen)}.")
    filled = [line for line in sample if line.strip()]
    if mostly(["\t" in line for line in filled]):
        separator = "\t"
    else:
        found = (mark for mark in SEPARATORS if mostly([_holds_image(line, mark) for line in filled]))
        separator = next(found, max(SEPARATORS, key="".join(filled).count) if any(given.values()) else "\t")
    records = _records_of(path, sample, separator)
    widths = [len(cells) for cells in records]
    width = max(widths, key=widths.count)
    columns = by_content(path, [cells for cells in records if len(cells) == width], given)
    first = records[0]
    if "image" in columns and len(first) == width and _are_names(first, first[columns["image"]], records[1:]):
        return sample.index(filled[0]) + 1, separator, columns, width  # a header whose names we do not know
    return 0, separator, columns, width


def _are_names(first: list[str], over_photos: str, rest: list[list[str]]) -> bool:
    """Whether the first row is a header: a few words in each cell, above a column of file names or URLs."""
    is_photo = any(map(str.isdigit, over_photos)) or "image" not in obvious_columns(rest)
    return not is_photo and all(COLUMN_NAME.fullmatch(cell) for cell in first[not first[0] :])


def _records_of(path: Path, sample: list[str], separator: str) -> list[list[str]]:
    """Parses leniently, as the sample may end inside a quotation."""
    records = split_records(path, sample, separator, 0, is_quoted(path, sample), strict=False)
    return [cells for _, cells in records if any(cells)]
