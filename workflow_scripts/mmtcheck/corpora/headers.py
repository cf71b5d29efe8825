"""The header of a delimited file, of captions or of a test set. Lines above it are a title."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from mmtcheck.corpora.cells import SEPARATORS
from mmtcheck.corpora.columns import IMAGE

MAX_TITLE_LINES = 20


class Header(NamedTuple):
    """`line` counts from 1, and so is where the rows start in a list of the lines."""

    line: int
    separator: str
    names: list[str]


def find_header(lines: Sequence[str], fits: Callable[[Header], bool]) -> Header | None:
    """The first line that fits. None is looked for below a row that names a photo."""
    for number, line in enumerate(lines[:MAX_TITLE_LINES], 1):
        separator = max(SEPARATORS, key=line.count)
        header = Header(number, separator, [cell.strip().strip('"') for cell in line.split(separator)])
        if separator in line and any(map(IMAGE.fullmatch, header.names)):
            break
        if fits(header):
            return header
    return None
