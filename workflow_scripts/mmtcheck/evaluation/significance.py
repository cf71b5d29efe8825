"""Is the right photo any better than a wrong one? If not, a photo's outputs can be exchanged."""

from collections.abc import Sequence

import numpy as np

from mmtcheck.evaluation.metrics.interface import Formula
from mmtcheck.evaluation.uncertainty import CELLS_AT_ONCE

LEVEL = 0.05
# So many permutations at least as large fix p to within a tenth, and more would only cost time.
ENOUGH_AS_LARGE = 100
CELLS_IN_CACHE = 30_000


def influences(by_photo: np.ndarray, formula: Formula) -> np.ndarray:
    """[photo, output]: what the score gains if that photo has that output, while all others have their mean.

    For an accuracy the gains add up exactly, and for BLEU very nearly.
    """
    total = by_photo.sum(axis=(0, 1)) / by_photo.shape[1]
    differs = (by_photo != by_photo[:, :1]).any(axis=(1, 2))
    differing = by_photo[differs]
    others = total - differing.mean(axis=1)
    scores = np.stack([formula(others + differing[:, output]) for output in range(by_photo.shape[1])], axis=1)
    gains = np.zeros(by_photo.shape[:2])
    gains[differs] = np.nan_to_num(scores - scores.mean(axis=1, keepdims=True))
    gains[np.ptp(gains, axis=1) <= 1e-12] = 0
    return gains


def without_repeats(by_photo: np.ndarray) -> np.ndarray:
    """One wrong draw that is given twice is no second witness against the right photo."""
    outputs = [hash(by_photo[:, output].tobytes()) for output in range(by_photo.shape[1])]
    kept = [n for n, output in enumerate(outputs) if output == outputs[0] or output not in outputs[:n]]
    return by_photo if len(kept) == len(outputs) else by_photo[:, kept]


def permutation_p(gains: np.ndarray, permutations: int, inflation: float = 1.0) -> float:
    """How often outputs picked at random for each photo do as well as the first ones. Identical outputs give 1.

    They must fall short both in the plain sum and in the studentised one. That keeps the test honest where the
    right photo's outputs vary more than the others', as when wrong photos were drawn for each sentence. With an
    `inflation`, the first outputs' sum is taken to vary so many times more than a sum of independent rows.
    """
    gains = gains[gains.any(axis=1)]
    if not len(gains):
        return 1.0

    def statistics(picked: np.ndarray) -> np.ndarray:
        sums = picked.sum(axis=-1)
        return np.stack([sums, sums / np.sqrt(np.einsum("...p,...p->...", picked, picked) + 1e-300)], axis=-1)

    gains = gains / np.abs(gains).max()
    observed = statistics(gains[:, 0]) / inflation**0.5 - 1e-9
    rng = np.random.default_rng(0)
    starts = np.arange(len(gains)) * gains.shape[1]
    as_large = np.zeros(2, int)
    done = 0
    while done < permutations and as_large.max() < ENOUGH_AS_LARGE:
        count = min(max(1, CELLS_AT_ONCE // len(gains)), 500, permutations - done)
        picks = rng.integers(gains.shape[1], size=(count, len(gains)), dtype=np.uint16)
        for part in np.array_split(picks, min(count, 1 + picks.size // CELLS_IN_CACHE)):
            as_large += (statistics(gains.take(starts + part)) >= observed).sum(axis=0)
        done += count
    return float((1 + as_large.max()) / (1 + done))


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's correction for making all these comparisons at once."""
    corrected, highest = [0.0] * len(p_values), 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        highest = corrected[index] = min(1.0, max(highest, (len(p_values) - rank) * p_values[index]))
    return corrected
