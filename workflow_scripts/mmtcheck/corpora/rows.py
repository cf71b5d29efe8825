"""A corpus on its way through the workflow: one row for each caption."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from mmtcheck.storage.files import within_row_limit
from mmtcheck.storage.tsv import read_tsv, write_tsv

TRAIN, VALID, TEST = "train", "valid", "test"


class Row(NamedTuple):
    """`caption` is the target of translation and `source` its input. What is not known yet is empty."""

    caption: str
    image: str = ""
    source: str = ""
    split: str = ""


def write_rows(path: Path, rows: Iterable[Row]) -> None:
    tidied = ((" ".join(r.caption.split()), r.image, " ".join(r.source.split()), r.split) for r in rows)
    write_tsv(path, Row._fields, within_row_limit(tidied, path))


def read_rows(path: Path) -> list[Row]:
    records = within_row_limit(read_tsv(path, ["caption"]), path)
    return [Row(*(cells.get(name, "") for name in Row._fields)) for cells in records]
