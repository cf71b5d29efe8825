"""What a system gave for one test set with one seed, and the folder that holds it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from typing import Self

from mmtcheck.errors import InputError, suggest
from mmtcheck.evaluation.conditions import RIGHT
from mmtcheck.evaluation.test_sets import TestSet
from mmtcheck.runtime.progress import log
from mmtcheck.storage.files import read_json, read_lines, read_parallel, write_json, write_lines
from mmtcheck.storage.records import Stored
from mmtcheck.vision.photos import PHOTO_SUFFIXES

DETAILS_FILE, NOTES_FILE = "details.json", "notes.json"
FAIRSEQ_LINE = re.compile(r"[STHDPAI]-\d+\s|-?\d+\.\d+(e-?\d+)?\t")


class Notes(Stored):
    """What mmtcheck knows of a run that it made itself."""

    format: int = 1
    cautions: list[str]


@dataclass(frozen=True)
class Run:
    """Translations and their `origins` are by draw, such as `right` or `wrong2`.

    `measured` has, by draw, the metrics that the system took itself. `scores` has the user's own, by name and draw.
    """

    translations: dict[str, list[str]]
    measured: dict[str, dict[str, float]] = field(default_factory=dict)
    scores: Mapping[str, Mapping[str, Sequence[float]]] = field(default_factory=dict)
    origins: Mapping[str, object] = field(default_factory=dict)
    notes: Notes | None = None

    def origin(self, draw: str) -> str:
        return str(self.origins.get(draw, f"{draw}.txt"))

    def save(self, folder: Path) -> None:
        for draw, lines in self.translations.items():
            write_lines(folder / f"{draw}.txt", lines)
        if self.measured:
            write_json(folder / DETAILS_FILE, self.measured)
        (self.notes or Notes(cautions=[])).save(folder / NOTES_FILE)

    @classmethod
    def load(cls, folder: Path, test: TestSet) -> Self:
        draws = list(dict.fromkeys([RIGHT.name, *(d for d in test.images if (folder / f"{d}.txt").exists())]))
        for stray in sorted({path.stem for path in folder.glob("*.txt")} - set(draws)):
            hint = suggest(stray, test.images or draws)
            log.warning(f"{folder / stray}.txt is not scored: no image list has that name. {hint}")
        paths = {draw: folder / f"{draw}.txt" for draw in draws}
        notes = Notes.load(folder / NOTES_FILE) if (folder / NOTES_FILE).exists() else None
        _, *texts = read_parallel([test.folder / "reference.txt", *paths.values()], read_lines if notes else read_text)
        measured = read_json(folder / DETAILS_FILE) if (folder / DETAILS_FILE).exists() else {}
        return cls(dict(zip(draws, texts, strict=True)), measured, origins=paths, notes=notes)


def read_text(path: Path) -> list[str]:
    return require_text(read_lines(path), path)


def require_text(lines: list[str], origin: object) -> list[str]:
    """Refuses what is plainly no list of sentences."""
    if not (filled := [line for line in lines if line.strip()]):
        raise InputError(f"{origin} holds no sentences: it is empty, or all its lines are.")
    if all(PurePath(line.strip()).suffix.lower() in PHOTO_SUFFIXES for line in filled):
        raise InputError(f"{origin} lists photos. Give your system's translations with those photos.")
    if 2 * sum(bool(FAIRSEQ_LINE.match(line)) for line in filled) > len(filled):
        raise InputError(
            f"{origin} is fairseq-generate's output, with its numbers and scores. Take the translations from the "
            "whole log, in the test set's order, with: grep ^H LOG | sort -V | cut -f3"
        )
    return lines
