"""What a metric is: a row of counts for each sentence, and a formula from their sum to the score."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import count
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mmtcheck.outputs.faults import Faults
from mmtcheck.outputs.run import Run
from mmtcheck.settings.sections import Evaluation
from mmtcheck.stats.bootstrap import Estimate, Formula
from mmtcheck.testsets.kinds import Kinds
from mmtcheck.testsets.test_set import References
from mmtcheck.text.tokens import unescaped
from mmtcheck.wording import number

TEXTS_AT_ONCE = 4000

# [sentence, count] for each draw of a run in which the metric exists.
Counts = dict[str, np.ndarray]
Statistics = Callable[[References, Sequence[Run]], list[Counts]]


class Scale(NamedTuple):
    """How a score is printed. One that `is_bounded` lies between 0 and 100, and so does its interval."""

    digits: int = 1
    unit: str = "%"
    is_bounded: bool = True

    @property
    def is_share(self) -> bool:
        """Whether it is a percentage of lines or words, as an accuracy is."""
        return self.is_bounded and bool(self.unit)


def bears_on_enough(references: References, sentences: int, rules: Evaluation) -> bool:
    """On as many sentences as gender accuracy needs to lead, or on all."""
    return sentences >= min(rules.min_gendered, len(references.test))


class Lead(NamedTuple):
    """When a metric may lead the verdict. Of those that may, the one with the lowest `priority` does.

    `bears_on` marks the sentences that it scores. `applies` says whether it may lead on a test set where there are so
    many. If it tells two `kinds` of line apart, a test set needs enough photos of each.
    """

    priority: int
    bears_on: Callable[[References], Sequence[object]]
    applies: Callable[[References, int, Evaluation], bool] = bears_on_enough
    kinds: Callable[[References], Kinds | None] = lambda references: None


class Policy(NamedTuple):
    """A metric's part in the verdict. It has one only if it has a `margin`, below which a drop does not matter.

    `balanced` is the same metric with both genders weighing alike. One that `counts_hedges` scores "he or she" itself,
    and the others leave such lines out of the test. One that does not measure `quality` can show that the photo is
    used, but not that anything is better for it. A `relative` margin is a share of the standard deviation of a
    system's sentence scores.
    """

    margin: Callable[[Evaluation], float] | None = None
    lead: Lead | None = None
    balanced: "Metric | None" = None
    counts_hedges: bool = False
    quality: bool = True
    reads_translations: bool = True
    relative: bool = False


@dataclass(frozen=True, eq=False)
class Metric:
    """`formula` takes sums of any shape [..., count]. A metric that models measure themselves has no `statistics`.

    Its `place` is among the paper's columns of Table 2, among its further ones, or in the report's details.
    """

    name: str
    label: str
    statistics: Statistics | None = None
    formula: Formula = lambda sums: percent(sums[..., 0], sums[..., 1])
    place: Literal["paper", "table", "details"] = "table"
    meaning: str = ""
    scale: Scale = Scale()  # noqa: RUF009 (a tuple)
    policy: Policy = Policy()  # noqa: RUF009
    signature: Callable[[References], str] | None = None

    @property
    def is_tested(self) -> bool:
        """Whether results give its drop and its gain, or only its score."""
        return bool(self.policy.margin) or self.place != "details"

    def margin(self, rules: Evaluation) -> float:
        return self.policy.margin(rules) if self.policy.margin else 0.0

    def kinds(self, references: References) -> Kinds | None:
        return self.policy.lead.kinds(references) if self.policy.lead else None

    def score(self, rows: np.ndarray) -> float | None:
        value = float(self.formula(rows.sum(axis=0, dtype=float)))
        return None if np.isnan(value) else value

    def lines_to_skip(self, faults: Faults) -> np.ndarray:
        """Marks the lines whose faults this metric's test must leave out."""
        if not self.policy.reads_translations:
            return np.zeros_like(faults.lines)
        return faults.lines if self.policy.counts_hedges else faults.lines | faults.hedged

    def number(self, value: float | None) -> str:
        return number(value, self.scale.digits)

    def amount(self, difference: float) -> str:
        """Its size in words, without its sign."""
        return f"{self.number(abs(difference))} points" if self.scale.unit else self.number(abs(difference))

    def change(self, difference: float) -> str:
        """Its size in words, with its direction."""
        return f"{self.amount(difference)} {'higher' if difference > 0 else 'lower'}" if difference else "the same"

    def interval(self, estimate: Estimate) -> str:
        if estimate.low is None:
            return "too few photos for an interval"
        return f"{self.number(estimate.low)} to {self.number(estimate.high)}"


