"""95% intervals, from resampling the lines that succeed and fail together, and from the spread over seeds."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache

import numpy as np
import scipy
from numpy.typing import ArrayLike

from mmtcheck.storage.records import Record

CELLS_AT_ONCE, CELLS_KEPT = 4_000_000, 128_000_000
NO_VARIANCE = 1e-20

# From sums of sentence statistics, [..., statistic], to scores.
Formula = Callable[[np.ndarray], np.ndarray]
# Five clusters that all agree still do so by chance one time in 16.
MIN_CLUSTERS = 6
ONE_SIDED_Z = 1.645


class Clusters:
    """A cluster is the lines with one label. `links` joins the clusters of two lines into one.

    Where the labels may miss a dependence, up to `block` neighbouring clusters are assumed to share one, starting
    anywhere. Every system gets the same resamples, so a difference between two is paired.
    """

    def __init__(
        self, labels: ArrayLike, resamples: int, links: Mapping[int, int] | None = None, block: int = 1
    ) -> None:
        names, self.label_of = np.unique(labels, return_inverse=True)
        self.count, cluster_of_label = len(names), np.arange(len(names))
        if links:
            linked = self.label_of[np.array(list(links.items())).T]
            self.count, cluster_of_label = scipy.sparse.csgraph.connected_components(
                scipy.sparse.csr_array((np.ones(len(links)), tuple(linked)), (len(names),) * 2)
            )
        self._cluster_of = cluster_of = cluster_of_label[self.label_of]
        self._members = scipy.sparse.csr_array((np.ones(len(cluster_of)), (cluster_of, np.arange(len(cluster_of)))))
        self._resamples = resamples
        _, first_lines = np.unique(cluster_of, return_index=True)
        self.in_line_order = np.argsort(first_lines)
        self.block = block

    def among(self, lines: np.ndarray) -> "Clusters":
        """Those of some of the lines."""
        return Clusters(self._cluster_of[lines], self._resamples, block=self.block)

    def sums(self, outputs: Sequence[np.ndarray]) -> np.ndarray:
        """[cluster, output, statistic], from each output's [line, statistic]."""
        sums = np.empty((self.count, len(outputs), outputs[0].shape[1]))
        for output, rows in enumerate(outputs):
            sums[:, output] = self._members @ rows
        return sums

    def bootstrap(self, sums: np.ndarray, formula: Formula) -> np.ndarray:
        """Scores by [output, resample]. The first resample is the test set itself."""
        flat, shape = sums.reshape(self.count, -1), (-1, *sums.shape[1:])
        parts = self._kept_weights or _weights(self.count, self._resamples)
        return np.concatenate([formula((part.astype(float) @ flat).reshape(shape)) for part in parts]).T

    @cached_property
    def _kept_weights(self) -> list[np.ndarray]:
        return _all_weights(self.count, self._resamples) if self._resamples * self.count <= CELLS_KEPT else []

    def blocks(self, rows: np.ndarray) -> np.ndarray:
        """Sums of `block` neighbouring rows. Dependent neighbours then lie in one block, or in two that touch."""
        return np.add.reduceat(rows, np.arange(0, len(rows), self.block))

    def inflation_of_blocks(self, rows: np.ndarray) -> float:
        """How many times more the blocks' sum varies, under no effect, because dependent rows span two blocks."""
        blocks = self.blocks(rows)
        if (variance := float(blocks @ blocks)) < NO_VARIANCE:
            return 1.0
        at_worst = self.block * float(rows @ rows)
        return min(_inflation(blocks, variance, min(self.block, 2)), at_worst / variance)

    def inflation_of_rows(self, rows: np.ndarray) -> float:
        """How many times more their sum varies about its mean than if they were independent."""
        return _inflation(rows, float(len(rows) * rows.var()), self.block)


