"""Captions in TSV, CSV or plain text, with or without a header."""

import csv
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice
from pathlib import Path

from mmtcheck.corpora.columns import IMAGE, Columns, by_look, by_name, mostly, plain_to_see, wanted_names
from mmtcheck.corpora.rows import Row
from mmtcheck.errors import InputError
from mmtcheck.runtime.progress import log
from mmtcheck.settings.sections import Role
from mmtcheck.storage.files import plain_suffix, stream_lines
from mmtcheck.storage.tsv import unescape

SEPARATORS = "\t,;|"
SAMPLE_LINES = 200
MAX_TITLE_LINES = 20
QUOTED = re.compile(r'"((?:[^"]|"")*)"')

Numbered = Iterator[tuple[int, list[str]]]


def read_delimited(path: Path, chosen: Mapping[Role, str]) -> Iterator[Row]:
    lines = stream_lines(path)
    sample = list(islice(lines, SAMPLE_LINES))
    if not any(line.strip() for line in sample):
        return
    start, separator, columns, width = _find_header(sample, chosen) or _infer_layout(path, sample, chosen)
    records = split_records(path, chain(sample[start:], lines), separator, start, is_quoted(path, sample[start:]))
    seen = plain_to_see(_records_of(path, sample[start:], separator))
    columns = {role: index for role, index in seen.items() if index not in columns.values()} | columns
    # A role without a column reads the empty cell that is appended to each record.
    caption, image, source, split = (columns.get(role, -1) for role in ("caption", "image", "source", "split"))
    last_read = max(columns.values())
    log.info(f"{path}: from line {start + 1}, " + ", ".join(f"column {n + 1} is the {r}" for r, n in columns.items()))
    first_width = 0
    for number, cells in records:
        if not any(cells):
            continue
        first_width = first_width or len(cells)
        # Empty cells past the end are harmless, unless a comma in the caption may have pushed them there.
        shifted = separator != "\t" and len(cells) > max(width, first_width) and any(cells[caption + 1 :])
        if shifted or len(cells) <= last_read or any(cells[width:]):
            advice = _advice(separator, too_many=len(cells) > width, is_first=number == 1)
            raise InputError(f"{path}, line {number}: {len(cells)} fields, where others have {width}.{advice}")
        cells.append("")
        yield Row(unescape(cells[caption]), unescape(cells[image]), unescape(cells[source]), cells[split])


def _advice(separator: str, too_many: bool, is_first: bool) -> str:
    if is_first and not too_many:
        return " If this is a title, remove it, or add a header below it."
    return " Put quotes around a caption that holds the separator." if too_many and separator != "\t" else ""


def _find_header(sample: list[str], chosen: Mapping[Role, str]) -> tuple[int, str, Columns, int] | None:
    """Where the data starts, its separator, its columns and their number. Lines above are a title."""
    for index, line in enumerate(sample[:MAX_TITLE_LINES]):
        separator = max(SEPARATORS, key=line.count)
        header = line.split(separator)
        if any(IMAGE.fullmatch(cell.strip('" ')) for cell in header):
            break
        if columns := by_name(header, chosen):
            rest = [line for line in sample[index + 1 :] if line.strip()]
            if len(header) > 1 or not mostly([_holds_image(line) for line in rest]):
                return index + 1, separator, columns, len(header)
    return None


def _holds_image(line: str, separators: str = SEPARATORS) -> bool:
    return any(
        IMAGE.fullmatch(cell.strip('" '))
        for separator in separators
        if separator in line
        for cell in line.split(separator)
    )


def _infer_layout(path: Path, sample: list[str], chosen: Mapping[Role, str]) -> tuple[int, str, Columns, int]:
    if chosen:
        raise InputError(f"{path} has no header with {wanted_names(chosen)}.")
    filled = [line for line in sample if line.strip()]
    if mostly(["\t" in line for line in filled]):
        separator = "\t"
    else:
        found = (mark for mark in SEPARATORS if mostly([_holds_image(line, mark) for line in filled]))
        separator = next(found, "\t")
    records = _records_of(path, sample, separator)
    widths = [len(cells) for cells in records]
    width = max(widths, key=widths.count)
    columns = by_look(path, [cells for cells in records if len(cells) == width])
    first = records[0]
    if "image" in columns and len(first) == width and all(first) and not any(map(IMAGE.fullmatch, first)):
        return sample.index(filled[0]) + 1, separator, columns, width  # a header whose names we do not know
    return 0, separator, columns, width


def _records_of(path: Path, sample: list[str], separator: str) -> list[list[str]]:
    """Leniently, as the sample may end inside a quotation."""
    records = split_records(path, sample, separator, 0, is_quoted(path, sample), strict=False)
    return [cells for _, cells in records if any(cells)]


def split_records(
    path: Path, lines: Iterable[str], separator: str, skipped: int, all_quoted: bool, strict: bool = True
) -> Numbered:
    if separator == "\t":
        # Data sets write TSV without quoting, so a caption may begin with a quotation mark.
        for number, line in enumerate(lines, skipped + 1):
            cells = [cell.strip() for cell in line.split("\t")]
            yield number, [_unquote(cell, all_quoted) for cell in cells] if '"' in line else cells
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


def _unquote(cell: str, all_quoted: bool) -> str:
    """Undo a spreadsheet's quoting, which shows in doubled inner marks, or in quotes on every line."""
    match = QUOTED.fullmatch(cell)
    return match[1].replace('""', '"') if match and (all_quoted or '""' in match[1]) else cell
