"""Caption files as people have them, read a row at a time."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice, zip_longest
from pathlib import Path

from mmtcheck.corpora.columns import Columns, by_name, mostly, wanted_names
from mmtcheck.corpora.containers import read_parquet, read_shard
from mmtcheck.corpora.delimited import SAMPLE_LINES, read_delimited
from mmtcheck.corpora.rows import Row
from mmtcheck.errors import InputError
from mmtcheck.settings.sections import Role
from mmtcheck.storage.files import plain_suffix, stream_lines
from mmtcheck.vision.photos import photo_name

HALF_CHARACTER = re.compile("[\ud800-\udfff]")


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
            rows = read_delimited(path, chosen or {})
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
