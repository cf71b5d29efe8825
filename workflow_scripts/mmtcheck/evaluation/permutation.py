"""Is the right photo any better than a wrong one? If not, a photo's outputs can be exchanged."""

import numpy as np

from mmtcheck.evaluation.metrics.interface import Formula
from mmtcheck.evaluation.uncertainty import CELLS_AT_ONCE

# So many permutations at least as large fix p to within a tenth, and more would only cost time.
ENOUGH_AS_LARGE = 100


def influences(by_photo: np.ndarray, formula: Formula) -> np.ndarray:
    """[photo, output]: what the score gains if that photo has that output, while all others have their mean.

    Only for the photos whose outputs differ. For an accuracy the gains add up exactly, and for BLEU very nearly.
    """
    total = by_photo.mean(axis=1).sum(axis=0)
    differing = by_photo[(by_photo != by_photo[:, :1]).any(axis=(1, 2))]
    others = total - differing.mean(axis=1)
    scores = np.stack([formula(others + differing[:, output]) for output in range(by_photo.shape[1])], axis=1)
    gains = np.nan_to_num(scores - scores.mean(axis=1, keepdims=True))
    return gains[np.ptp(gains, axis=1) > 1e-12]


def without_repeats(by_photo: np.ndarray) -> np.ndarray:
    """One wrong draw that is given twice is no second witness against the right photo."""
    outputs = [hash(by_photo[:, output].tobytes()) for output in range(by_photo.shape[1])]
    kept = [n for n, output in enumerate(outputs) if output == outputs[0] or output not in outputs[:n]]
    return by_photo if len(kept) == len(outputs) else by_photo[:, kept]


def permutation_p(gains: np.ndarray, permutations: int) -> float:
    """How often outputs picked at random for each photo do as well as the first ones. Identical outputs give 1.

    They must fall short both in the plain sum and in the studentised one. That keeps the test honest where the
    right photo's outputs vary more than the others', as when wrong photos were drawn for each sentence.
    """
    if not len(gains):
        return 1.0

    def statistics(picked: np.ndarray) -> np.ndarray:
        sums = picked.sum(axis=-1)
        return np.stack([sums, sums / np.sqrt(np.einsum("...p,...p->...", picked, picked) + 1e-300)], axis=-1)

    gains = gains / np.abs(gains).max()
    observed, rng = statistics(gains[:, 0]) - 1e-9, np.random.default_rng(0)
    starts, as_large, done = np.arange(len(gains)) * gains.shape[1], np.zeros(2, int), 0
    while done < permutations and as_large.max() < ENOUGH_AS_LARGE:
        count = min(max(1, CELLS_AT_ONCE // len(gains)), 500, permutations - done)
        picks = rng.integers(gains.shape[1], size=(count, len(gains)), dtype=np.uint16)
        as_large += (statistics(gains.take(starts + picks)) >= observed).sum(axis=0)
        done += count
    return float((1 + as_large.max()) / (1 + done))
