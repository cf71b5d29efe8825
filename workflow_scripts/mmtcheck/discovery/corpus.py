"""A parallel corpus with photos, divided into the lines that choices are found in and those that are held out."""

import hashlib
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from mmtcheck.alignment.bitext import Bitext, EncodedText
from mmtcheck.alignment.training import MAX_TRAINING_WORDS
from mmtcheck.corpora.rows import SPLIT_SPELLINGS, TEST, VALID, Row
from mmtcheck.discovery.results import FEWEST_PHOTOS, FEWEST_SENTENCES
from mmtcheck.errors import InputError
from mmtcheck.runtime.progress import progress
from mmtcheck.text.segmentation import segmented, word_spans
from mmtcheck.vision.regions import whole_photo

HELD_OUT_PERCENT = 15


@dataclass(frozen=True)
class Corpus:
    """The first `choosing` rows are those that choices are found in. The test set is drawn from the `testing` ones."""

    rows: Sequence[Row]
    choosing: int
    testing: range

    @classmethod
    def of(cls, rows: Sequence[Row], split: str, seed: int) -> Self:
        """The validation and test splits are held out. Where that would leave nothing, some photos are."""
        rows = [Row(_composed(row.caption), row.image, _composed(row.source), _split_of(row)) for row in rows]
        given = {row.split for row in rows}
        if split != TEST and not {split, ""} <= given:
            raise InputError(f"The corpus has no split '{split}' beside a training split.")
        if not {split, ""} <= given:
            rows = [row._replace(split=TEST if _is_drawn(row, seed) else "") for row in rows]
        held_out = {whole_photo(row.image) for row in rows if row.split}
        choosing = [row for row in rows if whole_photo(row.image) not in held_out]
        testing = [row for row in rows if row.split == split]
        others = [row for row in rows if row.split != split and whole_photo(row.image) in held_out]
        return cls([*choosing, *testing, *others], len(choosing), range(len(choosing), len(choosing) + len(testing)))

    @cached_property
    def photos(self) -> list[str]:
        """Those of the choosing rows, each once."""
        return list(dict.fromkeys(row.image for row in self.rows[: self.choosing]))

    @property
    def is_too_small(self) -> bool:
        return self.choosing < FEWEST_SENTENCES or len(self.photos) < FEWEST_PHOTOS

    def bitexts(self) -> tuple[Bitext, Bitext]:
        """Of the choosing rows, and of all. A word has the same id in both."""
        sides = [(_words(row.source), _words(row.caption)) for row in progress(self.rows, "sentences", len(self.rows))]
        choosing, rest = (
            Bitext(EncodedText.of(source for source, _ in part), EncodedText.of(target for _, target in part))
            for part in (sides[: self.choosing], sides[self.choosing :])
        )
        return choosing, choosing + rest


def characters_of(sentence: str, first: int, end: int) -> slice:
    """Where its words from `first` up to `end` stand."""
    spans = list(word_spans(sentence))
    return slice(spans[first][0], spans[end - 1][1])


def _words(sentence: str) -> str:
    """A sentence that is too long to align has none. In lower case, Turkish İ would be two characters."""
    words = segmented(sentence.replace("İ", "i"))
    return " ".join(words) if len(words) <= MAX_TRAINING_WORDS else ""


def _composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def _split_of(row: Row) -> str:
    """Empty unless it is held out."""
    if (label := row.split.lower()).startswith(TEST):
        return TEST
    return VALID if SPLIT_SPELLINGS.get(label) == VALID else ""


def _is_drawn(row: Row, seed: int) -> bool:
    digest = hashlib.sha256(f"{seed} {whole_photo(row.image)}".encode()).digest()
    return int.from_bytes(digest) % 100 < HELD_OUT_PERCENT
