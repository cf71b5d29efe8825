"""A corpus on its way through the workflow: one row for each caption."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from mmtcheck.tsv import read_tsv, write_tsv

TRAIN, VALID, TEST = "train", "valid", "test"


class Row(NamedTuple):
    """`caption` is the target of translation and `source` its input. What is not known yet is empty."""

    caption: str
    image: str = ""
    source: str = ""
    split: str = ""


def write_rows(path: Path, rows: Iterable[Row]) -> None:
    write_tsv(path, Row._fields, rows)


def read_rows(path: Path) -> list[Row]:
    return [Row(*(cells.get(name, "") for name in Row._fields)) for cells in read_tsv(path, ["caption"])]
