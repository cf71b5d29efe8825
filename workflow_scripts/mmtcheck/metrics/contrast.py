"""One metric's scores of one system: with the right photos, between two conditions, and against another system."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import fmean

import numpy as np

from mmtcheck.metrics.metric import Counts, Metric, without_lines
from mmtcheck.settings.sections import Evaluation
from mmtcheck.stats.bootstrap import Clusters, Estimate, estimate, with_wider_interval
from mmtcheck.stats.significance import holm, influences, permutation_p, without_repeats
from mmtcheck.testsets.conditions import RIGHT, WRONG, Condition
from mmtcheck.testsets.test_set import TestSet

CAPTIONS_OF_A_PHOTO, LINES_OF_A_SOURCE = 5, 2
BEYOND_PERMUTATIONS = 1e-8  # Where the interval gives so small a p, none of the permutations would do as well.


def clusters_of(test: TestSet, rules: Evaluation) -> Clusters:
    """Lines that share a photo or a source are one cluster. Where we are not told which do, neighbours may."""
    block = 1
    if not test.partners and not test.images:
        block = CAPTIONS_OF_A_PHOTO
    elif not test.sources and 2 * len(set(test.photos)) > len(test):
        block = LINES_OF_A_SOURCE
    return Clusters(test.whole_photos, rules.resamples, test.partners, block)


@dataclass(frozen=True)
class Difference:
    """`step` is how far a cluster whose outputs differ moves it, or 0 if none does. `error` is its standard error."""

    estimate: Estimate
    step: float
    error: float

    @property
    def bounds(self) -> tuple[float, float]:
        """Its interval, or what is known where the clusters are too few for one."""
        if self.estimate.low is None or self.estimate.high is None:
            return (-math.inf, math.inf) if self.step else (0.0, 0.0)
        return self.estimate.low, self.estimate.high


def _step(influences: np.ndarray) -> float:
    """The larger moves weigh more."""
    moves = np.ptp(influences, axis=1)
    return float(np.average(moves, weights=moves)) if moves.any() else 0.0


def _standard_error(influences: np.ndarray) -> float:
    """From all outputs alike, which is steadier than the interval where few differ."""
    outputs = influences.shape[1]
    return math.sqrt((influences**2).mean(axis=1).sum()) * outputs / max(1, outputs - 1)


class MetricScores:
    """`runs` has each seed's counts. `lines` marks the lines that the metric bears on."""

    def __init__(self, metric: Metric, runs: Sequence[Counts], clusters: Clusters, rules: Evaluation) -> None:
        self.metric = metric
        self.runs = runs
        self.clusters = clusters
        self.rules = rules
        bearing = [counts[RIGHT.name].any(axis=1) for counts in runs]
        self.lines = np.any(bearing, axis=0)
        self.sentences = int(min(map(np.sum, bearing)))
        self.photos = min(len(np.unique(clusters.label_of[lines])) for lines in bearing)
        self.units = min(self.photos, clusters.count)
        self.exists = self.photos > 0 and all(metric.score(counts[RIGHT.name]) is not None for counts in runs)
        self._over: dict[MetricScores, Difference] = {}

    @cached_property
    def margin(self) -> float:
        margin = self.metric.margin(self.rules)
        if not self.metric.policy.relative:
            return margin
        return margin * float(np.std([value for run in self.runs for value, count in run[RIGHT.name] if count] or 0))

    @property
    def span(self) -> float:
        """From the lowest score that a sentence can have to the highest, or where that is unknown, does have."""
        if self.metric.scale.is_bounded:
            return 100.0
        return float(np.ptp([rows[:, 0] for run in self.runs for rows in run.values()]))

    def without(self, lines: Sequence[np.ndarray]) -> "MetricScores":
        """Leaves each seed's lines out under every condition alike, which keeps the test exact."""
        if not np.any(lines):
            return self
        rest = MetricScores(self.metric, list(map(without_lines, self.runs, lines)), self.clusters, self.rules)
        rest.margin = self.margin
        return rest

    def among(self, lines: np.ndarray, clusters: Clusters) -> "MetricScores":
        """On these lines alone, which have those `clusters`."""
        runs = [{draw: rows[lines] for draw, rows in counts.items()} for counts in self.runs]
        return MetricScores(self.metric, runs, clusters, self.rules)

    def has(self, condition: Condition) -> bool:
        return all(any(map(condition.covers, counts)) for counts in self.runs)

    @cached_property
    def drop(self) -> "Contrast":
        """Right photos against wrong ones."""
        return Contrast(self, RIGHT, WRONG)

    @cached_property
    def _resampled(self) -> np.ndarray:
        """[seed, resample], with the right photos."""
        if self.has(WRONG):  # The drop has these already.
            return np.array([scores[0] for scores in self.drop.resampled])
        sums = (self.clusters.sums([counts[RIGHT.name]]) for counts in self.runs)
        return np.array([self.clusters.bootstrap(of_seed, self.metric.formula)[0] for of_seed in sums])

    @property
    def score(self) -> Estimate:
        found = estimate(self._resampled, self.units)
        if self.metric.scale.is_share:  # Its variance grows on the way from 0 or 100 to the middle.
            found = with_wider_interval(found, abs(100 - 2 * found.value) / self.units, 100 * (found.value > 50))
        return self._clipped(found, 0.0, 100.0)

    def _clipped(self, found: Estimate, lowest: float, highest: float) -> Estimate:
        if found.low is None or found.high is None or not self.metric.scale.is_bounded:
            return found
        return found.model_copy(update={"low": max(found.low, lowest), "high": min(found.high, highest)})

    def over(self, other: "MetricScores") -> Difference:
        """This system's score minus another's, on the lines that both have."""
        if other not in self._over:
            both = self.shared_with(other)
            means = [np.mean([counts[RIGHT.name] for counts in scores.runs], axis=0, dtype=float) for scores in both]
            influences = self.influences(self.clusters.sums(means))
            difference = both[0].difference(both[0]._resampled, [influences], both[1]._resampled)
            self._over[other] = replace(difference, estimate=self.tested(difference.estimate, [influences]))
        return self._over[other]

    def shared_with(self, other: "MetricScores") -> list["MetricScores"]:
        """The two, on the lines that both have."""
        unshared = self.lines != other.lines
        return [scores.without([unshared] * len(scores.runs)) for scores in (self, other)]

    def tested(self, found: Estimate, influences: Sequence[np.ndarray], if_above: Sequence[float] = ()) -> Estimate:
        """With a two-sided p that never says more than the interval does, which allows for the seeds.

        It is the larger of the interval's and the permutation test's. `influences` has each seed's, and `if_above`
        their one-sided p-values for a difference above 0, if those are known.
        """
        if found.p is None or found.p == 1 or (found.p < BEYOND_PERMUTATIONS and not if_above):
            return found
        if found.value > 0:
            p_values = if_above or list(map(self.p_value, influences))
        else:
            p_values = [self.p_value(-of_seed) for of_seed in influences]
        # One that is too small for the permutations to resolve leaves the interval's, so that a table can correct it.
        if min(p_values) <= 1 / (1 + self.rules.permutations):
            return found
        return found.with_p(max(found.p, min(1.0, 2 * min(holm(p_values)))))

    def influences(self, sums: np.ndarray) -> np.ndarray:
        return influences(sums, self.metric.formula)[self.clusters.in_line_order]

    def p_value(self, influences: np.ndarray) -> float:
        inflation = self.clusters.inflation_of_blocks(influences[:, 0])
        return permutation_p(self.clusters.blocks(influences), self.rules.permutations, inflation)

    def difference(
        self,
        resampled: np.ndarray,
        influences: Sequence[np.ndarray],
        minus: np.ndarray | None = None,
        largest: float = 100.0,
    ) -> Difference:
        """`influences` has each seed's. Between bounded scores, it can be no larger than `largest`."""
        inflation = self.clusters.inflation_of_rows(np.mean([of_seed[:, 0] for of_seed in influences], axis=0))
        blocks = list(map(self.clusters.blocks, influences))
        step = fmean(map(_step, blocks)) / len(blocks)
        found = estimate(resampled, self.units, minus, inflation)
        growth = max(0, 1 - abs(found.value) / 50) if self.metric.scale.is_share else 1  # A share varies most at 50.
        found = self._clipped(with_wider_interval(found, step * growth), -largest, largest)
        return Difference(found, step, fmean(map(_standard_error, blocks)))


