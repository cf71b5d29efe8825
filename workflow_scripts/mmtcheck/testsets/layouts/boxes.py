"""The columns of a table that say which region of its photo a line is about."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from mmtcheck.corpora.delimited import SAMPLE_LINES
from mmtcheck.corpora.headers import numbered
from mmtcheck.corpora.rows import NUMBER, mostly, plain_name
from mmtcheck.corpora.tables import TableRow
from mmtcheck.errors import InputError
from mmtcheck.runtime.progress import log
from mmtcheck.vision.regions import region_name

# Each is the roles of four columns, and also their usual names.
BY_SIZE = [(*start, *size) for start in [("x", "y"), ("left", "top")] for size in [("width", "height"), ("w", "h")]]
BY_CORNERS = [("x1", "y1", "x2", "y2"), ("xmin", "ymin", "xmax", "ymax"), ("left", "top", "right", "bottom")]
AT_ONCE = ("box", "region", "bbox", "corners")
BOX_ROLES = {*AT_ONCE, *(role for roles in BY_SIZE + BY_CORNERS for role in roles)}
NO_BOX = "none"
HIGHEST_RATING = 10
# The translations of Visual Genome into Hindi, Malayalam, Bengali and Hausa have no header.
VISUAL_GENOME: dict[str, tuple[str, ...]] = {"image": ("1",), "source": ("6",), "reference": ("7",)}
HOW_TO_GIVE = (
    "In --columns, give `box: {0}` for x, y, width and height, `corners: {0}` for left, top, right and bottom, "
    "or `box: none` to show whole photos."
)


class Box(NamedTuple):
    """Four `columns`, or one with four numbers in each cell."""

    columns: Sequence[str]
    has_corners: bool = False

    def region(self, photo: str, row: TableRow) -> str:
        """A line whose box is empty is about the whole photo."""
        if not (cells := _values(row, self.columns)):
            return photo
        if len(cells) == 4 and all(map(NUMBER.fullmatch, cells)):
            x, y, width, height = map(float, cells)
            if self.has_corners:
                width, height = width - x, height - y
            are_fractions = max(x, y, width, height) <= 1 and not all(map(float.is_integer, (x, y, width, height)))
            if min(round(width), round(height)) > 0 and not are_fractions:
                return region_name(photo, *map(round, (x, y, width, height)))
        raise InputError(f"{row.place}: the box '{', '.join(cells)[:60]}' is not {self} of a region, in pixels.")

    def __str__(self) -> str:
        return "the left, top, right and bottom" if self.has_corners else "the x, y, width and height"


def _values(row: TableRow, columns: Sequence[str]) -> list[str]:
    cells = [row.cells.get(column, "") for column in columns]
    return re.findall(r"[^\s,;()\[\]]+", " ".join(cell if isinstance(cell, str) else " ".join(cell) for cell in cells))


def _are_boxes(rows: Sequence[TableRow], columns: Sequence[str]) -> bool:
    filled = filter(None, (_values(row, columns) for row in rows[:SAMPLE_LINES]))
    return mostly([len(cells) == 4 and all(map(NUMBER.fullmatch, cells)) for cells in filled])


def is_visual_genome(header: Sequence[str], rows: Sequence[TableRow]) -> bool:
    """Five numbers, of which the first is a photo's and the last two are too large for ratings, and two texts."""
    if list(header) != numbered(7) or not _are_boxes(rows, header[1:5]):
        return False
    is_number = [bool(NUMBER.fullmatch(str(rows[0].cells.get(column)))) for column in ("1", "6", "7")]
    sizes = filter(NUMBER.fullmatch, (size for row in rows[:SAMPLE_LINES] for size in _values(row, ["4", "5"])))
    return is_number == [True, False, False] and mostly([float(size) > HIGHEST_RATING for size in sizes])


def chosen_box(chosen: Mapping[str, Sequence[str]]) -> Box:
    """`chosen` has the columns of each role that the user named."""
    for roles in [*BY_SIZE, *BY_CORNERS, *((role,) for role in AT_ONCE)]:
        columns = [column for role in roles for column in chosen.get(role, ())]
        if chosen.keys() == set(roles) and len(columns) in (1, 4):
            return Box(columns, has_corners=roles in BY_CORNERS or roles == ("corners",))
    how = HOW_TO_GIVE.format("[A, B, C, D]")
    raise InputError(f"A box needs four numbers, which the columns for {', '.join(chosen)} do not give. {how}")


def found_box(path: Path, free: Sequence[str], rows: Sequence[TableRow]) -> Box | None:
    """Among the `free` columns, which have no other role. One that could be read in two ways is refused."""
    by_last_word = {re.split(r"[._](?!min|max|\d)", plain_name(name))[-1].replace("_", ""): name for name in free}
    for roles in BY_SIZE + BY_CORNERS:
        if by_last_word.keys() >= set(roles):
            return Box([by_last_word[role] for role in roles], has_corners=roles in BY_CORNERS)
    for name in free:
        if re.search("box|region|corners|rect|crop|roi|xywh|xyxy", name.lower()) and _are_boxes(rows, [name]):
            raise InputError(f"{path}: the column '{name}' holds a region's box. {HOW_TO_GIVE.format(name)}")
    runs = (free[start : start + 4] for start in range(len(free) - 3))
    if run := next((run for run in runs if _are_boxes(rows, run)), None):
        how = HOW_TO_GIVE.format(f"[{', '.join(run)}]")
        log.warning(f"{path}: whole photos are shown, though four columns of numbers may be a region's box. {how}")
    return None
