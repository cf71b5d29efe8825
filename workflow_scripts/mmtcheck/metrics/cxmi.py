"""How many bits of a reference the right photo saves (CXMI, Fernandes et al. 2021), and on which words.

Any model that can describe photos saves some, even where the source tells all. So this describes, and decides nothing.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import scipy

from mmtcheck.outputs.run import Run, TokenLosses
from mmtcheck.stats.significance import discoveries
from mmtcheck.storage.records import Record
from mmtcheck.testsets.conditions import RIGHT, WRONG
from mmtcheck.testsets.test_set import TestSet
from mmtcheck.text.tokens import TOKEN

FEWEST_PHOTOS, FEWEST_BITS, WORDS_LISTED = 5, 0.05, 20


class PhotoWord(Record):
    """A word of the references, how often it occurs, and the bits that the right photo saves on it in all."""

    word: str
    bits: float
    count: int


class WordBits(NamedTuple):
    start: int
    end: int
    bits: float


class SentenceBits(NamedTuple):
    """A sentence's bits are its words', and those of its punctuation and its end."""

    bits: float
    words: list[WordBits]


@dataclass(frozen=True)
class Cxmi:
    """Against the mean of the wrong photos, as a mean over seeds, for the lines that have likelihoods."""

    test: TestSet
    by_line: dict[int, SentenceBits]

    @classmethod
    def of(cls, test: TestSet, runs: Sequence[Run]) -> Self | None:
        if not all(RIGHT.name in run.token_losses for run in runs):
            return None
        right = [run.token_losses[RIGHT.name] for run in runs]
        wrong = [lines for run in runs for draw, lines in run.token_losses.items() if WRONG.covers(draw)]
        by_line = {}
        for line, reference in enumerate(test.references):
            with_right = [lines[line] for lines in right if lines[line]]
            with_wrong = [lines[line] for lines in wrong if lines[line]]
            if with_right and with_wrong:
                by_line[line] = _bits_saved(reference, with_right, with_wrong)
        return cls(test, by_line) if by_line else None

    def mean_bits(self) -> float:
        return float(np.mean([sentence.bits for sentence in self.by_line.values()]))

    def decided_words(self) -> list[PhotoWord]:
        """Those on which the photo saves more than chance would, the most bits in all first.

        Sorted by their mean, a few rare words of one scene would head the list, such as "football" and "jersey".
        """
        found = defaultdict[str, dict[str, list[float]]](lambda: defaultdict(list))
        for line, sentence in self.by_line.items():
            for start, end, bits in sentence.words:
                found[self.test.references[line][start:end].lower()][self.test.whole_photos[line]].append(bits)
        p_values = {word: _p_value(list(bits.values())) for word, bits in found.items() if len(bits) >= FEWEST_PHOTOS}
        words = []
        for word in discoveries(p_values):
            occurrences = [bits for of_photo in found[word].values() for bits in of_photo]
            words.append(PhotoWord(word=word, bits=round(sum(occurrences), 3), count=len(occurrences)))
        words.sort(key=lambda word: (-word.bits, -word.count, word.word))
        return [word for word in words if word.bits >= FEWEST_BITS * word.count][:WORDS_LISTED]

    def pieces_of(self, line: int) -> list[tuple[str, float]]:
        """The whole reference: its words with their bits, and what lies between them with none."""
        if line not in self.by_line:
            return []
        text, pieces, done = self.test.references[line], [], 0
        for start, end, bits in self.by_line[line].words:
            pieces += [(text[done:start], 0.0), (text[start:end], round(bits, 2))]
            done = end
        pieces.append((text[done:], 0.0))
        return [piece for piece in pieces if piece[0]]


def _bits_saved(reference: str, with_right: Sequence[TokenLosses], with_wrong: Sequence[TokenLosses]) -> SentenceBits:
    spans = _word_spans(reference, with_right[0])
    right, wrong = (_mean_losses(reference, spans, outputs) for outputs in (with_right, with_wrong))
    bits = ((wrong - right) / math.log(2)).tolist()
    return SentenceBits(sum(bits), [WordBits(*span, saved) for span, saved in zip(spans, bits[:-1], strict=True)])


def _word_spans(reference: str, tokens: TokenLosses) -> list[tuple[int, int]]:
    """Words that share a token are one, so in a script without spaces the model's own tokens make the words."""
    ends = {end for end, _ in tokens}
    spans: list[tuple[int, int]] = []
    for match in TOKEN.finditer(reference):
        if spans and ends.isdisjoint(range(spans[-1][1], match.start() + 1)):
            spans[-1] = spans[-1][0], match.end()
        else:
            spans.append(match.span())
    return spans


def _mean_losses(reference: str, spans: Sequence[tuple[int, int]], outputs: Sequence[TokenLosses]) -> np.ndarray:
    """Of each word, and last of the tokens that belong to none."""
    word_at = {place: word for word, span in enumerate(spans) for place in range(*span)}
    sums = [0.0] * (len(spans) + 1)
    for tokens in outputs:
        start = 0
        for end, loss in tokens:
            start = max(0, min(start, end - 1))  # The bytes of one character all end where it does.
            reach = end + 1 if reference[start:end].isspace() else end  # A lone space opens the next word.
            word = next((word_at[place] for place in range(start, reach) if place in word_at), len(spans))
            sums[word] += loss
            start = end
    return np.array(sums) / len(outputs)


def _p_value(by_photo: Sequence[Sequence[float]]) -> float:
    """One-sided, by Student's t, with each photo as one observation."""
    means = np.array([sum(bits) / len(bits) for bits in by_photo])
    error = max(means.std(ddof=1) / math.sqrt(len(means)), 1e-9)
    return float(scipy.special.stdtr(len(means) - 1, -means.mean() / error))
