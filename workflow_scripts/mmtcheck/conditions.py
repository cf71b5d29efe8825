"""A test set as a folder: its sentences, and a list of photos for each image condition."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from mmtcheck.files import read_parallel, write_lines

RIGHT, WRONG, OTHER_GENDER, BLANK = "right", "wrong", "other_gender", "blank"
BLANK_PHOTO = "mmtcheck-blank.bmp"
DETAILS_FILE = "details.json"


def write_image_lists(folder: Path, images: Mapping[str, Sequence[str]]) -> None:
    for condition, names in images.items():
        write_lines(folder / f"images.{condition}.txt", names)


@dataclass(frozen=True)
class HeldOutSet:
    name: str
    sources: list[str]
    references: list[str]
    images: dict[str, list[str]]

    def save(self, folder: Path) -> None:
        write_lines(folder / "source.txt", self.sources)
        write_lines(folder / "reference.txt", self.references)
        write_image_lists(folder, self.images)

    @classmethod
    def load(cls, folder: Path) -> Self:
        lists = sorted(folder.glob("images.*.txt"))
        sources, references, *images = read_parallel([folder / "source.txt", folder / "reference.txt", *lists])
        conditions = [path.name.split(".")[1] for path in lists]
        return cls(folder.name, sources, references, dict(zip(conditions, images, strict=True)))
