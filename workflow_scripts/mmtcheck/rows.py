"""A corpus on its way through the workflow: one row for each caption."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from mmtcheck.files import within_row_limit
from mmtcheck.tsv import read_tsv, write_tsv

TRAIN, VALID, TEST = "train", "valid", "test"
CAPTION_NUMBER = re.compile(r"#\d+$")


class Row(NamedTuple):
    """`caption` is the target of translation and `source` its input. What is not known yet is empty."""

    caption: str
    image: str = ""
    source: str = ""
    split: str = ""


def photo_name(name: str) -> str:
    """Flickr8k and MSCOCO write `1000.jpg#3` for a caption of the photo `1000.jpg`."""
    return CAPTION_NUMBER.sub("", name)


def write_rows(path: Path, rows: Iterable[Row]) -> None:
    tidied = ((" ".join(r.caption.split()), r.image, " ".join(r.source.split()), r.split) for r in rows)
    write_tsv(path, Row._fields, within_row_limit(tidied, path))


def read_rows(path: Path) -> list[Row]:
    records = within_row_limit(read_tsv(path, ["caption"]), path)
    return [Row(*(cells.get(name, "") for name in Row._fields)) for cells in records]