def count_all(references: References, runs: Sequence[Run], metrics: Iterable[Metric]) -> list[dict[Metric, Counts]]:
    """Each run's counts, for the metrics that exist in it. A line whose photo the model would not take has none."""
    runs = list(map(_without_escapes, runs))
    counted = cache(lambda statistics: statistics(references, runs))  # Several metrics share their counts.
    by_metric = {metric: counted(metric.statistics) for metric in metrics if metric.statistics}
    found = []
    for place, run in enumerate(runs):
        left_out = run.lines_left_out(references.test)
        found.append({m: without_lines(counts[place], left_out) for m, counts in by_metric.items() if counts[place]})
    return found


def _without_escapes(run: Run) -> Run:
    return replace(run, translations={draw: list(map(unescaped, lines)) for draw, lines in run.translations.items()})


def without_lines(counts: Counts, lines: np.ndarray) -> Counts:
    return {draw: rows * ~lines[:, None] for draw, rows in counts.items()} if lines.any() else counts


def percent(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """NaN where there is nothing to count."""
    return 100 * part / np.where(whole > 0, whole, np.nan)


def mean(sums: np.ndarray) -> np.ndarray:
    """Of rows that hold a value and a 1. NaN where there is nothing to count."""
    return sums[..., 0] / np.where(sums[..., 1] > 0, sums[..., 1], np.nan)


def in_bulk(count_lines: Callable[[References, slice, list[list[str]]], ArrayLike]) -> Statistics:
    """From a function that is given some lines and each one's translations, and has a row for every translation.

    Runs and draws mostly agree, so it sees each translation of a line once.
    """

    def statistics(references: References, runs: Sequence[Run]) -> list[Counts]:
        if not (outputs := [lines for run in runs for lines in run.translations.values() if lines]):
            return [{} for _ in runs]
        parts, step = [], max(100, TEXTS_AT_ONCE // len(outputs))
        for start in range(0, len(outputs[0]), step):
            lines = slice(start, start + step)
            distinct, places = _distinct([texts[lines] for texts in outputs])
            parts.append(np.asarray(count_lines(references, lines, distinct), np.float32)[places])
        arrays = iter(np.concatenate(parts, axis=1))
        return [{draw: next(arrays) for draw in run.translations} for run in runs]

    return statistics


def _distinct(outputs: Sequence[Sequence[str]]) -> tuple[list[list[str]], np.ndarray]:
    """Each line's different translations, and where each output's stand among all of those: [output, line]."""
    distinct, places, rows = [], list[int](), count()
    for translations in zip(*outputs, strict=True):
        row_of = dict(zip(dict.fromkeys(translations), rows, strict=False))
        distinct.append(list(row_of))
        places += map(row_of.__getitem__, translations)
    return distinct, np.reshape(places, (-1, len(outputs))).T


def by_sentence(count_line: Callable[[References, int, list[str]], Sequence[Sequence[float]]]) -> Statistics:
    """From a function of a line's number and its different translations."""

    def count_lines(references: References, lines: slice, translations: list[list[str]]) -> ArrayLike:
        return [
            row for line, texts in enumerate(translations, lines.start) for row in count_line(references, line, texts)
        ]

    return in_bulk(count_lines)


@cache
def users_metric(name: str) -> Metric:
    """The mean of a user's own sentence scores. Their scale is unknown, so the margin is relative."""

    def statistics(references: References, runs: Sequence[Run]) -> list[Counts]:
        return [
            {draw: np.c_[values, np.ones(len(values))] for draw, values in run.scores.get(name, {}).items()}
            for run in runs
        ]

    scale = Scale(digits=4, unit="", is_bounded=False)
    policy = Policy(lambda rules: rules.score_margin, relative=True)
    return Metric(name, name, statistics, mean, scale=scale, policy=policy)
