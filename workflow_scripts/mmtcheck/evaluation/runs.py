"""What a system gave for one test set with one seed, and the folder that holds it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from mmtcheck.errors import suggest
from mmtcheck.evaluation.conditions import RIGHT
from mmtcheck.evaluation.test_sets import TestSet
from mmtcheck.runtime.progress import log
from mmtcheck.storage.files import read_json, read_parallel, write_json, write_lines

DETAILS_FILE = "details.json"


@dataclass(frozen=True)
class Run:
    """Each mapping is by draw, such as `right` or `wrong2`. `measured` has the metrics that the system took itself."""

    translations: dict[str, list[str]]
    measured: dict[str, dict[str, float]] = field(default_factory=dict)

    def save(self, folder: Path) -> None:
        for draw, lines in self.translations.items():
            write_lines(folder / f"{draw}.txt", lines)
        if self.measured:
            write_json(folder / DETAILS_FILE, self.measured)

    @classmethod
    def load(cls, folder: Path, test: TestSet) -> Self:
        draws = list(dict.fromkeys([RIGHT.name, *(d for d in test.images if (folder / f"{d}.txt").exists())]))
        for stray in sorted({path.stem for path in folder.glob("*.txt")} - set(draws)):
            hint = suggest(stray, test.images or draws)
            log.warning(f"{folder / stray}.txt is not scored: no image list has that name. {hint}")
        _, *texts = read_parallel([test.folder / "reference.txt", *(folder / f"{draw}.txt" for draw in draws)])
        measured = read_json(folder / DETAILS_FILE) if (folder / DETAILS_FILE).exists() else {}
        return cls(dict(zip(draws, texts, strict=True)), measured)
