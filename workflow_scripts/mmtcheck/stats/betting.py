"""Tests that stay valid however often one looks (Waudby-Smith and Ramdas 2024).

A gambler starts with 1 and stakes a share of it on each difference, which lies in [-1, 1]. If the differences favour
nobody, the chance of ever owning 20 is at most 1 in 20. The start is split among several shares, since bold play wins
fastest on a clear effect and loses all on a noisy one.
"""

from collections.abc import Mapping

import numpy as np

from mmtcheck.stats.significance import LEVEL

ENOUGH_WEALTH = 1 / LEVEL
# For each share that is staked, the part of the start that plays so.
ON_AN_EFFECT = {0.95: 0.5, 0.6: 0.25, 0.3: 0.15, 0.1: 0.1}
ON_NO_EFFECT = {0.99: 0.75, 0.7: 0.1, 0.4: 0.1, 0.15: 0.05}
LARGEST_LOG = 600


def wealth(differences: np.ndarray, stakes: Mapping[float, float]) -> np.ndarray:
    """At the start, and after each bet that the difference is above 0."""
    growth = np.log1p(np.outer(np.append(0, differences), list(stakes))).cumsum(axis=0)
    return np.exp(np.minimum(growth, LARGEST_LOG)) @ list(stakes.values())


def is_below(differences: np.ndarray, bound: float) -> bool:
    """Whether their true mean has been shown to lie under a bound, which is not negative."""
    return bool(wealth(bound - differences, ON_NO_EFFECT).max() >= ENOUGH_WEALTH)


def upper_bound(differences: np.ndarray) -> float:
    """The lowest bound from 0 to 1 that their mean has been shown to lie under."""
    low, high = 0.0, 1.0
    for _ in range(20):
        middle = (low + high) / 2
        if is_below(differences, middle):
            high = middle
        else:
            low = middle
    return high
