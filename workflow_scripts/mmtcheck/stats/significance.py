"""The permutation test of one output against others, a test by betting, and corrections for making many tests."""

from collections.abc import Mapping, Sequence
from typing import TypeVar

import numpy as np

from mmtcheck.stats.bootstrap import CELLS_AT_ONCE, Formula

LEVEL = 0.05
# So many permutations at least as large fix p to within a tenth, and more would only cost time.
ENOUGH_AS_LARGE = 100
CELLS_IN_CACHE = 30_000
# For each share that is staked, the part of the start that plays so.
STAKES = {0.95: 0.5, 0.6: 0.25, 0.3: 0.15, 0.1: 0.1}
LARGEST_LOG = 600

Key = TypeVar("Key")


def influences(sums: np.ndarray, formula: Formula) -> np.ndarray:
    """[cluster, output]: what the score gains if that cluster has that output, while all others have their mean.

    For an accuracy the influences add up exactly, and for BLEU very nearly.
    """
    total = sums.sum(axis=(0, 1)) / sums.shape[1]
    differs = (sums != sums[:, :1]).any(axis=(1, 2))
    differing = sums[differs]
    others = total - differing.mean(axis=1)
    scores = np.stack([formula(others + differing[:, output]) for output in range(sums.shape[1])], axis=1)
    influences = np.zeros(sums.shape[:2])
    influences[differs] = np.nan_to_num(scores - scores.mean(axis=1, keepdims=True))
    influences[np.ptp(influences, axis=1) <= 1e-12] = 0
    return influences


def without_repeats(sums: np.ndarray) -> np.ndarray:
    """An output that is given twice must not count twice against the first one."""
    outputs = [hash(sums[:, output].tobytes()) for output in range(sums.shape[1])]
    kept = [n for n, output in enumerate(outputs) if output == outputs[0] or output not in outputs[:n]]
    return sums if len(kept) == len(outputs) else sums[:, kept]


def permutation_p(influences: np.ndarray, permutations: int, inflation: float = 1.0) -> float:
    """How often outputs picked at random for each cluster do as well as the first ones. Identical outputs give 1.

    They must fall short both in the plain sum and in the studentised one. That keeps the test valid where the first
    outputs vary more than the others, as when wrong photos were drawn for each sentence. With an `inflation`, the
    first outputs' sum is taken to vary so many times more than a sum of independent rows.
    """
    influences = influences[influences.any(axis=1)]
    if not len(influences):
        return 1.0

    def statistics(picked: np.ndarray) -> np.ndarray:
        sums = picked.sum(axis=-1)
        return np.stack([sums, sums / np.sqrt(np.einsum("...p,...p->...", picked, picked) + 1e-300)], axis=-1)

    influences = influences / np.abs(influences).max()
    observed = statistics(influences[:, 0]) / inflation**0.5 - 1e-9
    rng = np.random.default_rng(0)
    starts = np.arange(len(influences)) * influences.shape[1]
    as_large = np.zeros(2, int)
    done = 0
    while done < permutations and as_large.max() < ENOUGH_AS_LARGE:
        count = min(max(1, CELLS_AT_ONCE // len(influences)), 500, permutations - done)
        picks = rng.integers(influences.shape[1], size=(count, len(influences)), dtype=np.uint16)
        for part in np.array_split(picks, min(count, 1 + picks.size // CELLS_IN_CACHE)):
            as_large += (statistics(influences.take(starts + part)) >= observed).sum(axis=0)
        done += count
    return float((1 + as_large.max()) / (1 + done))


def wealth(differences: np.ndarray) -> np.ndarray:
    """At the start, and after each bet that the difference is above 0 (Waudby-Smith and Ramdas 2024).

    A gambler starts with 1 and stakes a share of it on each difference, which lies in [-1, 1]. If the differences
    favour nobody, the chance of ever owning W is at most 1 in W, however often one looks. The start is split among
    several shares, since bold play wins fastest on a clear effect and loses all on a noisy one.
    """
    growth = np.log1p(np.outer(np.append(0, differences), list(STAKES))).cumsum(axis=0)
    return np.exp(np.minimum(growth, LARGEST_LOG)) @ list(STAKES.values())


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's correction for making all these comparisons at once."""
    corrected, highest = [0.0] * len(p_values), 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        highest = corrected[index] = min(1.0, max(highest, (len(p_values) - rank) * p_values[index]))
    return corrected


def holm_by_key(p_values: Mapping[Key, float]) -> dict[Key, float]:
    return dict(zip(p_values, holm(list(p_values.values())), strict=True))


def discoveries(p_values: dict[str, float]) -> list[str]:
    """By Benjamini and Hochberg's rule, about one in twenty of these is chance."""
    ranked = sorted(p_values, key=p_values.__getitem__)
    passing = [rank for rank, name in enumerate(ranked, 1) if p_values[name] <= LEVEL * rank / len(ranked)]
    return ranked[: max(passing, default=0)]
