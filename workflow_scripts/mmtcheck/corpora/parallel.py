"""Ready parallel text: line-aligned files for each split, as Multi30k has them."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from mmtcheck.corpora.rows import Row
from mmtcheck.errors import InputError
from mmtcheck.settings.sections import ParallelSplit
from mmtcheck.storage.files import read_parallel, stream_lines
from mmtcheck.vision.photos import photo_name


def read_splits(splits: Mapping[str, ParallelSplit]) -> Iterator[Row]:
    for name, split in splits.items():
        given = {"caption": split.target, "source": split.source, "image": split.images}
        paths = {role: Path(path) for role, path in given.items() if path}
        count = 0
        for number, lines in enumerate(zip(*read_parallel(list(paths.values())), strict=True), 1):
            cells = {role: line.strip() for role, line in zip(paths, lines, strict=True)}
            if not any(cells.values()):
                continue
            if blank := [role for role, cell in cells.items() if not cell]:
                raise InputError(f"{paths[blank[0]]}, line {number}: empty, but not in the other files.")
            count += 1
            yield Row(cells["caption"], photo_name(cells.get("image", "")), cells.get("source", ""), name)
        if not count:
            raise InputError(f"The {name} split is empty: {split.target} has no sentences.")


def listed_photos(listing: Path) -> set[str]:
    return {photo_name(line.strip()) for line in stream_lines(listing)} - {""}
