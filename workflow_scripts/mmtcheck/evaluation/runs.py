"""What a system gave for one test set with one seed, and the folder that holds it."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from typing import Self

import numpy as np
from pydantic import Field

from mmtcheck.errors import InputError, suggest
from mmtcheck.evaluation.conditions import NO_PHOTO, RIGHT
from mmtcheck.evaluation.results import Gaze, LeftOut, RawAnswer
from mmtcheck.evaluation.test_sets import TestSet
from mmtcheck.runtime.progress import log
from mmtcheck.storage.files import read_json, read_lines, read_parallel, write_json, write_lines
from mmtcheck.storage.records import Stored
from mmtcheck.storage.tsv import read_tsv, write_tsv
from mmtcheck.vision.photos import PHOTO_SUFFIXES, photo_name

TOKENS_FILE = "token_losses.json"
DETAILS_FILE, NOTES_FILE, RAW_FILE, LOSSES = "details.json", "mmtcheck.json", "raw.json", ".losses.tsv"
FAIRSEQ_LINE = re.compile(r"[STHDPAI]-\d+\s|-?\d+\.\d+(e-?\d+)?\t")

# For each token of a reference: the character at which it ends, and its loss in nats. A mark for the end of the
# sentence ends past the last character. A line without likelihoods has no tokens.
TokenLosses = Sequence[tuple[int, float]]


class StoredTokens(Stored):
    format: int = 1
    by_draw: dict[str, list[list[tuple[int, float]]]]


class Notes(Stored):
    """Of a run that mmtcheck made itself. `faults` has lines by cause and draw, and `gazes` are by draw and line.

    `photo_arrives` is true where a control has shown it. With `photo_in_doubt`, a server may have dropped the photos.
    """

    format: int = 2
    made_with: dict[str, str] = Field(default_factory=dict)
    faults: dict[str, dict[str, list[int]]] = Field(default_factory=dict)
    cautions: list[str] = Field(default_factory=list)
    gazes: dict[str, dict[int, Gaze]] = Field(default_factory=dict, exclude_if=lambda gazes: not gazes)
    photo_arrives: bool | None = None
    photo_in_doubt: bool = False
    left_out: list[LeftOut] = Field(default_factory=list)
    raw_answers: list[RawAnswer] = Field(default_factory=list)


@dataclass(frozen=True)
class Run:
    """Translations and their `origins` are by draw, such as `right` or `wrong2`.

    `measured` has, by draw, the metrics that the system took itself. `scores` has the user's own, by name and draw.
    `losses` are [sentence, (reference, rival)]: the mean loss of a token, and NaN for a line without a rival. `raw`
    has the answers as they came. `token_losses` are the references', with the right and the wrong photos.
    """

    translations: dict[str, list[str]]
    measured: dict[str, dict[str, float]] = field(default_factory=dict)
    scores: Mapping[str, Mapping[str, Sequence[float]]] = field(default_factory=dict)
    origins: Mapping[str, object] = field(default_factory=dict)
    notes: Notes | None = None
    losses: Mapping[str, np.ndarray] = field(default_factory=dict)
    raw: Mapping[str, Sequence[str]] = field(default_factory=dict)
    token_losses: Mapping[str, Sequence[TokenLosses]] = field(default_factory=dict)

    def origin(self, draw: str) -> str:
        return str(self.origins.get(draw, f"{draw}.txt"))

    def unasked_lines(self, test: TestSet, draw: str = RIGHT.name) -> np.ndarray:
        """Marks the lines whose photo in that draw the model would not take."""
        refused = {photo_name(own.image) for own in self.notes.left_out} if self.notes else set()
        if not refused:
            return np.zeros(len(test.references), bool)
        return np.array([photo_name(photo) in refused for photo in test.images[draw]])

    def save(self, folder: Path) -> None:
        for draw, lines in self.translations.items():
            write_lines(folder / f"{draw}.txt", lines)
        for draw, losses in self.losses.items():
            write_tsv(folder / f"{draw}{LOSSES}", ["reference", "rival"], losses.tolist())
        for name, content in [(DETAILS_FILE, self.measured), (RAW_FILE, self.raw)]:
            if content:
                write_json(folder / name, content)
        if self.token_losses:  # On one line, as there is a pair of numbers for every token.
            stored = StoredTokens.model_validate({"by_draw": self.token_losses})
            write_lines(folder / TOKENS_FILE, [stored.model_dump_json()])
        (self.notes or Notes()).save(folder / NOTES_FILE)

    @classmethod
    def load(cls, folder: Path, test: TestSet) -> Self:
        known = dict.fromkeys([RIGHT.name, *test.images, NO_PHOTO.name])
        for stray in sorted({path.stem for path in folder.glob("*.txt")} - known.keys()):
            log.warning(f"{folder / stray}.txt is not scored: no image list has that name. {suggest(stray, known)}")
        losses = {draw: _read_losses(path, test) for draw in known if (path := folder / f"{draw}{LOSSES}").exists()}
        paths = {draw: path for draw in known if (path := folder / f"{draw}.txt").exists()}
        if paths or not losses:
            paths = {RIGHT.name: folder / f"{RIGHT.name}.txt"} | paths
        notes = Notes.load(folder / NOTES_FILE) if (folder / NOTES_FILE).exists() else None
        _, *texts = read_parallel([test.folder / "reference.txt", *paths.values()], read_lines if notes else read_text)
        origins = {draw: Path(*path.parts[-4:]) if notes else path for draw, path in paths.items()}
        measured = read_json(folder / DETAILS_FILE) if (folder / DETAILS_FILE).exists() else {}
        translations = dict(zip(paths, texts, strict=True))
        tokens = _read_tokens(folder / TOKENS_FILE, test)
        return cls(translations, measured, origins=origins, notes=notes, losses=losses, token_losses=tokens)


def _read_tokens(path: Path, test: TestSet) -> Mapping[str, Sequence[TokenLosses]]:
    by_draw = StoredTokens.load(path).by_draw if path.exists() else {}
    if any(len(lines) != len(test.references) for lines in by_draw.values()):
        raise InputError(f"{path} was made for another test set: it lacks a line for each sentence.")
    return by_draw


def _read_losses(path: Path, test: TestSet) -> np.ndarray:
    with suppress(ValueError):
        losses = np.array([(row["reference"], row["rival"]) for row in read_tsv(path, ["reference", "rival"])], float)
        if len(losses) == len(test.references):
            return losses
    raise InputError(f"{path} needs the columns reference and rival, with a number or nan for each sentence.")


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
