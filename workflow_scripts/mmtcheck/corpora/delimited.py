"""Captions in TSV, CSV or plain text, with or without a header."""

import re
from collections.abc import Iterator, Mapping
from itertools import chain, islice
from pathlib import Path

from mmtcheck.corpora.caption_lists import rows_of
from mmtcheck.corpora.cells import SAMPLE_LINES, SEPARATORS, is_quoted, split_records
from mmtcheck.corpora.columns import (
    IMAGE,
    PHOTO_ENDING,
    Columns,
    by_look,
    by_name,
    by_number,
    mostly,
    plain_to_see,
    wanted_names,
)
from mmtcheck.corpora.headers import Header, find_header
from mmtcheck.corpora.rows import Row
from mmtcheck.errors import InputError, some_of
from mmtcheck.runtime.progress import log
from mmtcheck.settings.sections import Role
from mmtcheck.storage.files import stream_lines
from mmtcheck.storage.tsv import unescape

COLUMN_NAME = re.compile(r"[^\d\W][\w#()-]*( [\w#()-]+){0,3}")
# Lines that lost a separator in the copies of Flickr8k.token.txt, and of Kaggle's table for Flickr30k.
TOKEN_LINE = re.compile(rf"([^\s,;|]+{PHOTO_ENDING}(?:#\d+)?)[ \t]+(?=[^\s,;|])", re.IGNORECASE)
KAGGLE_CELL = re.compile(r"(\d) {2,}(.+)")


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
    seen = plain_to_see(_records_of(path, sample[start:], separator))
    columns = {role: index for role, index in seen.items() if index not in columns.values()} | columns
    # A role without a column reads the empty cell that is appended to each record.
    caption, image, source, split = (columns.get(role, -1) for role in ("caption", "image", "source", "split"))
    last_read = max(columns.values())
    log.info(f"{path}: from line {start + 1}, " + ", ".join(f"column {n + 1} is the {r}" for r, n in columns.items()))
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
    columns = by_look(path, [cells for cells in records if len(cells) == width], given)
    first = records[0]
    if "image" in columns and len(first) == width and _are_names(first, first[columns["image"]], records[1:]):
        return sample.index(filled[0]) + 1, separator, columns, width  # a header whose names we do not know
    return 0, separator, columns, width


def _are_names(first: list[str], over_photos: str, rest: list[list[str]]) -> bool:
    """A word or two each, above a column of file names or URLs."""
    is_photo = any(map(str.isdigit, over_photos)) or "image" not in plain_to_see(rest)
    return not is_photo and all(COLUMN_NAME.fullmatch(cell) for cell in first[not first[0] :])


def _records_of(path: Path, sample: list[str], separator: str) -> list[list[str]]:
    """Leniently, as the sample may end inside a quotation."""
    records = split_records(path, sample, separator, 0, is_quoted(path, sample), strict=False)
    return [cells for _, cells in records if any(cells)]
