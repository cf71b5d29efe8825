"""Aligners against gold links: their accuracy, and the parameters that raise it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mmtcheck.alignment.accuracy import means, tally
from mmtcheck.alignment.climbing import climb
from mmtcheck.alignment.methods import BOUNDS, METHODS
from mmtcheck.alignment.pair import Pair, within
from mmtcheck.alignment.parameters import Parameters
from mmtcheck.errors import InputError
from mmtcheck.runtime.progress import log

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


@dataclass(frozen=True)
class Case:
    """A pair's fragments, with each gold file's answers as [fragment, target word]."""

    line: int
    pair: Pair
    fragments: np.ndarray
    golds: list[np.ndarray]

    def answers(self, method: str, parameters: Parameters) -> list[np.ndarray]:
        """One for each gold."""
        if method in BOUNDS:
            return [BOUNDS[method](self.pair, self.fragments, parameters, gold) for gold in self.golds]
        return [METHODS[method](self.pair, self.fragments, parameters)] * len(self.golds)


def cases_of(pairs: Sequence[Pair], golds: Sequence[Sequence[np.ndarray]]) -> list[Case]:
    """The pairs that can be judged. `golds` has each gold file's links for each pair."""
    cases = []
    for line, (pair, *links) in enumerate(zip(pairs, *golds, strict=True), 1):
        fragments = pair.fragments()
        cases.append(Case(line, pair, fragments, [within(fragments, matrix) > 0 for matrix in links]))
    if not (cases := [case for case in cases if np.any(case.golds)]):
        raise InputError("No source fragment of 3 to 8 words has a gold link, so there is nothing to measure.")
    return cases


def judge(cases: Sequence[Case], method: str, parameters: Parameters) -> np.ndarray:
    """Each sentence's tally, over all its golds."""
    return np.array([sum(map(tally, case.answers(method, parameters), case.golds)) for case in cases])


def tune(cases: Sequence[Case]) -> Parameters:
    best = Parameters()
    for method in CHOICES:
        best = _tune_method(cases, method, best)
        log.info(f"{method}: development F1 {means(judge(cases, method, best))['f1']:.3f}")
    return best


def _tune_method(cases: Sequence[Case], method: str, start: Parameters) -> Parameters:
    def f1(values: dict[str, float]) -> float:
        return means(judge(cases, method, start.but(**values)))["f1"]

    return start.but(**climb(f1, start.model_dump(include=set(CHOICES[method])), CHOICES[method]))
