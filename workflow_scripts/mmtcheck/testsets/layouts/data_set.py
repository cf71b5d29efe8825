"""A data set's folder, as the Hugging Face hub has it or `save_to_disk` writes it: image folders, Parquet or Arrow."""

from dataclasses import replace
from pathlib import Path

from mmtcheck.corpora.shard_names import is_of_the_test_split, split_of
from mmtcheck.errors import InputError, some_of
from mmtcheck.testsets.layouts import Layout, Query
from mmtcheck.testsets.layouts.table import TABLE, TABLE_FILE, read_splits
from mmtcheck.testsets.test_set import TestSet
from mmtcheck.vision.columnar import COLUMNAR_SUFFIXES

IN_A_FOLDER = (TABLE_FILE, "metadata.jsonl", "metadata.csv", "metadata.parquet")
# The hub's own export has its files in CONFIGURATION/SPLIT/.
DEPTHS = ("", "[!.]*/", "[!.]*/[!.]*/")


def _splits(folder: Path) -> list[Path]:
    """A file of each split."""
    for name in IN_A_FOLDER:
        if (folder / name).is_file():
            return [folder / name]
    files = [file for name in IN_A_FOLDER for file in folder.glob(f"[!.]*/{name}")]
    files += [file for depth in DEPTHS for end in COLUMNAR_SUFFIXES for file in folder.glob(f"{depth}[!.]*{end}")]
    splits: dict[Path, Path] = {}
    for file in sorted(files):
        if not file.name.startswith("cache-"):  # what the library `datasets` has computed from them
            splits.setdefault(split_of(file), file)
    return list(splits.values())


def _read(query: Query) -> TestSet:
    files = _splits(query.path)
    file, *others = [file for file in files if is_of_the_test_split(file.relative_to(query.path))] or files
    if others:
        splits = some_of(list(map(str, [file, *others])))
        of_shards = " A shard stands for its whole split." if split_of(file) != file else ""
        raise InputError(f"{query.path} has several splits. Give one of {splits}.{of_shards}")
    return TABLE.read(replace(query, path=file))


def _read_splits(query: Query) -> list[tuple[str, TestSet]]:
    return [split for file in _splits(query.path) for split in read_splits(replace(query, path=file))]


DATA_SET = Layout("a data set's folder", lambda path: path.is_dir() and bool(_splits(path)), _read, _read_splits)