@dataclass(eq=False)
class Contrast:
    """The score under the `first` condition minus the mean over the `second` one's draws.

    Several draws of the first are averaged. No p-value is smaller than that of the contrast that must `confirm` it.
    """

    scores: MetricScores
    first: Condition
    second: Condition
    confirm: "Contrast | None" = None

    @property
    def metric(self) -> Metric:
        return self.scores.metric

    def _sums(self) -> Iterator[np.ndarray]:
        """Each seed's. They are quick to add up, and too large to keep."""
        for counts in self.scores.runs:
            first, second = ([counts[draw] for draw in counts if c.covers(draw)] for c in (self.first, self.second))
            yield self.scores.clusters.sums([np.mean(first, axis=0) if first[1:] else first[0], *second])

    @cached_property
    def resampled(self) -> list[np.ndarray]:
        """For each seed, the scores by [output, resample]."""
        return [self.scores.clusters.bootstrap(sums, self.metric.formula) for sums in self._sums()]

    @cached_property
    def differences(self) -> np.ndarray:
        """[seed, resample]."""
        return np.array([(scores[0] - scores[1:]).mean(axis=0) for scores in self.resampled]).round(10)

    @cached_property
    def _influences(self) -> list[np.ndarray]:
        return [self.scores.influences(without_repeats(sums)) for sums in self._sums()]

    @cached_property
    def p_values(self) -> list[float]:
        """One-sided, and each seed's, since each is a model of its own."""
        found = list(map(self.scores.p_value, self._influences))
        return list(map(max, found, self.confirm.p_values)) if self.confirm else found

    @cached_property
    def by_seed(self) -> list[Difference]:
        pairs = zip(self.differences, self._influences, strict=True)
        return [self.scores.difference(differences[None], [influences]) for differences, influences in pairs]

    @cached_property
    def untested(self) -> Estimate:
        """The mean over seeds, with its interval alone."""
        return self.scores.difference(self.differences, self._influences).estimate

    @cached_property
    def estimate(self) -> Estimate:
        return self.scores.tested(self.untested, self._influences, self.p_values)

    @cached_property
    def _by_cluster(self) -> np.ndarray:
        """What each one adds to it, as a mean over seeds."""
        by_seed = map(self.scores.influences, self._sums())
        return np.mean([influences[:, 0] - influences[:, 1:].mean(axis=1) for influences in by_seed], axis=0)

    def over(self, other: "Contrast") -> Estimate:
        """This minus another system's on the same lines. A permutation exchanges the two for each cluster."""
        lead = (self._by_cluster - other._by_cluster).round(12)
        influences = [np.c_[lead, -lead] / 2]
        found = self.scores.difference(self.differences, influences, other.differences, largest=200.0).estimate
        return self.scores.tested(found, influences)

    @property
    def is_within_margin(self) -> bool:
        return all(abs(bound) <= self.scores.margin for seed in self.by_seed for bound in seed.bounds)

    @property
    def at_most(self) -> float | None:
        """The largest difference that any seed can have.

        Outputs that never differ have no interval. They are granted the margin on `min_photos`, and less on more.
        """
        unseen = self.scores.margin * self.scores.rules.min_photos / self.scores.photos
        highest = max(unseen, *(seed.bounds[1] for seed in self.by_seed))
        if self.metric.scale.is_bounded:
            return min(highest, 100.0)
        return highest if math.isfinite(highest) else None
