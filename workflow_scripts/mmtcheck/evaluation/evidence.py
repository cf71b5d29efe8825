"""What one metric says of one system: its score, its drop with wrong photos, and its gain over another system."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mmtcheck.evaluation.conditions import RIGHT, WRONG
from mmtcheck.evaluation.metrics.interface import Counts, Metric
from mmtcheck.evaluation.permutation import influences, permutation_p, without_repeats
from mmtcheck.evaluation.results import Estimate
from mmtcheck.evaluation.significance import holm
from mmtcheck.evaluation.uncertainty import Bootstrap, estimate
from mmtcheck.settings.sections import Evaluation

ONE_SIDED_Z = 1.645


@dataclass(frozen=True)
class Difference:
    """`jump` is how far a photo that differs moves the score, the larger moves weighing more."""

    estimate: Estimate
    jump: float

    def is_under(self, margin: float, sign: int = 1) -> bool:
        """Where few photos differ, the interval is too narrow. So the variance is taken as it would be at the margin,
        which would need further jumps, as in Wilson's interval."""
        value, high = self.estimate.value, self.estimate.high
        if high is None:
            return self.jump == 0
        gap = margin - sign * value
        return gap >= 0 and gap**2 >= (high - value) ** 2 + ONE_SIDED_Z**2 * gap * self.jump


def _jump(gains: np.ndarray) -> float:
    moves = np.ptp(gains, axis=1)
    return float(np.average(moves, weights=moves)) if len(moves) else 0.0


class Evidence:
    """`runs` has each seed's counts."""

    def __init__(self, metric: Metric, runs: Sequence[Counts], bootstrap: Bootstrap, rules: Evaluation) -> None:
        self.metric, self.runs, self._bootstrap, self._rules = metric, runs, bootstrap, rules
        self.margin = metric.margin(rules) if metric.margin else 0.0
        self.has_drop = all(any(map(WRONG.covers, counts)) for counts in runs)
        bearing = [counts[RIGHT.name].any(axis=1) for counts in runs]
        self.sentences = int(min(map(np.sum, bearing)))
        self.photos = min(len(np.unique(bootstrap.photo_of[own])) for own in bearing)
        self.units = min(self.photos, bootstrap.photos)
        self.exists = self.photos > 0 and all(
            np.isfinite(metric.formula(counts[RIGHT.name].sum(axis=0, dtype=float))) for counts in runs
        )

    def without(self, lines: Sequence[np.ndarray]) -> "Evidence":
        """Leaves each seed's lines out under every photo alike, which keeps the test exact."""
        if not self.metric.reads_translations or not np.any(lines):
            return self
        runs = [{d: rows * ~out[:, None] for d, rows in own.items()} for own, out in zip(self.runs, lines, strict=True)]
        return Evidence(self.metric, runs, self._bootstrap, self._rules)

    def _by_photo(self, counts: Counts) -> np.ndarray:
        return self._bootstrap.by_photo([counts[RIGHT.name], *(counts[draw] for draw in filter(WRONG.covers, counts))])

    @cached_property
    def _resampled(self) -> list[np.ndarray]:
        return [self._bootstrap.scores(self._by_photo(counts), self.metric.formula) for counts in self.runs]

    @cached_property
    def _right(self) -> np.ndarray:
        return np.array([scores[0] for scores in self._resampled])

    @cached_property
    def drops(self) -> np.ndarray:
        """[seed, resample]."""
        return np.array([(scores[0] - scores[1:]).mean(axis=0) for scores in self._resampled]).round(10)

    @cached_property
    def _gains(self) -> list[np.ndarray]:
        return [influences(without_repeats(self._by_photo(counts)), self.metric.formula) for counts in self.runs]

    @property
    def score(self) -> Estimate:
        found = estimate(self._right, self.units)
        if found.low is None or found.high is None or not self.metric.is_percent:
            return found
        return found.model_copy(update={"low": max(found.low, 0.0), "high": min(found.high, 100.0)})

    @cached_property
    def p_values(self) -> list[float]:
        """Each seed's, since each is a model of its own."""
        return [permutation_p(gains, self._rules.permutations) for gains in self._gains]

    @cached_property
    def drop(self) -> Estimate:
        by_seed = [self._sharpened(p, own.estimate) for p, own in zip(self.p_values, self.seed_drops, strict=True)]
        return estimate(self.drops, self.units).model_copy(update={"p": min(holm(by_seed))})

    def _sharpened(self, p: float, found: Estimate) -> float:
        """Below what the permutations can show, the interval's own p goes on, so that a table can correct it."""
        return min(p, found.p or p) if p <= 1 / (1 + self._rules.permutations) else p

    @cached_property
    def seed_drops(self) -> list[Difference]:
        pairs = zip(self.drops, self._gains, strict=True)
        return [Difference(estimate(drops[None], self.units), _jump(gains)) for drops, gains in pairs]

    def over(self, other: "Evidence") -> Difference:
        """Its p is two-sided. It must stand against the luck of the seeds, and that of the photos, by permutation."""
        means = [np.mean([counts[RIGHT.name] for counts in own.runs], axis=0, dtype=float) for own in (self, other)]
        gains = influences(self._bootstrap.by_photo(means), self.metric.formula)
        found = estimate(self._right, self.units, other._right)
        one_sided = permutation_p(gains if found.value > 0 else -gains, self._rules.permutations)
        p = min(1.0, 2 * self._sharpened(one_sided, found))
        return Difference(found.model_copy(update={"p": found.p and max(found.p, p)}), _jump(gains))
