"""What one metric says of one system: its score, its drop with wrong photos, and its gain over another system."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mmtcheck.evaluation.conditions import RIGHT, WRONG
from mmtcheck.evaluation.metrics.interface import Counts, Metric
from mmtcheck.evaluation.results import Estimate
from mmtcheck.evaluation.significance import holm, influences, permutation_p, without_repeats
from mmtcheck.evaluation.uncertainty import Bootstrap, estimate, widened
from mmtcheck.settings.sections import Evaluation


@dataclass(frozen=True)
class Difference:
    """`blocks` are the gains of the independent witnesses, by output."""

    estimate: Estimate
    blocks: np.ndarray

    @cached_property
    def jump(self) -> float:
        """How far a witness that differs moves the score, the larger moves weighing more."""
        moves = np.ptp(self.blocks, axis=1)
        return float(np.average(moves, weights=moves)) if moves.any() else 0.0

    def bound(self, sign: int = 1) -> float:
        """The most that it can be, or with a sign of -1, that its opposite can."""
        value, high = self.estimate.value, self.estimate.high
        if high is None:
            return math.inf if self.jump else 0.0
        return sign * value + float(widened(high - value, self.jump))


class MetricEvidence:
    """`runs` has each seed's counts. A p-value is never smaller than that of the evidence it is `seconded_by`."""

    def __init__(self, metric: Metric, runs: Sequence[Counts], bootstrap: Bootstrap, rules: Evaluation) -> None:
        self.metric = metric
        self.runs = runs
        self._bootstrap = bootstrap
        self._rules = rules
        self.seconded_by: MetricEvidence | None = None
        self.margin = metric.margin(rules) if metric.margin else 0.0
        self.has_drop = all(any(map(WRONG.covers, counts)) for counts in runs)
        bearing = [counts[RIGHT.name].any(axis=1) for counts in runs]
        self.lines = np.any(bearing, axis=0)
        self.sentences = int(min(map(np.sum, bearing)))
        self.photos = min(len(np.unique(bootstrap.photo_of[own])) for own in bearing)
        self.units = min(self.photos, bootstrap.photos)
        self.exists = self.photos > 0 and all(
            np.isfinite(metric.formula(counts[RIGHT.name].sum(axis=0, dtype=float))) for counts in runs
        )

    def without(self, lines: Sequence[np.ndarray]) -> "MetricEvidence":
        """Leaves each seed's lines out under every photo alike, which keeps the test exact."""
        if not np.any(lines):
            return self
        runs = [{d: rows * ~out[:, None] for d, rows in own.items()} for own, out in zip(self.runs, lines, strict=True)]
        return MetricEvidence(self.metric, runs, self._bootstrap, self._rules)

    def _by_photo(self) -> Iterator[np.ndarray]:
        """Each seed's. They are quick to add up, and too large to keep."""
        for counts in self.runs:
            yield self._bootstrap.by_photo([counts[draw] for draw in [RIGHT.name, *filter(WRONG.covers, counts)]])

    @cached_property
    def _resampled(self) -> list[np.ndarray]:
        return [self._bootstrap.scores(by_photo, self.metric.formula) for by_photo in self._by_photo()]

    @cached_property
    def _right(self) -> np.ndarray:
        return np.array([scores[0] for scores in self._resampled])

    @cached_property
    def drops(self) -> np.ndarray:
        """[seed, resample]."""
        return np.array([(scores[0] - scores[1:]).mean(axis=0) for scores in self._resampled]).round(10)

    def _gains_in_order(self, by_photo: np.ndarray) -> np.ndarray:
        return influences(by_photo, self.metric.formula)[self._bootstrap.in_order]

    @cached_property
    def _gains(self) -> list[np.ndarray]:
        return [self._gains_in_order(without_repeats(by_photo)) for by_photo in self._by_photo()]

    def _p_value(self, gains: np.ndarray) -> float:
        neighbours = self._bootstrap.neighbours
        inflation = neighbours.inflation_of_blocks(gains[:, 0])
        return permutation_p(neighbours.blocks(gains), self._rules.permutations, inflation)

    def _difference(self, scores: np.ndarray, gains: np.ndarray, minus: np.ndarray | None = None) -> Difference:
        neighbours = self._bootstrap.neighbours
        found = estimate(scores, self.units, minus, neighbours.inflation_of_rows(gains[:, 0]))
        return Difference(found, neighbours.blocks(gains))

    @property
    def score(self) -> Estimate:
        found = estimate(self._right, self.units)
        if found.low is None or found.high is None or not self.metric.is_percent:
            return found
        return found.model_copy(update={"low": max(found.low, 0.0), "high": min(found.high, 100.0)})

    @cached_property
    def p_values(self) -> list[float]:
        """Each seed's, since each is a model of its own."""
        own = list(map(self._p_value, self._gains))
        return list(map(max, own, self.seconded_by.p_values)) if self.seconded_by else own

    @cached_property
    def seed_drops(self) -> list[Difference]:
        return [self._difference(drops[None], gains) for drops, gains in zip(self.drops, self._gains, strict=True)]

    @cached_property
    def drop(self) -> Estimate:
        by_seed = [self._sharpened(p, own.estimate) for p, own in zip(self.p_values, self.seed_drops, strict=True)]
        mean_gains = np.mean([gains[:, :1] for gains in self._gains], axis=0)
        return self._difference(self.drops, mean_gains).estimate.model_copy(update={"p": min(holm(by_seed))})

    def _sharpened(self, p: float, found: Estimate) -> float:
        """Below what the permutations can show, the interval's own p goes on, so that a table can correct it."""
        return min(p, found.p or p) if p <= 1 / (1 + self._rules.permutations) else p

    @property
    def is_within_margin(self) -> bool:
        return all(drop.bound(sign) <= self.margin for drop in self.seed_drops for sign in (1, -1))

    @property
    def at_most(self) -> float | None:
        """The largest drop that any seed can have.

        Outputs that never differ have no interval. They are granted the margin on `min_photos`, and less on more.
        """
        unseen = self.margin * self._rules.min_photos / self.photos
        highest = max(unseen, *(drop.bound() for drop in self.seed_drops))
        if self.metric.is_percent:
            return min(highest, 100.0)
        return highest if math.isfinite(highest) else None

    def over(self, other: "MetricEvidence") -> Difference:
        """On the lines that both have.

        Its p is two-sided. It must stand against the luck of the seeds, and that of the photos, by permutation.
        """
        unshared = self.lines != other.lines
        first, second = (own.without([unshared] * len(own.runs)) for own in (self, other))
        means = [np.mean([counts[RIGHT.name] for counts in own.runs], axis=0, dtype=float) for own in (first, second)]
        gains = self._gains_in_order(self._bootstrap.by_photo(means))
        difference = first._difference(first._right, gains, second._right)
        found = difference.estimate
        one_sided = self._p_value(gains if found.value > 0 else -gains)
        p = min(1.0, 2 * self._sharpened(one_sided, found))
        return Difference(found.model_copy(update={"p": found.p and max(found.p, p)}), difference.blocks)
