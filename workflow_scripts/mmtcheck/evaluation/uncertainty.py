"""Intervals and paired tests that account for both the test photos and the training seeds."""

from collections.abc import Sequence

import numpy as np
from scipy.special import stdtr, stdtrit

from mmtcheck.evaluation.metrics.interface import Formula
from mmtcheck.evaluation.results import Estimate

# Five photos that all agree are still a coin's luck one time in 16.
MIN_PHOTOS = 6


class Bootstrap:
    """Resamples whole photos, as the captions of one photo succeed and fail together.

    Every system gets the same resamples, so a difference between two is paired.
    """

    def __init__(self, photos: Sequence[str], resamples: int) -> None:
        names, self._photo_of = np.unique(photos, return_inverse=True)
        rng, self.photos = np.random.default_rng(0), len(names)
        # Row 0 is the test set itself.
        self._weights = np.ones((1 + resamples, self.photos))
        for weights in self._weights[1:]:
            weights[:] = np.bincount(rng.integers(self.photos, size=self.photos), minlength=self.photos)

    def scores(self, counts: Sequence[np.ndarray], formula: Formula) -> np.ndarray:
        """The score on the test set and on each resample, averaged over outputs such as the wrong draws."""
        by_photo = np.zeros((self.photos, len(counts), counts[0].shape[1]))
        np.add.at(by_photo, self._photo_of, np.stack(counts, axis=1))
        sums = (self._weights @ by_photo.reshape(self.photos, -1)).reshape(-1, *by_photo.shape[1:])
        scores = formula(sums)
        # Taken from the first, so that equal outputs give exactly equal means.
        return scores[:, 0] + (scores - scores[:, :1]).mean(axis=1)


def estimate(scores: np.ndarray, photos: int, minus: np.ndarray | None = None) -> Estimate:
    """The mean of [seed, resample] scores, less that of another system's, whose seeds are independent.

    The variance is the bootstrap's plus that of a mean over seeds. Few seeds give a poor estimate of the
    latter, which Welch's degrees of freedom turn into a wider t-interval.
    """
    groups = [scores] if minus is None else [scores, minus]
    means = scores.mean(axis=0) - (0 if minus is None else minus.mean(axis=0))
    value = float(means[0])
    sd = float(scores[:, 0].std(ddof=1)) if len(scores) > 1 else None
    if photos < MIN_PHOTOS:
        return Estimate(value=value, sd=sd, low=None, high=None, p=1.0 if value == 0 else None)
    parts = [(np.nanvar(means[1:], ddof=1) * photos / (photos - 1), photos - 1)]
    parts += [(group[:, 0].var(ddof=1) / len(group), len(group) - 1) for group in groups if len(group) > 1]
    variance = sum(part for part, _ in parts)
    if variance < 1e-18:
        half_width, p = 0.0, float(abs(value) < 1e-9)
    else:
        freedom = variance**2 / sum(part**2 / degrees for part, degrees in parts)
        half_width = float(stdtrit(freedom, 0.975) * variance**0.5)
        p = float(2 * stdtr(freedom, -abs(value) / variance**0.5))
    # No test on so many photos can be surer than the sign test when all of them agree.
    return Estimate(value=value, sd=sd, low=value - half_width, high=value + half_width, p=max(p, 2.0 ** (1 - photos)))
