"""A run: what a system gave for one test set with one seed, and the folder that holds it."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path
from typing import Self, TypeVar

import numpy as np
from pydantic import Field

from mmtcheck.errors import InputError
from mmtcheck.storage.files import fingerprint, read_json, read_tsv, write_json, write_lines, write_tsv
from mmtcheck.storage.records import Record, Stored
from mmtcheck.testsets.conditions import RIGHT, is_tested
from mmtcheck.testsets.test_set import TestSet
from mmtcheck.vision.photos import photo_name

METADATA_FILE, DETAILS_FILE, RAW_FILE, TOKENS_FILE = "mmtcheck.json", "details.json", "raw.json", "token_losses.json"
LOSSES = ".losses.tsv"
SAME_LOSS = 1e-4  # nats

# For each token of a reference: the character at which it ends, and its loss in nats. A mark for the end of the
# sentence ends past the last character. A line without likelihoods has no tokens.
TokenLosses = Sequence[tuple[int, float]]
Place = tuple[str, int]  # a draw and a line
Item = TypeVar("Item")


class Fault(StrEnum):
    """What can be wrong with an output. Caches and run folders store the values, so those must never change."""

    # Reported by a model or its server.
    REJECTED = "a request that was rejected"
    UNSCORED = "a text that the server cannot score"
    CUT_OFF = "an answer that was cut off"
    EMPTY = "an empty answer"
    # Found in a model's answer.
    OUTAGE = "no text or an error message, which the next run asks for again"
    NO_TRANSLATION = "an answer without a translation"
    # Found in a translation, wherever it came from.
    TOO_LONG = "an answer of over 20,000 characters"
    NO_TEXT = "no text"
    ERROR_MESSAGE = "an error message"
    REFUSAL = "a refusal"
    NOTE = "a note or reasoning"
    FAIRSEQ_LOG = "fairseq's number or score"
    HEDGE = "a hedge between genders"
    CANNED = "one text that has nothing to do with the sentence"
    UNRELATED = "nothing to do with their sentences"


class AttentionMap(Record):
    """Attention to a square grid's cells, row by row. They cover the photo, or with `crop` a central square of it."""

    percent: list[float]
    crop: float | None


class LeftOut(Record):
    """A photo that the model would not take. Its lines count under no condition."""

    image: str
    why: str


class RawAnswer(Record):
    """A model's answer with the right photo, and the translation that was found in it."""

    line: int
    source: str
    answer: str
    scored: str | None


class Reading(Record):
    """Another part of the answers that could be their translation, by draw and line, where it is not the scored one.

    If it `may_be_draft`, the scored text probably corrects it, or it is only a remark that restates that text.
    """

    texts: dict[str, dict[int, str]]
    may_be_draft: bool = False


class RunFacts(Record):
    """What results repeat of how a model was run. `photo_arrives` and `reads_source` are what the controls showed."""

    made_with: dict[str, str] = Field(default_factory=dict)
    libraries: dict[str, str] = Field(default_factory=dict)
    photo_arrives: bool | None = None
    reads_source: bool | None = None
    left_out: list[LeftOut] = Field(default_factory=list)
    raw_answers: list[RawAnswer] = Field(default_factory=list)

    @property
    def guidance(self) -> float:
        return float(self.made_with.get("guidance", 1))


class Metadata(Stored, RunFacts):
    """`faults` has lines by kind and draw, and `gazes` are by draw and line.

    With `photo_in_doubt`, a server may have dropped the photos. `fingerprints` tie each draw to its test set.
    `same_photos` has, for a photo whose content an earlier one has too, that one's name.
    """

    format: int = 3
    faults: dict[Fault, dict[str, list[int]]] = Field(default_factory=dict)
    cautions: list[str] = Field(default_factory=list)
    gazes: dict[str, dict[int, AttentionMap]] = Field(default_factory=dict, exclude_if=lambda gazes: not gazes)
    readings: list[Reading] = Field(default_factory=list, exclude_if=lambda readings: not readings)
    same_photos: dict[str, str] = Field(default_factory=dict, exclude_if=lambda names: not names)
    photo_in_doubt: bool = False
    fingerprints: dict[str, str] = Field(default_factory=dict)


class StoredTokens(Stored):
    format: int = 1
    by_draw: dict[str, list[list[tuple[int, float]]]]


