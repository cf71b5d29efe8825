"""Intervals that account for both the test photos and the training seeds."""

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache

import numpy as np
import scipy

from mmtcheck.evaluation.metrics.interface import Formula
from mmtcheck.evaluation.neighbours import Neighbours
from mmtcheck.evaluation.results import Estimate

# Five photos that all agree are still a coin's luck one time in 16.
MIN_PHOTOS = 6
CELLS_AT_ONCE, CELLS_KEPT = 4_000_000, 128_000_000
ONE_SIDED_Z = 1.645


class Bootstrap:
    """Resamples whole photos, as the captions of one photo succeed and fail together.

    Every system gets the same resamples, so a difference between two is paired.
    """

    def __init__(
        self,
        photos: Sequence[str],
        resamples: int,
        partners: Mapping[int, int] | None = None,
        neighbours: Neighbours | None = None,
    ) -> None:
        """`partners` are lines that stand and fall together too, so their two photos are resampled as one."""
        names, self.photo_of = np.unique(photos, return_inverse=True)
        joined = self.photo_of[np.array(list((partners or {}).items()), int).reshape(-1, 2).T]
        self.photos, unit = scipy.sparse.csgraph.connected_components(
            scipy.sparse.csr_array((np.ones(joined.shape[1]), tuple(joined)), (len(names),) * 2)
        )
        self._adder = scipy.sparse.csr_array((np.ones(len(photos)), (unit[self.photo_of], np.arange(len(photos)))))
        self._resamples = resamples
        _, first_lines = np.unique(unit[self.photo_of], return_index=True)
        self.in_order = np.argsort(first_lines)
        self.neighbours = neighbours or Neighbours()

    def by_photo(self, counts: Sequence[np.ndarray]) -> np.ndarray:
        """[photo, output, count], from each output's [sentence, count]."""
        sums = np.empty((self.photos, len(counts), counts[0].shape[1]))
        for output, rows in enumerate(counts):
            sums[:, output] = self._adder @ rows
        return sums

    def scores(self, by_photo: np.ndarray, formula: Formula) -> np.ndarray:
        """[output, resample]."""
        flat, shape = by_photo.reshape(self.photos, -1), (-1, *by_photo.shape[1:])
        weights = _kept_weights if self._resamples * self.photos <= CELLS_KEPT else _weights
        parts = weights(self.photos, self._resamples)
        return np.concatenate([formula((part.astype(float) @ flat).reshape(shape)) for part in parts]).T


def _weights(photos: int, resamples: int) -> Iterator[np.ndarray]:
    """How often each photo is drawn, a few resamples at a time. The first is the test set itself."""
    yield np.ones((1, photos), np.uint8)
    rng, step = np.random.default_rng(0), min(max(1, CELLS_AT_ONCE // photos), 1000)
    for start in range(0, resamples, step):
        drawn = rng.integers(photos, size=(min(step, resamples - start), photos))
        yield np.array([np.bincount(row, minlength=photos) for row in drawn], np.uint8)


@lru_cache(maxsize=1)
def _kept_weights(photos: int, resamples: int) -> list[np.ndarray]:
    return list(_weights(photos, resamples))


def widened(half_width: float | np.ndarray, jump: float | np.ndarray) -> np.ndarray:
    """Where few photos differ, an interval is too narrow. So the variance is taken as it would be at the bound, which
    would need further jumps, as in Wilson's interval."""
    extra = ONE_SIDED_Z**2 * jump / 2
    return extra + np.hypot(extra, half_width)


def estimate(scores: np.ndarray, photos: int, minus: np.ndarray | None = None, inflation: float = 1.0) -> Estimate:
    """The mean of [seed, resample] scores, less that of another system's, whose seeds are independent.

    The variance is the bootstrap's, times `inflation`, plus that of a mean over seeds. Few seeds give a poor
    estimate of the latter, which Welch's degrees of freedom turn into a wider t-interval.
    """
    groups = [scores] if minus is None else [scores, minus]
    means = scores.mean(axis=0) - (0 if minus is None else minus.mean(axis=0))
    value = float(means[0])
    sd = float(scores[:, 0].std(ddof=1)) if len(scores) > 1 else None
    if photos < MIN_PHOTOS:
        return Estimate(value=value, sd=sd, low=None, high=None, p=1.0 if value == 0 else None)
    parts = [(inflation * np.nanvar(means[1:], ddof=1) * photos / (photos - 1), photos - 1)]
    parts += [(group[:, 0].var(ddof=1) / len(group), len(group) - 1) for group in groups if len(group) > 1]
    variance = sum(part for part, _ in parts)
    if variance < 1e-18:
        half_width, p = 0.0, float(abs(value) < 1e-9)
    else:
        freedom = variance**2 / sum(part**2 / degrees for part, degrees in parts)
        half_width = float(scipy.special.stdtrit(freedom, 0.975) * variance**0.5)
        p = float(2 * scipy.special.stdtr(freedom, -abs(value) / variance**0.5))
    # No test on so many photos can be surer than the sign test when all of them agree.
    return Estimate(
        value=value, sd=sd, low=value - half_width, high=value + half_width, p=max(p, 2.0 ** (1 - min(photos, 1000)))
    )
