"""Every aligner, as a function from source fragments to a mask [fragment, target word], and their parameters."""

import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from mmtcheck.alignment.bitext import MAX_ALIGNED_WORDS, Bitext, split_words
from mmtcheck.alignment.dictionary import Dictionary
from mmtcheck.alignment.pair import Pair, covered, within
from mmtcheck.alignment.spa import Weights, best_spans, span_votes
from mmtcheck.alignment.training import train_dictionary
from mmtcheck.errors import InputError, suggest
from mmtcheck.runtime.compiled import compiled
from mmtcheck.storage.records import Stored

RESTRICTIONS = ("untranslated", "anchor", "length", "distance")


class Parameters(Stored):
    """The defaults were tuned on the French and Chinese development pairs."""

    format: int = 1
    # spa: the weight of each restriction
    untranslated: float = 0.0
    anchor: float = 2.0
    length: float = 1.0
    distance: float = 4.0
    # word: a link needs this probability. comb: SPA's answer needs this score.
    link_threshold: float = 0.3
    comb_threshold: float = 2.0
    # heuristic: two words correspond above this strength
    correspondence: float = 0.05
    # spa-links
    spa_weight: float = 1.0
    link_weight: float = 1.0
    span_share: float = 0.2
    word_threshold: float = 0.3

    @property
    def restrictions(self) -> Weights:
        return Weights(self.untranslated, self.anchor, self.length, self.distance)

    def but(self, **changes: float) -> Self:
        return self.model_copy(update=changes)


def _best(pair: Pair, fragments: np.ndarray, weights: Weights) -> tuple[np.ndarray, np.ndarray]:
    spans, scores = best_spans(pair.evidence, fragments, weights, 1)
    return covered(spans[:, 0], len(pair.target)), scores[:, 0]


def spa(pair: Pair, fragments: np.ndarray, given: Parameters) -> np.ndarray:
    return _best(pair, fragments, given.restrictions)[0]


def spa_basic(pair: Pair, fragments: np.ndarray, _: Parameters) -> np.ndarray:
    return _best(pair, fragments, Weights())[0]


def spa_uni(pair: Pair, fragments: np.ndarray, _: Parameters) -> np.ndarray:
    return _best(pair, fragments, Weights(backward=0.0))[0]


def spa_links(pair: Pair, fragments: np.ndarray, given: Parameters) -> np.ndarray:
    """SPA's spans vote on each target word, helped by the HMM's links for this pair."""
    inside = within(fragments, pair.link_probabilities)
    outside = pair.link_probabilities.sum(axis=0) - inside
    bonus = given.link_weight * (inside - outside)
    votes = span_votes(pair.evidence, fragments, given.restrictions, given.spa_weight, bonus)
    return given.span_share * votes + (1 - given.span_share) * np.minimum(inside, 1) > given.word_threshold


def word(pair: Pair, fragments: np.ndarray, given: Parameters) -> np.ndarray:
    return within(fragments, pair.word_links(given.link_threshold)) > 0


def word_span(pair: Pair, fragments: np.ndarray, given: Parameters) -> np.ndarray:
    """The linked words, with the gaps between them filled."""
    linked = word(pair, fragments, given)
    return np.logical_or.accumulate(linked, axis=1) & np.logical_or.accumulate(linked[:, ::-1], axis=1)[:, ::-1]


def comb(pair: Pair, fragments: np.ndarray, given: Parameters) -> np.ndarray:
    """SPA's span where its score is high enough, and elsewhere the linked words."""
    answers, scores = _best(pair, fragments, given.restrictions)
    return np.where(scores[:, None] > given.comb_threshold, answers, word(pair, fragments, given))


def heuristic(pair: Pair, fragments: np.ndarray, given: Parameters) -> np.ndarray:
    """The aligner that came before SPA. It knows whether two words correspond, but not how likely that is."""
    corresponds = np.sqrt(pair.forward * pair.backward) > given.correspondence
    return covered(heuristic_spans(corresponds, fragments), len(pair.target))


def heuristic_spans(corresponds: np.ndarray, fragments: np.ndarray) -> np.ndarray:
    """The first and last target word for each fragment. The span is empty where no word anchors it."""
    inside, anywhere = within(fragments, corresponds), corresponds.sum(axis=0)
    # An anchor is the only match of a word in the fragment, and matches no word outside it.
    anchors = (within(fragments, corresponds & (corresponds.sum(axis=1) == 1)[:, None]) > 0) & (inside == anywhere)
    return _best_substrings(corresponds, fragments, anchors, (inside == 0) & (anywhere > 0))