@dataclass(frozen=True)
class Run:
    """All is by draw, such as `right` or `wrong2`, except the user's own `scores`, which are by name and then by draw.

    `losses` are [sentence, (reference, rival)]: the mean loss of a token, and NaN for a line without a rival.
    `token_losses` are the references'. `measured` has the metrics that the model took itself, `raw` the answers as
    they came, and `origins` each draw's name in messages. Only files that were not `made_here` can be mixed up. A file
    `is_text_only` if the user gave it as a system without photos.
    """

    translations: Mapping[str, Sequence[str]]
    losses: Mapping[str, np.ndarray] = field(default_factory=dict)
    token_losses: Mapping[str, Sequence[TokenLosses]] = field(default_factory=dict)
    measured: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    scores: Mapping[str, Mapping[str, Sequence[float]]] = field(default_factory=dict)
    raw: Mapping[str, Sequence[str]] = field(default_factory=dict)
    origins: Mapping[str, object] = field(default_factory=dict)
    metadata: Metadata = field(default_factory=Metadata)
    made_here: bool = False
    is_text_only: bool = False

    def origin(self, draw: str) -> str:
        return str(self.origins.get(draw, f"{draw}.txt"))

    def answer(self, draw: str, line: int) -> str:
        """As it came."""
        return self.raw.get(draw, self.translations[draw])[line]

    def fingerprints(self, test: TestSet) -> dict[str, str]:
        """Of each draw's translations with the references. Spaces do not count, as a file does not keep them all."""
        references = [text.split() for text in test.references]
        return {
            draw: fingerprint(references + [text.split() for text in self.translations.get(draw, ())])
            for draw in self.translations or [RIGHT.name]
        }

    def with_cautions(self, cautions: Sequence[str]) -> Self:
        metadata = self.metadata.model_copy(update={"cautions": [*self.metadata.cautions, *cautions]})
        return replace(self, metadata=metadata)

    @property
    def changes_with_photo(self) -> bool:
        """Whether a wrong photo alters any translation or likelihood."""
        texts = [lines for draw, lines in self.translations.items() if is_tested(draw)]
        losses = [found for draw, found in self.losses.items() if is_tested(draw)]
        return any(lines != texts[0] for lines in texts) or not all(
            np.allclose(found, losses[0], rtol=0, atol=SAME_LOSS, equal_nan=True) for found in losses
        )

    def read_as(self, reading: Reading) -> Self:
        translations = {
            draw: [reading.texts.get(draw, {}).get(line, text) for line, text in enumerate(lines)]
            for draw, lines in self.translations.items()
        }
        return replace(self, translations=translations)

    def lines_left_out(self, test: TestSet, draw: str = RIGHT.name) -> np.ndarray:
        """Marks the lines whose photo in that draw the model would not take."""
        refused = {photo_name(photo.image) for photo in self.metadata.left_out}
        if not refused or (draw != RIGHT.name and draw not in test.draws):
            return np.zeros(len(test), bool)
        photos = test.photos if draw == RIGHT.name else [photo_name(shown.photo or "") for shown in test.draws[draw]]
        return np.array([photo in refused for photo in photos])

    def without(self, draws: Collection[str]) -> Self:
        translations = {draw: lines for draw, lines in self.translations.items() if draw not in draws}
        losses = {draw: found for draw, found in self.losses.items() if draw not in draws}
        return replace(self, translations=translations, losses=losses)

    def as_if_right(self, draw: str) -> Self:
        """That draw alone, in the place of the right photos."""

        def moved(by_draw: Mapping[str, Item]) -> dict[str, Item]:
            return {RIGHT.name: by_draw[draw]} if draw in by_draw else {}

        faults = {fault: moved(by_draw) for fault, by_draw in self.metadata.faults.items()}
        return type(self)(
            moved(self.translations),
            moved(self.losses),
            origins={RIGHT.name: self.origin(draw)},
            metadata=Metadata(faults=faults, left_out=self.metadata.left_out),
            made_here=self.made_here,
        )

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
        self.metadata.save(folder / METADATA_FILE)

    def with_saved(self, folder: Path, draws: Collection[str], test: TestSet) -> Self:
        """With what `save` wrote beside the translations, if it belongs to them. Only `draws` get likelihoods."""
        metadata = Metadata.load(folder / METADATA_FILE) if (folder / METADATA_FILE).exists() else Metadata()
        made_here = bool(metadata.fingerprints)
        if made_here and not self.fingerprints(test).items() <= metadata.fingerprints.items():
            mismatch = f"{folder} was made for other references, or has been edited."
            if not self.translations:
                raise InputError(f"{mismatch} Give the test set that was checked.")
            return self.with_cautions([f"{mismatch} Only its translations are read."])
        raw = read_json(folder / RAW_FILE) if made_here and (folder / RAW_FILE).exists() else {}
        run = replace(self, metadata=metadata, made_here=made_here, raw=raw)
        return run._with_measurements(folder, draws, test) if draws else run

    def _with_measurements(self, folder: Path, draws: Collection[str], test: TestSet) -> Self:
        losses = {draw: _read_losses(path, test) for draw in draws if (path := folder / f"{draw}{LOSSES}").exists()}
        tokens = StoredTokens.load(folder / TOKENS_FILE).by_draw if (folder / TOKENS_FILE).exists() else {}
        if any(len(lines) != len(test) for lines in tokens.values()):
            raise InputError(
                f"{folder / TOKENS_FILE} was made for another test set: it lacks a line for each sentence."
            )
        measured = read_json(folder / DETAILS_FILE) if (folder / DETAILS_FILE).exists() else {}
        return replace(self, losses=losses, token_losses=tokens, measured=measured)


def _read_losses(path: Path, test: TestSet) -> np.ndarray:
    with suppress(ValueError):
        losses = np.array([(row["reference"], row["rival"]) for row in read_tsv(path, ["reference", "rival"])], float)
        if len(losses) == len(test):
            return losses
    raise InputError(f"{path} needs the columns reference and rival, with a number or nan for each sentence.")
