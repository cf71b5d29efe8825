"""Captions in Parquet files, and in WebDataset shards with their photos."""

import json
import tarfile
from collections.abc import Iterator, Mapping
from itertools import groupby
from pathlib import Path, PurePosixPath

from mmtcheck.corpora.caption_lists import rows_of
from mmtcheck.corpora.columns import NAMES, by_name, plain_name, wanted_names
from mmtcheck.corpora.rows import Row
from mmtcheck.errors import InputError
from mmtcheck.settings.sections import Role
from mmtcheck.storage.files import MAX_LINE_CHARACTERS
from mmtcheck.vision.photos import ARCHIVE_ERRORS, PHOTO_SUFFIXES


def read_parquet(path: Path, chosen: Mapping[Role, str]) -> Iterator[Row]:
    import pyarrow
    import pyarrow.parquet

    try:
        file = pyarrow.parquet.ParquetFile(path, buffer_size=2**20, pre_buffer=False)
        # A data set's `image` is often the photo itself, with its name in another column.
        nested = {field.name for field in file.schema_arrow if pyarrow.types.is_nested(field.type)}
        names = [
            name for name in file.schema_arrow.names if name not in nested or plain_name(name) not in NAMES["image"]
        ]
        if (columns := by_name(names, chosen)) is None:
            raise InputError(f"{path} has no column {wanted_names(chosen)} among {', '.join(names)}.")
        name_of: dict[str, str] = {role: names[index] for role, index in columns.items()}
        for batch in file.iter_batches(8192, columns=list(set(name_of.values())), use_threads=False):
            cells = {
                role: (batch[name] if name in nested else batch[name].cast("string").fill_null("")).to_pylist()
                for role, name in name_of.items()
            }
            if nested & set(name_of.values()) or any(text[:1] == "[" for text in cells["caption"]):
                for record in zip(*cells.values(), strict=True):
                    yield from rows_of(dict(zip(cells, record, strict=True)), str(path))
            else:  # Several times faster, which counts on millions of captions.
                yield from map(
                    Row._make, zip(*(cells.get(role, [""] * len(batch)) for role in Row._fields), strict=True)
                )
    except (OSError, pyarrow.ArrowException) as error:
        raise InputError(f"Cannot read {path} as Parquet: {error}") from error


def read_shard(path: Path) -> Iterator[Row]:
    """Files with the same stem are one sample. Its caption is in .txt, or else in .json."""
    try:
        with tarfile.open(path) as tar:
            for stem, group in groupby((m for m in tar if m.isfile()), lambda m: PurePosixPath(m.name).with_suffix("")):
                members = {PurePosixPath(member.name).suffix.lower(): member for member in group}
                text = members.get(".txt") or members.get(".json")
                if not (photos := [members[suffix] for suffix in members if suffix in PHOTO_SUFFIXES]):
                    continue
                if text is None or text.size > MAX_LINE_CHARACTERS or not (file := tar.extractfile(text)):
                    raise InputError(f"{path}: the sample {stem} has no caption in a .txt or .json file beside it.")
                caption = file.read().decode() if ".txt" in members else json.load(file).get("caption") or ""
                yield Row(caption.strip(), f"{path.name}/{PurePosixPath(photos[0].name)}")
    except (*ARCHIVE_ERRORS, UnicodeDecodeError, json.JSONDecodeError) as error:
        raise InputError(f"Cannot read {path} as a WebDataset shard: {str(error).splitlines()[0]}") from error