@compiled()
def _best_substrings(
    corresponds: np.ndarray, fragments: np.ndarray, anchors: np.ndarray, foreign: np.ndarray
) -> np.ndarray:
    """Tries each span from all the anchors up to a `foreign` word, which matches only outside the fragment."""
    source_words, target_words = corresponds.shape
    spans = np.zeros((len(fragments), 2), np.int64)
    for n in range(len(fragments)):
        a, b, anchored = fragments[n, 0], fragments[n, 1], np.flatnonzero(anchors[n])
        spans[n, 1] = -1
        if not len(anchored):
            continue
        first, last = anchored[0], anchored[-1]
        while first > 0 and not foreign[n, first - 1]:
            first -= 1
        while last + 1 < target_words and not foreign[n, last + 1]:
            last += 1
        expected, best = (b - a + 1) * target_words / source_words, -np.inf
        for c in range(first, anchored[0] + 1):
            for d in range(anchored[-1], last + 1):
                # A point for each word on either side that has a match, minus the deviation from the expected length.
                score = -abs(d - c + 1 - expected)
                for i in range(a, b + 1):
                    score += corresponds[i, c : d + 1].any()
                for j in range(c, d + 1):
                    score += corresponds[a : b + 1, j].any()
                if score > best:
                    best, spans[n, 0], spans[n, 1] = score, c, d
    return spans


def _proportional_spans(pair: Pair, fragments: np.ndarray) -> np.ndarray:
    words = len(pair.target)
    first, end = np.rint((fragments + np.array([0, 1])) * words / len(pair.source)).astype(int).T
    first = np.minimum(first, words - 1)
    return np.stack([first, np.maximum(first, end - 1)], axis=1)


def positional(pair: Pair, fragments: np.ndarray, _: Parameters) -> np.ndarray:
    return covered(_proportional_spans(pair, fragments), len(pair.target))


def random(pair: Pair, fragments: np.ndarray, _: Parameters) -> np.ndarray:
    """A span of the expected length, anywhere. The sentence is the seed."""
    reach = np.diff(_proportional_spans(pair, fragments))
    first = np.random.default_rng(zlib.crc32(" ".join(pair.source).encode())).integers(len(pair.target) - reach)
    return covered(np.hstack([first, first + reach]), len(pair.target))


METHODS: dict[str, Callable[[Pair, np.ndarray, Parameters], np.ndarray]] = {
    "random": random,
    "positional": positional,
    "heuristic": heuristic,
    "spa-uni": spa_uni,
    "spa-basic": spa_basic,
    "spa": spa,
    "spa-links": spa_links,
    "word": word,
    "word-span": word_span,
    "comb": comb,
}
USE_WORD_ALIGNER = ("word", "word-span", "comb")


class Fragment(NamedTuple):
    positions: list[int]
    text: str


@dataclass(frozen=True)
class Aligner:
    """The Python API's way to find the translation of a fragment. Words are what stands between spaces."""

    _dictionary: Dictionary
    _parameters: Parameters = field(default_factory=Parameters)

    @classmethod
    def train(cls, sources: Iterable[str], targets: Iterable[str]) -> Self:
        return cls(train_dictionary(Bitext.of(sources, targets)))

    @classmethod
    def load(cls, dictionary: str | Path, weights: str | Path | None = None) -> Self:
        """From the files of `save` or `mmtcheck dictionary`, and of `mmtcheck tune-aligner`."""
        return cls(Dictionary.load(Path(dictionary)), Parameters.load(Path(weights)) if weights else Parameters())

    def save(self, dictionary: str | Path) -> None:
        self._dictionary.save(Path(dictionary))

    def align(self, source: str, target: str, first: int, last: int, method: str = "spa") -> Fragment:
        """The target words that translate the source words `first` to `last`, counted from 0."""
        sides = [split_words(sentence, "The sentence", 1, MAX_ALIGNED_WORDS) for sentence in (source, target)]
        if method not in METHODS:
            raise InputError(f"There is no method '{method}'. {suggest(method, METHODS)}")
        if not 0 <= first <= last < len(sides[0]):
            raise InputError(f"Words {first} to {last} are no fragment of a sentence of {len(sides[0])} words.")
        if not sides[1]:
            return Fragment([], "")
        source_words, target_words = ([word.lower() for word in side] for side in sides)
        pair = Pair(self._dictionary, source_words, target_words)
        positions = np.flatnonzero(METHODS[method](pair, np.array([[first, last]]), self._parameters)[0]).tolist()
        return Fragment(positions, " ".join(sides[1][position] for position in positions))
