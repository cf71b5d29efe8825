"""Aligners against gold links: precision, recall and F1 over target positions, upper bounds, and tuning for F1.

Answers and gold are masks over the last axis.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from mmtcheck.alignment.methods import METHODS, Parameters
from mmtcheck.alignment.pair import Pair, covered, within
from mmtcheck.alignment.spa import best_spans
from mmtcheck.errors import InputError
from mmtcheck.runtime.progress import log

MEASURES = ("precision", "recall", "f1")
# In this order, as a later method builds on an earlier one's parameters.
CHOICES: dict[str, dict[str, Sequence[float]]] = {
    "spa": {
        "length": (0, 0.25, 0.5, 1, 2, 4),
        "distance": (0, 1, 2, 4, 8, 16),
        "anchor": (0, 0.5, 1, 2, 4, 8),
        "untranslated": (0, 0.05, 0.1, 0.2, 0.5, 1),
    },
    "word": {"link_threshold": (0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5)},
    "comb": {"comb_threshold": (-20, -8, -6, -4, -2, 0, 2, 4, 20)},
    "heuristic": {"correspondence": (0.01, 0.02, 0.05, 0.1, 0.2)},
    "spa-links": {
        "word_threshold": (0.05, 0.1, 0.2, 0.3, 0.4, 0.5),
        "span_share": (0.1, 0.2, 0.35, 0.5, 1),
        "link_weight": (0.25, 0.5, 1, 2, 4),
        "spa_weight": (0.25, 0.5, 1, 2),
    },
}
MAX_SWEEPS = 3


def accuracy(answers: np.ndarray, gold: np.ndarray) -> np.ndarray:
    """The measures, along a new last axis. An empty answer scores 0."""
    right, given, wanted = (answers & gold).sum(-1), answers.sum(-1), gold.sum(-1)
    return np.stack(
        [right / np.maximum(given, 1), right / np.maximum(wanted, 1), 2 * right / np.maximum(given + wanted, 1)], -1
    )


def tally(answers: np.ndarray, gold: np.ndarray) -> np.ndarray:
    """Of one sentence: the sum of each measure over the fragments that have a gold link, then their number."""
    judged = gold.any(-1)
    return np.append(accuracy(answers, gold)[judged].sum(0), judged.sum())


def means(tallies: Sequence[np.ndarray] | np.ndarray) -> dict[str, float]:
    *sums, fragments = np.sum(tallies, axis=0).tolist()
    return {name: total / fragments for name, total in zip(MEASURES, sums, strict=True)}


def spa_top10(pair: Pair, fragments: np.ndarray, given: Parameters, gold: np.ndarray) -> np.ndarray:
    """Of SPA's best ten, the one nearest to the gold."""
    spans, scores = best_spans(pair.evidence, fragments, given.restrictions, 10)
    answers = covered(spans, len(pair.target))
    f1 = np.where(np.isfinite(scores), accuracy(answers, gold[:, None])[..., -1], -1)
    return answers[np.arange(len(fragments)), f1.argmax(axis=1)]


def oracle(pair: Pair, fragments: np.ndarray, _: Parameters, gold: np.ndarray) -> np.ndarray:
    """The contiguous span nearest to the gold."""
    first, last = np.triu_indices(len(pair.target))
    before = np.pad(gold.cumsum(axis=1, dtype=np.int16), ((0, 0), (1, 0)))
    best = [np.argmax((row[last + 1] - row[first]) / (last - first + 1 + row[-1])) for row in before]
    return covered(np.stack([first[best], last[best]], axis=1), len(pair.target))


# These look at the gold, so they are upper bounds and not aligners.
BOUNDS = {"spa-top10": spa_top10, "oracle": oracle}


@dataclass(frozen=True)
class GoldPair:
    """A pair's fragments, with each gold file's answers as [fragment, target word]."""

    line: int
    pair: Pair
    fragments: np.ndarray
    golds: list[np.ndarray]

    def answers(self, method: str, parameters: Parameters) -> list[np.ndarray]:
        """The method's answers, once for each gold file, as those of an upper bound depend on it."""
        if method in BOUNDS:
            return [BOUNDS[method](self.pair, self.fragments, parameters, gold) for gold in self.golds]
        return [METHODS[method](self.pair, self.fragments, parameters)] * len(self.golds)


def with_gold(pairs: Sequence[Pair], golds: Sequence[Sequence[np.ndarray]]) -> list[GoldPair]:
    """The pairs in which some fragment has a gold link. `golds` has each gold file's links for each pair."""
    gold_pairs = []
    for line, (pair, *links) in enumerate(zip(pairs, *golds, strict=True), 1):
        fragments = pair.fragments()
        gold_pairs.append(GoldPair(line, pair, fragments, [within(fragments, matrix) > 0 for matrix in links]))
    if not (gold_pairs := [gold_pair for gold_pair in gold_pairs if np.any(gold_pair.golds)]):
        raise InputError("No source fragment of 3 to 8 words has a gold link, so there is nothing to measure.")
    return gold_pairs


def score_method(gold_pairs: Sequence[GoldPair], method: str, parameters: Parameters) -> np.ndarray:
    """Each sentence's tally, over all its golds."""
    return np.array([sum(map(tally, pair.answers(method, parameters), pair.golds)) for pair in gold_pairs])


def tune(gold_pairs: Sequence[GoldPair]) -> Parameters:
    best = Parameters()
    for method in CHOICES:
        best = _tune_method(gold_pairs, method, best)
        log.info(f"{method}: development F1 {means(score_method(gold_pairs, method, best))['f1']:.3f}")
    return best


def _tune_method(gold_pairs: Sequence[GoldPair], method: str, start: Parameters) -> Parameters:
    def f1(values: dict[str, float]) -> float:
        return means(score_method(gold_pairs, method, start.but(**values)))["f1"]

    return start.but(**coordinate_ascent(f1, start.model_dump(include=set(CHOICES[method])), CHOICES[method]))


def coordinate_ascent(
    score: Callable[[dict[str, float]], float], start: Mapping[str, float], choices: Mapping[str, Sequence[float]]
) -> dict[str, float]:
    """For a score without a gradient: each number in turn takes its best choice. On a tie it keeps its value."""

    @cache
    def score_once(values: tuple[float, ...]) -> float:
        return score(dict(zip(start, values, strict=True)))

    best = dict(start)
    for _ in range(MAX_SWEEPS):
        for name, values in choices.items():
            candidates = [best, *(best | {name: value} for value in values)]
            best = max(candidates, key=lambda candidate: score_once(tuple(candidate.values())))
    return best