def _weights(clusters: int, resamples: int) -> Iterator[np.ndarray]:
    """How often each cluster is drawn, a few resamples at a time."""
    yield np.ones((1, clusters), np.uint8)
    rng, step = np.random.default_rng(0), min(max(1, CELLS_AT_ONCE // clusters), 1000)
    for start in range(0, resamples, step):
        drawn = rng.integers(clusters, size=(min(step, resamples - start), clusters))
        yield np.array([np.bincount(row, minlength=clusters) for row in drawn], np.uint8)


@lru_cache(maxsize=4)
def _all_weights(clusters: int, resamples: int) -> list[np.ndarray]:
    return list(_weights(clusters, resamples))


def _inflation(values: np.ndarray, variance: float, reach: int) -> float:
    if variance < NO_VARIANCE:
        return 1.0
    centred = values - values.mean()
    covariance = sum(centred[:-lag] @ centred[lag:] for lag in range(1, min(reach, len(values))))
    return float(np.clip(1 + 2 * covariance / variance, 1, reach))


class Estimate(Record):
    """A mean over seeds, their standard deviation, the 95% interval, and the p-value against 0."""

    value: float
    sd: float | None
    low: float | None
    high: float | None
    p: float | None

    def with_p(self, p: float | None) -> "Estimate":
        return self.model_copy(update={"p": p})

    def negated(self) -> "Estimate":
        """A difference, the other way round."""
        bounds = {} if self.low is None or self.high is None else {"low": -self.high, "high": -self.low}
        return self.model_copy(update={"value": -self.value, **bounds})


def estimate(scores: np.ndarray, clusters: int, minus: np.ndarray | None = None, inflation: float = 1.0) -> Estimate:
    """The mean of [seed, resample] scores, less that of another system's, whose seeds are independent.

    The variance is the bootstrap's, times `inflation`, plus that of a mean over seeds. Few seeds give a poor
    estimate of the latter, which Welch's degrees of freedom turn into a wider t-interval.
    """
    groups = [scores] if minus is None else [scores, minus]
    means = scores.mean(axis=0) - (0 if minus is None else minus.mean(axis=0))
    value = float(means[0])
    sd = float(scores[:, 0].std(ddof=1)) if len(scores) > 1 else None
    if clusters < MIN_CLUSTERS:
        return Estimate(value=value, sd=sd, low=None, high=None, p=1.0 if value == 0 else None)
    parts = [(inflation * np.nanvar(means[1:], ddof=1) * clusters / (clusters - 1), clusters - 1)]
    parts += [(group[:, 0].var(ddof=1) / len(group), len(group) - 1) for group in groups if len(group) > 1]
    variance = sum(part for part, _ in parts)
    if variance < 1e-18:
        half_width, p = 0.0, float(abs(value) < 1e-9)
    else:
        freedom = variance**2 / sum(part**2 / degrees for part, degrees in parts)
        half_width = float(scipy.special.stdtrit(freedom, 0.975) * variance**0.5)
        p = float(2 * scipy.special.stdtr(freedom, -abs(value) / variance**0.5))
    # No test can be surer than the sign test is when all clusters agree.
    p = max(p, 2.0 ** (1 - min(clusters, 1000)))
    return Estimate(value=value, sd=sd, low=value - half_width, high=value + half_width, p=p)


def widened(half_width: float | np.ndarray, step: float | np.ndarray, room: float = 0) -> np.ndarray:
    """A bootstrap interval is too narrow where few clusters differ, each moving the score by one `step`.

    As in Wilson's interval, the variance is taken at the bound, which more clusters would have to differ to reach.
    Within `room` of the estimate, no more would have to.
    """
    extra = ONE_SIDED_Z**2 * step / 2
    return np.where(half_width < room, half_width, extra + np.sqrt(np.abs(extra**2 + half_width**2 - 2 * extra * room)))


def with_wider_interval(found: Estimate, step: float, quiet: float = 0) -> Estimate:
    """`quiet` is the value that it would have if no cluster differed."""
    if found.high is None:
        return found
    half_width, distance = found.high - found.value, found.value - quiet
    below, above = (float(widened(half_width, step, max(0, 2 * sign * distance))) for sign in (1, -1))
    return found.model_copy(update={"low": found.value - below, "high": found.value + above})
