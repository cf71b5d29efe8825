"""The stopping rule of `check --quick`: in which order lines are run, and a test that may be looked at after each."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import takewhile

import numpy as np

from mmtcheck.metrics.gender import BALANCED_ACCURACY
from mmtcheck.metrics.metric import Metric, count_all
from mmtcheck.metrics.registry import METRICS
from mmtcheck.outputs.faults import FaultFinder
from mmtcheck.outputs.run import Run
from mmtcheck.settings.sections import Settings
from mmtcheck.stats.betting import ENOUGH_WEALTH, ON_AN_EFFECT, is_below, upper_bound, wealth
from mmtcheck.testsets.conditions import FIRST_WRONG, RIGHT
from mmtcheck.testsets.sampling import Group, shuffled_groups
from mmtcheck.testsets.test_set import References, TestSet
from mmtcheck.text.gender import Gender
from mmtcheck.text.tokens import tokens_of
from mmtcheck.verdict.decision import Effect, PermutationTest, decide
from mmtcheck.verdict.evidence import Shortage, VerdictInputs
from mmtcheck.verdict.leading import leading_metrics, sentences_to_score
from mmtcheck.vision.photos import photo_name

FIRST_STEP, GROWTH = 6, 1.2
MISLEADING_FIRST = 12
LEADS_SHARE = 0.8  # of the wealth at the start; the other metrics share the rest


class Schedule:
    """All that is fixed before the first answer. No two groups of lines share a photo, so they are independent.

    The `misleading` groups, whose wrong photo is sure to mislead, are run first. Any order can show an effect, but
    only the `shuffled` one can bound it, so there they count when their turn comes. The wrong photos are those of the
    full check's first draw, which then finds these answers in the cache.
    """

    def __init__(self, test: TestSet, settings: Settings, translates: bool, has_likelihoods: bool) -> None:
        self.references = references = References.of(test, settings)
        self.rules = settings.evaluation
        metrics = [m for m in METRICS if (translates if m.policy.reads_translations else has_likelihoods)]
        self.lead = leading_metrics(references, sentences_to_score(references, metrics), self.rules)[0]
        assert self.lead.policy.lead
        scored = self.lead.policy.lead.bears_on(references)
        groups = shuffled_groups(test, settings.wrong_images.seed)
        self.shuffled = _sharing_no_photo([g for g in groups if any(scored[line] for line in g)], [test.photos])
        wrong_photos = [photo_name(shown.picture) for shown in test.draws[FIRST_WRONG]]
        misleads = _misleading(references, wrong_photos)
        telling = [group for group in self.shuffled if misleads(group[0])]
        self.misleading = _sharing_no_photo(telling, [test.photos, wrong_photos])[:MISLEADING_FIRST]
        self.order = list(dict.fromkeys(self.misleading + self.shuffled))

    def steps(self) -> Iterator[list[Group]]:
        """Ever longer beginnings of the order."""
        size = FIRST_STEP
        while size < len(self.order):
            yield self.order[:size]
            size = max(size + 2, round(size * GROWTH))
        yield self.order

    def part(self, groups: Sequence[Group]) -> TestSet:
        test = self.references.test
        part = test.with_draws([RIGHT.name, FIRST_WRONG]).take([line for group in groups for line in group])
        return replace(part, sampled_from=test.sampled_from or len(test)) if len(part) < len(test) else part

    @cached_property
    def _genders(self) -> list[Gender | None]:
        return [self.references.genders[line] for group in self.order for line in group]

    @cached_property
    def gender_weights(self) -> dict[Gender | None, float]:
        """Up to 1, so that both genders weigh alike over all the lines."""
        counts = {gender: self._genders.count(gender) for gender in Gender}
        rarest = min(counts.values())
        return {None: 0.0} | {gender: rarest / counts[gender] if rarest else 0.0 for gender in Gender}

    @cached_property
    def mean_weight(self) -> float:
        return float(np.mean([self.gender_weights[gender] for gender in self._genders]))


class SequentialTest:
    """A test by betting, as it stands after these groups. `test` and `run` have their lines."""

    def __init__(self, schedule: Schedule, groups: Sequence[Group], test: TestSet, run: Run) -> None:
        self.lead = schedule.lead
        self._schedule = schedule
        self._group_of = np.repeat(np.arange(len(groups)), list(map(len, groups)))
        self._references = references = replace(schedule.references, test=test)
        self._faults = FaultFinder(references).faults_of(run)
        self._weights = np.array([schedule.gender_weights[gender] for gender in references.genders])
        # One line has only one gender, so it has no balanced accuracy.
        [counts] = count_all(references, [run], [m for m in METRICS if m.policy.margin and m is not BALANCED_ACCURACY])
        left_out = run.lines_left_out(test)
        # Each line's score with the right photo minus that with the wrong one. NaN where it has none.
        self.differences = {
            metric: np.where(
                metric.lines_to_skip(self._faults) | left_out,
                math.nan,
                metric.formula(rows[RIGHT.name].astype(float)) - metric.formula(rows[FIRST_WRONG].astype(float)),
            )
            for metric, rows in counts.items()
        }
        self._wealths = {metric: wealth(self._signs(metric), ON_AN_EFFECT) for metric in self.differences}
        self._most_wealth = float(self._total_wealth().max())
        self.p_value = min(1.0, 1 / self._most_wealth)

    @property
    def can_stop(self) -> bool:
        """Whether more lines would not change the verdict."""
        scored = ~np.isnan(self.differences[self.lead])
        rules = self._schedule.rules
        return bool(self.effect) or not (self.unbounded or Shortage.of(self.lead, scored, self._references, rules))

    @property
    def effect(self) -> Effect | None:
        if self._most_wealth < ENOUGH_WEALTH:
            return None
        if self._wealths[self.lead].max() >= ENOUGH_WEALTH / 2:
            return Effect([self.lead])
        return Effect([max(self._wealths, key=lambda metric: self._wealths[metric].max())])

    @property
    def unbounded(self) -> Metric | None:
        schedule = self._schedule
        plain, margin = self._as_shuffled(), self.lead.margin(schedule.rules) / 100
        tested = [(plain, margin)]
        if self.lead.tests_gender(schedule.references):
            tested.append((self._as_shuffled(self._weights), schedule.mean_weight * margin))
        is_within = all(is_below(sign * values, bound) for values, bound in tested for sign in (1, -1))
        return None if is_within and len(plain) >= schedule.rules.min_photos else self.lead

    @property
    def at_most(self) -> float:
        return 100 * upper_bound(self._as_shuffled())

    def lines_needed(self, evidence: VerdictInputs) -> int | None:
        """For the full check, which may need no more than the test set has."""
        whole = len(self._schedule.references.test)
        full = decide(evidence, PermutationTest(evidence))
        if full.verdict != "inconclusive":
            return whole
        return full.lines_needed and round(full.lines_needed * whole / evidence.lines)

    def _by_group(self, values: np.ndarray) -> np.ndarray:
        """The mean over each group's lines. NaN if one of them has no value."""
        return np.bincount(self._group_of, values) / np.bincount(self._group_of)

    def _signs(self, metric: Metric) -> np.ndarray:
        """If the right photo is no better than another, each group's sign is a fair coin."""
        signs = np.sign(self._by_group(np.nan_to_num(self.differences[metric])).round(10))
        # Always guessing the commoner gender beats a hedge, unless the genders weigh alike, as in the first groups.
        weights = self._by_group(np.where(self._faults.hedged, self._weights, 1))
        weights[: len(self._schedule.misleading)] = 1
        return signs * weights

    def _total_wealth(self) -> np.ndarray:
        leads = self._wealths[self.lead]
        others = [found for metric, found in self._wealths.items() if metric is not self.lead]
        return LEADS_SHARE * leads + (1 - LEADS_SHARE) * np.mean(others or [leads], axis=0)

    def _as_shuffled(self, weights: np.ndarray | float = 1.0) -> np.ndarray:
        """The leading metric's differences from -1 to 1, up to the first group that has not been run."""
        by_group = self._by_group(weights * self.differences[self.lead] / 100)
        known = dict(zip(self._schedule.order, by_group, strict=False))
        values = [known[group] for group in takewhile(known.__contains__, self._schedule.shuffled)]
        return np.array([value for value in values if not math.isnan(value)])


def _sharing_no_photo(groups: Sequence[Group], photo_lists: Sequence[Sequence[str]]) -> list[Group]:
    kept, used = [], set[str]()
    for group in groups:
        photos = {photos[line] for photos in photo_lists for line in group}
        if used.isdisjoint(photos):
            kept.append(group)
            used |= photos
    return kept


def _misleading(references: References, wrong_photos: Sequence[str]) -> Callable[[int], bool]:
    """Whether a line's wrong photo is described with the other gender, or with a word that only the rival has."""
    test, genders = references.test, references.genders
    described = defaultdict[str, list[int]](list)
    for line, photo in enumerate(test.photos):
        described[photo].append(line)

    def misleads(line: int) -> bool:
        others = described[wrong_photos[line]]
        if genders[line]:
            return {genders[other] for other in others} - {None} == set(Gender) - {genders[line]}
        only_rivals = tokens_of(test.rivals[line]) - tokens_of(test.references[line]) if test.rivals else set()
        return any(only_rivals & tokens_of(test.references[other]) for other in others)

    return misleads
