"""A parallel corpus with photos, divided into the lines that choices are found in and those that are held out."""

import hashlib
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from mmtcheck.alignment.bitext import Bitext, EncodedText
from mmtcheck.alignment.training import MAX_TRAINING_WORDS
from mmtcheck.corpora.rows import TEST, TRAIN, VALID, Row
from mmtcheck.discovery.results import DRAWN, FEWEST_PHOTOS, FEWEST_SENTENCES, HELD_OUT_PERCENT
from mmtcheck.errors import InputError
from mmtcheck.runtime.progress import progress
from mmtcheck.settings.languages import in_lower_case
from mmtcheck.text.segmentation import segmented, word_spans
from mmtcheck.vision.regions import whole_photo


@dataclass(frozen=True)
class Corpus:
    """Choices are found in the first `choosing` rows. The `testing` ones are those of the split `tested`.

    `originals` has each row's whole photo, under one name for all of its copies. `language` is the references' code.
    """

    rows: Sequence[Row]
    originals: Sequence[str]
    choosing: int
    testing: range
    tested: str
    language: str

    @classmethod
    def of(
        cls,
        rows: Sequence[Row],
        split: str | None = None,
        seed: int = 1,
        language: str = "",
        first_copies: Mapping[str, str] | None = None,
    ) -> Self:
        """The validation and test splits are held out. Where that would leave nothing, or all, some photos are."""
        originals = [whole_photo((first_copies or {}).get(row.image, row.image)) for row in rows]
        splits = [_split_of(row) for row in rows]
        given = set(splits)
        tested = split or (TEST if TEST in given else VALID)
        if not {tested, TRAIN} <= given:
            if split:
                raise InputError(
                    f"The corpus has no split '{split}' with photos, beside a training split. "
                    f"Add a column 'split' with the values '{TRAIN}' and '{split}', or leave --split out."
                )
            tested, splits = DRAWN, [DRAWN if _is_drawn(photo, seed) else TRAIN for photo in originals]
        held_out = {photo for photo, name in zip(originals, splits, strict=True) if name != TRAIN}
        choosing = [line for line, photo in enumerate(originals) if photo not in held_out]
        testing = [line for line, name in enumerate(splits) if name == tested]
        others = [line for line, photo in enumerate(originals) if photo in held_out and splits[line] != tested]
        order = [*choosing, *testing, *others]
        return cls(
            [_composed(rows[line]) for line in order],
            [originals[line] for line in order],
            len(choosing),
            range(len(choosing), len(choosing) + len(testing)),
            tested,
            language,
        )

    @cached_property
    def photos(self) -> list[str]:
        """Those of the choosing rows, each name once."""
        return list(dict.fromkeys(row.image for row in self.rows[: self.choosing]))

    @cached_property
    def photo_count(self) -> int:
        return len(set(self.originals[: self.choosing]))

    @property
    def is_too_small(self) -> bool:
        return self.choosing < FEWEST_SENTENCES or self.photo_count < FEWEST_PHOTOS

    def bitexts(self) -> tuple[Bitext, Bitext]:
        """Of the choosing rows, and of all. A word has the same id in both."""
        rows = progress(self.rows, "sentences", len(self.rows))
        sides = [(_words(row.source, ""), _words(row.caption, self.language)) for row in rows]
        choosing, rest = (
            Bitext(EncodedText.of(source for source, _ in part), EncodedText.of(target for _, target in part))
            for part in (sides[: self.choosing], sides[self.choosing :])
        )
        return choosing, choosing + rest


def characters_of(sentence: str, first: int, end: int) -> slice:
    """Where its words from `first` up to `end` stand."""
    spans = list(word_spans(sentence))
    return slice(spans[first][0], spans[end - 1][1])


def _words(sentence: str, language: str) -> str:
    """A sentence that is too long to align has none."""
    words = segmented(sentence)
    return in_lower_case(" ".join(words), language) if len(words) <= MAX_TRAINING_WORDS else ""


def _composed(row: Row) -> Row:
    return Row(unicodedata.normalize("NFC", row.caption), row.image, unicodedata.normalize("NFC", row.source))


def _split_of(row: Row) -> str:
    """Any that is not known to be held out, such as COCO's `restval`, is for training."""
    if TEST in (label := row.split.lower()):
        return TEST
    return VALID if label.startswith(("val", "dev", "eval")) else TRAIN


def _is_drawn(photo: str, seed: int) -> bool:
    return int.from_bytes(hashlib.sha256(f"{seed} {photo}".encode()).digest()) % 100 < HELD_OUT_PERCENT
