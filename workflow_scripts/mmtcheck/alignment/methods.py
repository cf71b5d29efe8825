"""Every aligner, as a function from source fragments to a mask [fragment, target word]."""

import zlib
from collections.abc import Callable

import numpy as np

from mmtcheck.alignment.accuracy import accuracy
from mmtcheck.alignment.heuristic import heuristic_spans
from mmtcheck.alignment.pair import Pair, covered, within
from mmtcheck.alignment.parameters import Parameters
from mmtcheck.alignment.spa import Weights, best_spans
from mmtcheck.alignment.spa_links import span_votes

Method = Callable[[Pair, np.ndarray, Parameters], np.ndarray]


def _restrictions(given: Parameters) -> Weights:
    return Weights(given.untranslated, given.anchor, given.length, given.distance)


def _best(pair: Pair, fragments: np.ndarray, weights: Weights) -> tuple[np.ndarray, np.ndarray]:
    spans, scores = best_spans(pair.evidence, fragments, weights, 1)
    return covered(spans[:, 0], len(pair.target)), scores[:, 0]


def spa(pair: Pair, fragments: np.ndarray, given: Parameters) -> np.ndarray:
    return _best(pair, fragments, _restrictions(given))[0]


def spa_basic(pair: Pair, fragments: np.ndarray, _: Parameters) -> np.ndarray:
    return _best(pair, fragments, Weights())[0]


def spa_uni(pair: Pair, fragments: np.ndarray, _: Parameters) -> np.ndarray:
    return _best(pair, fragments, Weights(backward=0.0))[0]


def spa_links(pair: Pair, fragments: np.ndarray, given: Parameters) -> np.ndarray:
    inside = within(fragments, pair.link_chances)
    outside = pair.link_chances.sum(axis=0) - inside
    bonus = given.link_weight * (inside - outside)
    votes = span_votes(pair.evidence, fragments, _restrictions(given), given.spa_weight, bonus)
    return given.span_share * votes + (1 - given.span_share) * np.minimum(inside, 1) > given.word_threshold


def word(pair: Pair, fragments: np.ndarray, given: Parameters) -> np.ndarray:
    return within(fragments, pair.word_links(given.link_threshold)) > 0


def word_span(pair: Pair, fragments: np.ndarray, given: Parameters) -> np.ndarray:
    """The linked words, with the gaps between them filled."""
    linked = word(pair, fragments, given)
    return np.logical_or.accumulate(linked, axis=1) & np.logical_or.accumulate(linked[:, ::-1], axis=1)[:, ::-1]


def comb(pair: Pair, fragments: np.ndarray, given: Parameters) -> np.ndarray:
    answers, scores = _best(pair, fragments, _restrictions(given))
    return np.where(scores[:, None] > given.comb_threshold, answers, word(pair, fragments, given))


def heuristic(pair: Pair, fragments: np.ndarray, given: Parameters) -> np.ndarray:
    corresponds = np.sqrt(pair.forward * pair.backward) > given.correspondence
    return covered(heuristic_spans(corresponds, fragments), len(pair.target))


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


def spa_top10(pair: Pair, fragments: np.ndarray, given: Parameters, gold: np.ndarray) -> np.ndarray:
    """Of SPA's best ten, the one nearest to the gold."""
    spans, scores = best_spans(pair.evidence, fragments, _restrictions(given), 10)
    answers = covered(spans, len(pair.target))
    f1 = np.where(np.isfinite(scores), accuracy(answers, gold[:, None])[..., -1], -1)
    return answers[np.arange(len(fragments)), f1.argmax(axis=1)]


def oracle(pair: Pair, fragments: np.ndarray, _: Parameters, gold: np.ndarray) -> np.ndarray:
    """The contiguous span nearest to the gold."""
    first, last = np.triu_indices(len(pair.target))
    before = np.pad(gold.cumsum(axis=1, dtype=np.int16), ((0, 0), (1, 0)))
    best = [np.argmax((row[last + 1] - row[first]) / (last - first + 1 + row[-1])) for row in before]
    return covered(np.stack([first[best], last[best]], axis=1), len(pair.target))


METHODS: dict[str, Method] = {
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
# Upper bounds, which look at the answer.
BOUNDS = {"spa-top10": spa_top10, "oracle": oracle}
USE_WORD_ALIGNER = ("word", "word-span", "comb")
