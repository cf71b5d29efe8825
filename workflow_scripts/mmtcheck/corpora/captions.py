"""Caption files in any of the usual formats, read a row at a time."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice, zip_longest
from pathlib import Path

from mmtcheck.corpora.delimited import SAMPLE_LINES, read_delimited
from mmtcheck.corpora.rows import (
    NAMES,
    Columns,
    Row,
    by_name,
    mostly,
    plain_name,
    report_columns,
    rows_of,
    wanted_names,
)
from mmtcheck.corpora.shard_names import require_all_test_shards
from mmtcheck.corpora.shards import read_shard
from mmtcheck.corpora.tables import JSON_SUFFIXES, json_records
from mmtcheck.errors import InputError
from mmtcheck.settings.sections import Role
from mmtcheck.storage.files import MAX_LINE_CHARACTERS, plain_suffix, stream_lines
from mmtcheck.vision.columnar import COLUMNAR_SUFFIXES, read_batches
from mmtcheck.vision.photos import photo_name
from mmtcheck.vision.unpacking import UnpackedSize

FILE_NAME = re.compile(r"^\S*\w\.[a-z]\w{1,3}(#\d+)?[,;|: ]|[,;| ]\S*\w\.[a-z]\w{1,3}$|https?://", re.IGNORECASE)


def read_captions(paths: Sequence[Path], chosen: Mapping[Role, str] | None = None) -> Iterator[Row]:
    """TSV, CSV, JSON, plain text, Parquet, Arrow or WebDataset. `chosen` names unusual columns."""
    require_all_test_shards(paths)
    for path in paths:
        if path.is_dir():
            raise InputError(f"{path} is a folder. Name its files of captions, as in {path}/*.parquet.")
        if plain_suffix(path) in JSON_SUFFIXES:
            rows = _read_json(path, chosen or {})
        elif plain_suffix(path) in COLUMNAR_SUFFIXES:
            rows = _read_columnar(path, chosen or {})
        elif plain_suffix(path) == ".tar":
            rows = read_shard(path)
        else:
            rows = read_delimited(path, chosen or {})
        if not (sample := list(islice(rows, SAMPLE_LINES))):
            raise InputError(f"{path} holds no captions.")
        if mostly([not row.image and bool(FILE_NAME.search(row.caption)) for row in sample]):
            raise InputError(
                f"{path}: the captions seem to hold their photos' names, as in '{sample[0].caption[:80]}'. "
                "Put a tab between the two, or give the file a header."
            )
        if "source" not in (chosen or {}):
            _check_sources(path, sample)
        for row in chain(sample, rows):
            yield row._replace(image=photo_name(row.image)) if "#" in row.image else row


def _check_sources(path: Path, sample: Sequence[Row]) -> None:
    """In many files, the column `source` says where each photo was found, and is no translation."""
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


def _read_json(path: Path, chosen: Mapping[Role, str]) -> Iterator[Row]:
    layouts: dict[tuple[str, ...], Columns | None] = {}
    for number, record in json_records(path):
        if is_new := (keys := tuple(record)) not in layouts:
            layouts[keys] = by_name(keys, chosen)
        if (columns := layouts[keys]) is None:
            raise InputError(f"{path}, line {number}: no key {wanted_names(chosen)} among {', '.join(keys)}.")
        if len(layouts) == 1 and is_new:
            report_columns(path, keys, columns)
        values = list(record.values())
        yield from rows_of({role: values[index] for role, index in columns.items()}, f"{path}, record {number}")


def _read_columnar(path: Path, chosen: Mapping[Role, str]) -> Iterator[Row]:
    from pyarrow.types import is_nested

    if (first := next(read_batches(path, 1), None)) is None:
        return
    # A data set's `image` is often the photo itself, with its name in another column.
    nested = {field.name for field in first.schema if is_nested(field.type)}
    photos = {name for name in nested if plain_name(name) in NAMES["image"]}
    names = [name for name in first.schema.names if name not in photos]
    if (columns := by_name(names, chosen)) is None:
        raise InputError(f"{path} has no column {wanted_names(chosen)} among {', '.join(names)}.")
    report_columns(path, names, columns)
    name_of: dict[str, str] = {role: names[index] for role, index in columns.items()}
    size = UnpackedSize(path)
    for batch in read_batches(path, 8192, set(name_of.values())):
        cells = {
            role: (batch[name] if name in nested else batch[name].cast("string").fill_null("")).to_pylist()
            for role, name in name_of.items()
        }
        lengths = [len(str(cell)) for column in cells.values() for cell in column]
        size.add(cells=len(lengths), length=sum(lengths))
        if max(lengths) > MAX_LINE_CHARACTERS:
            raise InputError(f"{path} has a cell of over {MAX_LINE_CHARACTERS:,} characters, which is the limit.")
        if nested & set(name_of.values()) or any(text[:1] == "[" for text in cells["caption"]):
            for record in zip(*cells.values(), strict=True):
                yield from rows_of(dict(zip(cells, record, strict=True)), str(path))
        else:  # Several times faster, which counts on millions of captions.
            blank = [""] * len(batch)
            yield from map(Row, *(cells.get(role, blank) for role in Row._fields))
