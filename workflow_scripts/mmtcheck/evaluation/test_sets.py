"""A test set as a folder: its sentences, and a list of photos for each image condition."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from mmtcheck.evaluation.conditions import RIGHT
from mmtcheck.storage.files import read_parallel, write_bytes, write_lines
from mmtcheck.vision.decoding import BLANK_PHOTO, blank_photo
from mmtcheck.vision.photos import photo_name


def write_image_lists(folder: Path, images: Mapping[str, Sequence[str]]) -> None:
    for condition, names in images.items():
        write_lines(folder / f"images.{condition}.txt", names)
    if images:
        write_bytes(folder / BLANK_PHOTO, blank_photo())


@dataclass(frozen=True)
class TestSet:
    """`images` has a list of photos for each draw. What a user did not give is empty."""

    __test__ = False  # for pytest

    folder: Path
    sources: list[str]
    references: list[str]
    images: dict[str, list[str]]
    further_references: Sequence[Sequence[str]] = ()

    @property
    def photos(self) -> list[str]:
        """Without a list, each sentence is taken to have its own."""
        return list(map(photo_name, self.images.get(RIGHT.name) or map(str, range(len(self.references)))))

    def save(self) -> None:
        write_lines(self.folder / "source.txt", self.sources)
        write_lines(self.folder / "reference.txt", self.references)
        write_image_lists(self.folder, self.images)

    @classmethod
    def load(cls, folder: Path) -> Self:
        lists = sorted(folder.glob("images.*.txt"))
        sources, references, *images = read_parallel([folder / "source.txt", folder / "reference.txt", *lists])
        conditions = [path.name.split(".")[1] for path in lists]
        return cls(folder, sources, references, dict(zip(conditions, images, strict=True)))
