"""`check --quick`: asks a few lines at a time, with the right photo and one wrong one, until the answer is known."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mmtcheck.errors import InputError
from mmtcheck.evaluation.betting import ENOUGH_WEALTH, ON_AN_EFFECT, is_below, upper_bound, wealth
from mmtcheck.evaluation.comparison import SYSTEM, compare, count, references_of
from mmtcheck.evaluation.conditions import RIGHT
from mmtcheck.evaluation.faults import Inspector
from mmtcheck.evaluation.grounds import Grounds
from mmtcheck.evaluation.metrics.gender import BALANCED_ACCURACY
from mmtcheck.evaluation.metrics.interface import Metric, References
from mmtcheck.evaluation.metrics.registry import METRICS
from mmtcheck.evaluation.quick_plan import ONE_WRONG, Plan
from mmtcheck.evaluation.results import SetResult
from mmtcheck.evaluation.runs import Run
from mmtcheck.evaluation.test_sets import TestSet
from mmtcheck.evaluation.verdict import Judgement, judge_whole
from mmtcheck.evaluation.wording import amount, counted
from mmtcheck.settings.sections import Settings

FIRST_STEP, GROWTH = 6, 1.2
LEADS_SHARE = 0.8  # of the wealth at the start; the other metrics share the rest
NOT_FOR_A_PAPER = (
    "This quick check chose its lines and when to stop, so its scores and intervals are not for a paper. "
    "For those, run it without --quick."
)

# From the lines so far, and whether only likelihoods are wanted, to the run on all those lines.
Ask = Callable[[TestSet, bool], Run]


class Quick(NamedTuple):
    """The lines that were asked, in that order, with their answers and the result."""

    test: TestSet
    run: Run
    result: SetResult


def quick_check(
    test: TestSet, ask: Ask, language: str, settings: Settings, has_likelihoods: bool, rank_only: bool = False
) -> Quick:
    """`test` has its draws. `ask` gets ever more of it, and should pay only for the lines that are new."""
    if ONE_WRONG not in test.images:
        raise InputError(f"--quick needs the draw {ONE_WRONG}, which {test.folder} does not list.")
    plan = Plan.of(references_of(test, language, settings), settings, has_likelihoods, rank_only)
    for size in _sizes(len(plan.order)):
        lines = [line for group in plan.order[:size] for line in group]
        part = test.take(lines, [RIGHT.name, ONE_WRONG])
        if len(lines) < len(test.references):
            part = replace(part, sampled_from=test.sampled_from or len(test.references))
        run = ask(part, not plan.lead.reads_translations)
        bets = Bets(plan, size, replace(plan.references, test=part), run)
        if bets.shows_effect or bets.rules_effect_out:
            break
    result = compare(part, {SYSTEM: {1: run}}, language, settings, judge=bets.judge)
    result.systems[SYSTEM].cautions.append(NOT_FOR_A_PAPER)
    return Quick(part, run, result)


def _sizes(whole: int) -> Iterator[int]:
    size = FIRST_STEP
    while size < whole:
        yield size
        size = max(size + 2, round(size * GROWTH))
    yield whole


class Bets:
    """Where the bets stand after the first `size` groups. `references` and `run` are of their lines."""

    def __init__(self, plan: Plan, size: int, references: References, run: Run) -> None:
        self._plan = plan
        groups = plan.order[:size]
        self._lines = [line for group in groups for line in group]
        self._group_of = np.repeat(np.arange(size), list(map(len, groups)))
        self._faults = Inspector(references).faults_of(run)
        self._weights, self._mean_weight = plan.balance
        [counts] = count(references, [run], [metric for metric in METRICS.values() if metric.margin])
        unasked = run.unasked_lines(references.test)
        # Each line's score with the right photo minus that with the wrong one. NaN where it has none.
        self._differences = {
            metric: np.where(
                self._faults.unfit_for(metric) | unasked,
                math.nan,
                metric.formula(rows[RIGHT.name].astype(float)) - metric.formula(rows[ONE_WRONG].astype(float)),
            )
            for metric, rows in counts.items()
            if metric is not BALANCED_ACCURACY  # One line has only one gender.
        }
        self._wealths = {metric: wealth(self._signs(metric), ON_AN_EFFECT) for metric in self._differences}
        self._most_wealth = float(self._total_wealth().max())
        self.shows_effect = self._most_wealth >= ENOUGH_WEALTH
        self.rules_effect_out = self._is_within_margin()

    def _by_group(self, values: np.ndarray) -> np.ndarray:
        """The mean over each group's lines. NaN if one of them has no value."""
        return np.bincount(self._group_of, values) / np.bincount(self._group_of)

    def _signs(self, metric: Metric) -> np.ndarray:
        """If the right photo is no better than another, each group's sign is a fair coin."""
        signs = np.sign(self._by_group(np.nan_to_num(self._differences[metric])).round(10))
        # Always guessing the commoner gender beats a hedge, unless the genders weigh alike, as in the opening.
        weights = self._by_group(np.where(self._faults.hedged, self._weights[self._lines], 1))
        weights[: len(self._plan.opening)] = 1
        return signs * weights

    def _total_wealth(self) -> np.ndarray:
        own = self._wealths[self._plan.lead]
        others = [found for metric, found in self._wealths.items() if metric is not self._plan.lead]
        return LEADS_SHARE * own + (1 - LEADS_SHARE) * np.mean(others or [own], axis=0)

    def _as_shuffled(self, weights: np.ndarray | float = 1.0) -> np.ndarray:
        """The leading metric's differences from -1 to 1, up to the first group that has not been asked."""
        by_group = self._by_group(weights * self._differences[self._plan.lead] / 100)
        known = dict(zip(self._plan.order, by_group, strict=False))
        values = []
        for group in self._plan.shuffled:
            if group not in known:
                break
            values.append(known[group])
        return np.array([value for value in values if not math.isnan(value)])

    @property
    def _margin(self) -> float:
        lead = self._plan.lead
        return lead.margin(self._plan.rules) if lead.margin else 0.0

    def _is_within_margin(self) -> bool:
        plain = self._as_shuffled()
        tested = [(plain, self._margin / 100)]
        if self._plan.lead.tests_gender(self._plan.references):
            tested.append((self._as_shuffled(self._weights[self._lines]), self._mean_weight * self._margin / 100))
        is_within = all(is_below(sign * values, margin) for values, margin in tested for sign in (1, -1))
        return is_within and len(plain) >= self._plan.rules.min_photos

    def judge(self, grounds: Grounds) -> Judgement:
        lead = self._plan.lead
        shown = lead
        if self.shows_effect and self._wealths[lead].max() < ENOUGH_WEALTH / 2:
            shown = max(self._wealths, key=lambda metric: self._wealths[metric].max())
        differences = self._differences[shown]
        tally = (
            f"Of {counted(len(differences), 'line')}, the right photo gave the better {shown.label} on "
            f"{(differences > 0).sum():,}, and the wrong one on {(differences < 0).sum():,}."
        )
        judged = Judgement("inconclusive", tally, shown.name, min(1.0, 1 / self._most_wealth))
        if self.shows_effect:
            judged = judged._replace(verdict="uses image", seeds_using=1)
        elif grounds.obstacle:
            judged = judged.adding(grounds.obstacle)
        elif self.rules_effect_out:
            judged = judged._replace(verdict="ignores image").adding(
                f"Any effect is within {amount(self._margin, lead)}."
            )
        elif grounds.shortage and not grounds.shortage.photos:
            judged = judged._replace(lines_needed=self._lines_needed(grounds)).adding(grounds.shortage.in_words())
        else:
            why = "The test set ended before the answer was known. The full check, without --quick, is sharper."
            judged = judged._replace(lines_needed=self._lines_needed(grounds)).adding(why)
        return judged.with_bounds(lead, 100 * upper_bound(self._as_shuffled()))

    def _lines_needed(self, grounds: Grounds) -> int | None:
        """For the full check, which may need no more than the test set has."""
        whole = len(self._plan.references.test.references)
        full = judge_whole(grounds)
        if full.verdict != "inconclusive":
            return whole
        return full.lines_needed and round(full.lines_needed * whole / grounds.lines)
