"""A test set and its runs from line-aligned files, as `mmtcheck score` and `mmtcheck compare` are given them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from mmtcheck.errors import InputError, suggest
from mmtcheck.evaluation.conditions import CONDITIONS, RIGHT
from mmtcheck.evaluation.runs import Run, read_text
from mmtcheck.evaluation.test_sets import TestSet
from mmtcheck.runtime.progress import log
from mmtcheck.storage.files import read_lines, read_parallel


@dataclass(frozen=True)
class LooseFiles:
    """`images` is by draw, and `outputs` by system and then by draw."""

    references: Sequence[Path]
    source: Path | None
    images: Mapping[str, Path]
    outputs: Mapping[str, Mapping[str, Path]]

    def read(self) -> tuple[TestSet, dict[str, Run]]:
        """A line that is empty in every file is no sentence."""
        texts = [*self.references, *(path for by_draw in self.outputs.values() for path in by_draw.values())]
        paths = list(dict.fromkeys([*texts, *self.images.values(), *filter(None, [self.source])]))
        columns = read_parallel(paths, lambda path: read_text(path) if path in texts else read_lines(path))
        kept = [number for number, row in enumerate(zip(*columns, strict=True)) if any(map(str.strip, row))]
        lines = {path: [column[number].strip() for number in kept] for path, column in zip(paths, columns, strict=True)}
        for path in self.images.values():
            if "" in lines[path]:
                raise InputError(f"{path}, line {kept[lines[path].index('')] + 1}: no photo is named.")
        first, *further = (lines[path] for path in self.references)
        images = {draw: lines[path] for draw, path in self.images.items()}
        test = TestSet(self.references[0], lines[self.source] if self.source else [], first, images, further)
        return test, {
            name: Run({draw: lines[path] for draw, path in by_draw.items()}, origins=by_draw)
            for name, by_draw in self.outputs.items()
        }


def outputs_in(folder: Path) -> dict[str, Path]:
    """A folder's right.txt, wrong1.txt and so on, or one file of translations with the right photos."""
    if not folder.is_dir():
        return {RIGHT.name: folder}
    found = {RIGHT.name: folder / f"{RIGHT.name}.txt"}
    for path in sorted(folder.glob("*.txt")):
        if any(condition.covers(path.stem) for condition in CONDITIONS):
            found[path.stem] = path
        elif not re.match(r"images\.|source|ref", path.stem):
            log.warning(f"{path} is not scored. {suggest(path.stem, [condition.draw(1) for condition in CONDITIONS])}")
    return found
