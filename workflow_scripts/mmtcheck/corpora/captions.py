"""Caption files as people have them, read a row at a time."""

import csv
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice, zip_longest
from pathlib import Path

from mmtcheck.config import Role
from mmtcheck.corpora.columns import IMAGE, Columns, by_look, by_name, mostly, wanted_names
from mmtcheck.corpora.containers import read_parquet, read_shard
from mmtcheck.errors import InputError
from mmtcheck.files import plain_suffix, stream_lines
from mmtcheck.progress import log
from mmtcheck.rows import Row, photo_name
from mmtcheck.tsv import unescape

SEPARATORS = "\t,;|"
SAMPLE_LINES = 200
MAX_TITLE_LINES = 20
QUOTED = re.compile(r'"((?:[^"]|"")*)"')
HALF_CHARACTER = re.compile("[\ud800-\udfff]")

Numbered = Iterator[tuple[int, list[str]]]


def read_captions(paths: Sequence[Path], chosen: Mapping[Role, str] | None = None) -> Iterator[Row]:
    """TSV, CSV, JSON Lines, plain text, Parquet or WebDataset. `chosen` names unusual columns."""
    for path in paths:
        if plain_suffix(path) in (".jsonl", ".ndjson", ".json"):
            rows = _read_json_lines(path, chosen or {})
        elif plain_suffix(path) == ".parquet":
            rows = read_parquet(path, chosen or {})
        elif plain_suffix(path) == ".tar":
            rows = read_shard(path)
        else:
            rows = _read_delimited(path, chosen or {})
        if not (sample := list(islice(rows, SAMPLE_LINES))):
            raise InputError(f"{path} holds no captions.")
        if "source" not in (chosen or {}):
            _check_sources(path, sample)
        for row in chain(sample, rows):
            yield row._replace(image=photo_name(row.image)) if "#" in row.image else row


def _check_sources(path: Path, sample: Sequence[Row]) -> None:
    """Many a file's `source` says where each photo was found."""
    sources, captions = {row.source for row in sample} - {""}, {row.caption for row in sample if row.source}
    if sources and (10 * len(sources) <= len(captions) or mostly(["://" in source for source in sources])):
        raise InputError(
            f"{path}: a column called 'source' is read as each caption's translation, but it holds such values as "
            f"'{min(sources)[:60]}'. Rename the column."
        )


def with_translations(rows: Iterable[Row], captions: Path, translations: Path) -> Iterator[Row]:
    """Pair each row with its line of a file of translations."""
    row_count = line_count = 0
    for row, line in zip_longest(rows, stream_lines(translations)):
        row_count += row is not None
        line_count += line is not None and (row is not None or bool(line.strip()))
        if row is not None and line is not None:
            yield row._replace(source=line)
    if row_count != line_count:
        raise InputError(
            f"{captions} has {row_count:,} rows but {translations} has {line_count:,}. "
            "Each caption needs one translation."
        )


def _read_json_lines(path: Path, chosen: Mapping[Role, str]) -> Iterator[Row]:
    layouts: dict[tuple[str, ...], Columns | None] = {}
    for number, line in enumerate(stream_lines(path), 1):
        if not line.strip():
            continue
        try:
            record = json.loads(line)
        except (ValueError, RecursionError):
            record = None
        if "\\u" in line and HALF_CHARACTER.search(json.dumps(record, ensure_ascii=False)):
            raise InputError(f"{path}, line {number}: a character, such as an emoji, is cut in half.")
        if not isinstance(record, dict):
            raise InputError(f"{path}, line {number}: not JSON Lines, which has one whole object on each line.")
        if (keys := tuple(record)) not in layouts:
            layouts[keys] = by_name(keys, chosen)
        if (columns := layouts[keys]) is None:
            raise InputError(f"{path}, line {number}: no key {wanted_names(chosen)} among {', '.join(keys)}.")
        values = list(record.values())
        cells: dict[str, object] = {role: values[index] for role, index in columns.items()}
        if nested := [role for role, cell in cells.items() if isinstance(cell, list | dict)]:
            raise InputError(f"{path}, line {number}: the {nested[0]} is not one text. Give each a line.")
        yield Row(**{role: "" if cell is None else str(cell).strip() for role, cell in cells.items()})


def _read_delimited(path: Path, chosen: Mapping[Role, str]) -> Iterator[Row]:
    lines = stream_lines(path)
    sample = list(islice(lines, SAMPLE_LINES))
    if not any(line.strip() for line in sample):
        return
    start, separator, columns, width = _find_header(sample, chosen) or _infer_layout(path, sample, chosen)
    records = _split(path, chain(sample[start:], lines), separator, start, _is_quoted(path, sample[start:]))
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
    records = [
        cells for _, cells in _split(path, sample, separator, 0, _is_quoted(path, sample), strict=False) if any(cells)
    ]
    widths = [len(cells) for cells in records]
    width = max(widths, key=widths.count)
    columns = by_look(path, [cells for cells in records if len(cells) == width])
    first = records[0]
    if "image" in columns and len(first) == width and all(first) and not any(map(IMAGE.fullmatch, first)):
        return sample.index(filled[0]) + 1, separator, columns, width  # a header whose names we do not know
    return 0, separator, columns, width


def _split(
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


def _is_quoted(path: Path, sample: list[str]) -> bool:
    """A CSV file of one column has no separator to show for it, but it has CSV's quotes."""
    return plain_suffix(path) == ".csv" or all(line[0] == line[-1] == '"' for line in sample if line.strip())


def _unquote(cell: str, all_quoted: bool) -> str:
    """Undo a spreadsheet's quoting, which shows in doubled inner marks, or in quotes on every line."""
    match = QUOTED.fullmatch(cell)
    return match[1].replace('""', '"') if match and (all_quoted or '""' in match[1]) else cell
