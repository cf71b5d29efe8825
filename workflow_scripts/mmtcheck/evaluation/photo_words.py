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

from mmtcheck.evaluation.conditions import RIGHT, WRONG
from mmtcheck.evaluation.results import PhotoWord
from mmtcheck.evaluation.runs import Run, TokenLosses
from mmtcheck.evaluation.significance import LEVEL
from mmtcheck.evaluation.test_sets import TestSet
from mmtcheck.text.tokens import TOKEN

FEWEST_PHOTOS, FEWEST_BITS, WORDS_LISTED = 5, 0.05, 20


class Word(NamedTuple):
    start: int
    end: int
    bits: float


class Saving(NamedTuple):
    """A sentence's bits are its words', and those of its punctuation and its end."""

    bits: float
    words: list[Word]


@dataclass(frozen=True)
class Savings:
    """Against the mean of the wrong photos, as a mean over seeds, for the lines that have likelihoods."""

    test: TestSet
    by_line: dict[int, Saving]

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
                by_line[line] = _saving(reference, with_right, with_wrong)
        return cls(test, by_line) if by_line else None

    def mean_bits(self) -> float:
        return float(np.mean([saving.bits for saving in self.by_line.values()]))

    def decided_words(self) -> list[PhotoWord]:
        """Those on which the photo saves more than chance would, the most bits in all first.

        By the mean, a few rare words of one scene would head the list, such as "football" and "jersey".
        """
        found = defaultdict[str, dict[str, list[float]]](lambda: defaultdict(list))
        for line, saving in self.by_line.items():
            for start, end, bits in saving.words:
                found[self.test.references[line][start:end].lower()][self.test.photos[line]].append(bits)
        p_values = {word: _p_value(list(own.values())) for word, own in found.items() if len(own) >= FEWEST_PHOTOS}
        words = []
        for word in _discoveries(p_values):
            occurrences = [bits for own in found[word].values() for bits in own]
            words.append(PhotoWord(word=word, bits=round(sum(occurrences), 3), count=len(occurrences)))
        words.sort(key=lambda own: (-own.bits, -own.count, own.word))
        return [own for own in words if own.bits >= FEWEST_BITS * own.count][:WORDS_LISTED]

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


def _saving(reference: str, with_right: Sequence[TokenLosses], with_wrong: Sequence[TokenLosses]) -> Saving:
    spans = _word_spans(reference, with_right[0])
    right, wrong = (_mean_losses(reference, spans, own) for own in (with_right, with_wrong))
    bits = ((wrong - right) / math.log(2)).tolist()
    return Saving(sum(bits), [Word(*span, own) for span, own in zip(spans, bits[:-1], strict=True)])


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
    """One-sided, by Student's t, with each photo as one witness."""
    means = np.array([sum(own) / len(own) for own in by_photo])
    error = max(means.std(ddof=1) / math.sqrt(len(means)), 1e-9)
    return float(scipy.special.stdtr(len(means) - 1, -means.mean() / error))


def _discoveries(p_values: dict[str, float]) -> list[str]:
    """By Benjamini and Hochberg's rule, about one in twenty of these is chance."""
    ranked = sorted(p_values, key=p_values.__getitem__)
    passing = [rank for rank, word in enumerate(ranked, 1) if p_values[word] <= LEVEL * rank / len(ranked)]
    return ranked[: max(passing, default=0)]
