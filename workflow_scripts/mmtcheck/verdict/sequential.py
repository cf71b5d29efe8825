"""The stopping rule of `check --quick`: in which order lines are run, and a test that may be looked at after each."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, chain, zip_longest

import numpy as np

from mmtcheck.metrics.gender import BALANCED_ACCURACY
from mmtcheck.metrics.metric import Metric, count_all
from mmtcheck.metrics.registry import METRICS
from mmtcheck.outputs.faults import FaultFinder
from mmtcheck.outputs.run import Run
from mmtcheck.settings.sections import Settings
from mmtcheck.stats.significance import LEVEL, wealth
from mmtcheck.testsets.conditions import FIRST_WRONG, RIGHT
from mmtcheck.testsets.kinds import contradiction
from mmtcheck.testsets.sampling import Group, shuffled_groups
from mmtcheck.testsets.test_set import References, TestSet
from mmtcheck.verdict.decision import Effect
from mmtcheck.verdict.evidence import leading_metrics, sentences_to_score
from mmtcheck.vision.photos import photo_name
from mmtcheck.vision.regions import whole_photo

FIRST_STEP, GROWTH = 7, 1.3
MANY, LATER_GROWTH = 30, 1.7  # Each step scores all its lines anew, so the later ones are fewer.
MISLEADING_FIRST = 12
# A check that does not stop early is tested once more at its end, so its bets must add few false alarms. Chance seldom
# wins within the first groups, and has many more tries after them.
EARLY_WEALTH, LATER_WEALTH = 50, 300
LEADS_SHARE = 0.8  # of the wealth at the start; the other metrics share the rest


class Schedule:
    """All that is fixed before the first answer. No two groups of lines share a photo, so they are independent.

    The groups whose wrong photo is sure to mislead are run first. Then those that the `lead` scores take turns with
    the others. The wrong photos are those of the full check's first draw, which finds these answers in the cache.
    """

    def __init__(self, test: TestSet, settings: Settings, translates: bool, has_likelihoods: bool) -> None:
        self.references = references = References.of(test, settings)
        rules = settings.evaluation
        metrics = [m for m in METRICS if (translates if m.policy.reads_translations else has_likelihoods)]
        self.lead = leading_metrics(references, sentences_to_score(references, metrics), rules)[0]
        assert self.lead.policy.lead
        bears_on = self.lead.policy.lead.bears_on(references)
        groups = shuffled_groups(test, settings.wrong_images.seed)
        scored = {group: None for group in groups if any(bears_on[line] for line in group)}
        wrong_photos = [photo_name(shown.picture) for shown in test.draws[FIRST_WRONG]]
        contradicts = contradiction(references)
        misled = [group for group in scored if contradicts(group[0], wrong_photos[group[0]])]
        telling = _sharing_no_photo(misled, [test.photos, wrong_photos])
        in_turns = chain.from_iterable(zip_longest(scored, (group for group in groups if group not in scored)))
        self.order = _sharing_no_photo([*telling[:MISLEADING_FIRST], *filter(None, in_turns)], [test.photos])

        # A drop at the margin changes that share of the lines, and so many groups miss it only once in forty.
        enough = math.log(LEVEL / 2) / math.log1p(-min(max(rules.accuracy_margin, 1e-6), 99) / 100)
        counts = accumulate(group in scored for group in self.order)
        self.enough_unchanged = next((size for size, count in enumerate(counts, 1) if count >= enough), math.inf)

    def steps(self) -> Iterator[list[Group]]:
        """Ever longer beginnings of the order."""
        size = FIRST_STEP
        while size < len(self.order):
            yield self.order[:size]
            longer = round(size * (GROWTH if size < MANY else LATER_GROWTH))
            size = int(self.enough_unchanged) if size < self.enough_unchanged < longer else longer
        yield self.order

    def part(self, groups: Sequence[Group]) -> TestSet:
        test = self.references.test
        part = test.with_draws([RIGHT.name, FIRST_WRONG]).take([line for group in groups for line in group])
        return replace(part, sampled_from=test.sampled_from or len(test)) if len(part) < len(test) else part


class SequentialTest:
    """A test by betting, as it stands after these groups. `test` and `run` have their lines."""

    def __init__(self, schedule: Schedule, groups: Sequence[Group], test: TestSet, run: Run) -> None:
        self.lead = schedule.lead
        # Each line's score with the right photo minus that with the wrong one, or 0 where it has none.
        self.differences = _differences(replace(schedule.references, test=test), run) if run.changes_with_photo else {}
        # If the right photo is no better than another, each group's sign is a fair coin.
        group_of = np.repeat(np.arange(len(groups)), list(map(len, groups)))
        wealths = {m: wealth(np.sign(np.bincount(group_of, found).round(10))) for m, found in self.differences.items()}
        leads = wealths.get(self.lead, np.ones(len(groups) + 1))
        others = [found for metric, found in wealths.items() if metric is not self.lead]
        total = LEADS_SHARE * leads + (1 - LEADS_SHARE) * np.mean(others or [leads], axis=0)
        self.p_value = min(1.0, 1 / float(total.max()))
        has_won = total[: MISLEADING_FIRST + 1].max() >= EARLY_WEALTH or total.max() >= LATER_WEALTH
        showing = {metric: True for metric, found in wealths.items() if found.max() >= EARLY_WEALTH / 2}
        self.effect = Effect(showing) if has_won else None


def _differences(references: References, run: Run) -> dict[Metric, np.ndarray]:
    """Hedged lines are left out, since always guessing the commoner gender beats a hedge."""
    faults = FaultFinder(references).faults_of(run)
    # One line has only one gender, so it has no balanced accuracy.
    [counts] = count_all(references, [run], [m for m in METRICS if m.policy.margin and m is not BALANCED_ACCURACY])
    differences = {}
    for metric, rows in counts.items():
        right, wrong = (metric.formula(rows[draw].astype(float)) for draw in (RIGHT.name, FIRST_WRONG))
        skipped = (faults.lines | faults.hedged) & metric.policy.reads_translations
        differences[metric] = np.where(skipped, 0, np.nan_to_num(right - wrong))
    return differences


def _sharing_no_photo(groups: Sequence[Group], photo_lists: Sequence[Sequence[str]]) -> list[Group]:
    kept, used = [], set[str]()
    for group in groups:
        photos = {whole_photo(photos[line]) for photos in photo_lists for line in group}
        if used.isdisjoint(photos):
            kept.append(group)
            used |= photos
    return kept
