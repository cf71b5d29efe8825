"""One system on one test set: its scores, its faults, and what they allow a verdict to rest on."""

from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from statistics import fmean
from typing import NamedTuple, Self

import numpy as np

from mmtcheck.evaluation.breakdown import Breakdown
from mmtcheck.evaluation.results import Estimates, Score, mean_score
from mmtcheck.metrics.contrast import Contrast, Difference, MetricScores
from mmtcheck.metrics.metric import Counts, Metric
from mmtcheck.metrics.reactions import ANSWERED, REFERENCE_LIKELIHOOD
from mmtcheck.outputs.faults import FaultFinder
from mmtcheck.outputs.relatedness import Relatedness
from mmtcheck.outputs.run import Fault, Run
from mmtcheck.settings.sections import Evaluation
from mmtcheck.stats.bootstrap import Clusters, Estimate
from mmtcheck.testsets.clear_sources import has_clear_sources
from mmtcheck.testsets.conditions import NO_PHOTO, RIGHT, WRONG, is_tested
from mmtcheck.testsets.probes import conditions_among
from mmtcheck.testsets.test_set import References
from mmtcheck.verdict.evidence import leading_metrics
from mmtcheck.wording import number

TOLERATED_FAULTS, TOLERATED_TIES = 0.01, 0.2
LOWEST_USEFUL_BLEU, LOWEST_USEFUL_CHRF = 5, 30
CEILING = 95
# The faults that are the model's own choice, and not its server's.
REFUSALS = (Fault.REFUSAL, Fault.NO_TRANSLATION, Fault.CANNED)


class Scorer(NamedTuple):
    """What all systems on one test set are measured with."""

    references: References
    clusters: Clusters
    fault_finder: FaultFinder
    rules: Evaluation
    breakdown: Breakdown


class SystemEvaluation:
    """`runs` are by seed, and `counts` has each one's. `scores` are those of the metrics that get tests.

    `leading` has the metrics that the test set is made for, in order.
    """

    def __init__(self, runs: Mapping[int, Run], counts: Sequence[dict[Metric, Counts]], scorer: Scorer) -> None:
        self.runs = runs
        self.scorer = scorer
        self._counts = counts
        self.values = [
            Score(seed=seed, condition=draw, metric=name, value=value)
            for (seed, run), of_seed in zip(runs.items(), counts, strict=True)
            for draw, name, value in _values(run, of_seed)
        ]
        self.mean = partial(mean_score, self.values)
        self.metrics = [m for m in counts[0] if all(RIGHT.name in of_seed.get(m, ()) for of_seed in counts)]
        self.scores = self._scores_of({m: [of_seed[m] for of_seed in counts] for m in self.metrics if m.is_tested})
        scored = {metric: scores.sentences for metric, scores in self.scores.items()}
        self.leading = leading_metrics(scorer.references, scored, scorer.rules)
        self.faults = list(map(scorer.fault_finder.faults_of, runs.values()))
        self.has_hedges = any(faults.hedged.any() for faults in self.faults)
        self.translates = all(run.translations for run in runs.values())
        self.photo_in_doubt = any(run.metadata.photo_in_doubt for run in runs.values())

    def _scores_of(self, counts: Mapping[Metric, Sequence[Counts]]) -> dict[Metric, MetricScores]:
        found = (MetricScores(m, runs, self.scorer.clusters, self.scorer.rules) for m, runs in counts.items())
        return {scores.metric: scores for scores in found if scores.exists}

    def without_photos(self) -> Self | None:
        """The same system as its own baseline, if it was run without a photo."""
        none = NO_PHOTO.name
        counts = [{m: {RIGHT.name: rows[none]} for m, rows in seed.items() if none in rows} for seed in self._counts]
        if not all(counts):
            return None
        return type(self)({seed: run.as_if_right(none) for seed, run in self.runs.items()}, counts, self.scorer)

    def cell(self, metric: Metric, gain: Difference | None) -> Estimates:
        """Its score counts every line. Its drop is the verdict's, unless faults leave that no line."""
        scores, drop = self.scores[metric], None
        if scores.has(WRONG):
            drop = self.drops[metric].estimate if metric in self.drops else scores.drop.untested.with_p(None)
        margin = scores.margin if metric.policy.relative else None
        return Estimates(score=scores.score, drop=drop, gain=gain.estimate if gain else None, margin=margin)

    def details(self) -> dict[str, Estimate]:
        untested = [metric for metric in self.metrics if not metric.is_tested]
        right = {m: [{RIGHT.name: of_seed[m][RIGHT.name]} for of_seed in self._counts] for m in untested}
        return {metric.name: scores.score for metric, scores in self._scores_of(right).items()}

    def probe_drops(self, leading_metric: str | None) -> dict[str, Estimate]:
        return {
            probe.name: Contrast(scores, RIGHT, probe).estimate
            for metric, scores in self.scores.items()
            if metric.name == leading_metric
            for probe in conditions_among(scores.runs[0])
            if probe not in (RIGHT, WRONG) and scores.has(probe)
        }

    @cached_property
    def drops(self) -> dict[Metric, Contrast]:
        """On the lines without a fault, for the metrics that have any."""
        drops = {}
        for metric, scores in self.scores.items():
            fault_free = scores.without(list(map(metric.lines_to_skip, self.faults)))
            if fault_free.exists and fault_free.has(WRONG):
                drops[metric] = fault_free.drop
        # Always guessing the commoner gender beats a hedge, unless the genders weigh alike.
        for metric in [metric for metric in drops if metric.policy.balanced and self.has_hedges]:
            if metric.policy.balanced in drops:
                drops[metric] = Contrast(drops[metric].scores, RIGHT, WRONG, confirm=drops[metric.policy.balanced])
            elif (unhedged := self.scores[metric].without([f.lines | f.hedged for f in self.faults])).exists:
                drops[metric] = unhedged.drop
            else:
                del drops[metric]
        return drops

    def _drop_in(self, metric: Metric, counts: Sequence[Counts]) -> Contrast | None:
        scores = self._scores_of({metric: counts}).get(metric) if all(counts) else None
        return scores.drop if scores and scores.has(WRONG) else None

    @property
    def drop_in_answers(self) -> Contrast | None:
        """In the share of outputs that are not refusals, if there are any."""
        counts, lines = [], range(len(self.scorer.references.test))
        for run, faults in zip(self.runs.values(), self.faults, strict=True):
            refused = {place for place, fault in faults.found.items() if fault in REFUSALS}
            draws = filter(is_tested, run.translations) if refused else ()
            counts.append({draw: np.array([((draw, line) not in refused, 1.0) for line in lines]) for draw in draws})
        return self._drop_in(ANSWERED, counts)

    @property
    def drop_in_likelihood(self) -> Contrast | None:
        """Of the references."""
        assert REFERENCE_LIKELIHOOD.statistics
        counts = REFERENCE_LIKELIHOOD.statistics(self.scorer.references, list(self.runs.values()))
        return self._drop_in(REFERENCE_LIKELIHOOD, counts)

    def is_at_ceiling(self, metric: Metric) -> bool:
        """By its mean under all photos, which the test's permutations leave as it is."""
        values = [s.value for s in self.values if s.metric == metric.name and is_tested(s.condition)]
        return metric.scale.is_share and fmean(value or 0 for value in values) >= CEILING

    @cached_property
    def accuracies(self) -> list[Metric]:
        """Those by which a single line is right or wrong, the leading one first."""
        can_lead = [metric for metric in self.scores if metric.policy.lead and metric.scale.is_share]
        return list(dict.fromkeys(metric for metric in [*self.leading, *can_lead] if metric in can_lead))

    @cached_property
    def _relatedness(self) -> list[Relatedness | None]:
        """Each seed's. The demo's task is not translation."""
        test = self.scorer.references.test
        return [
            Relatedness(test, run, faults.found)
            if any(map(WRONG.covers, run.translations)) and not test.synthetic
            else None
            for run, faults in zip(self.runs.values(), self.faults, strict=True)
        ]

    @cached_property
    def reads_source(self) -> bool | None:
        """What the control found as each seed ran, or else what its outputs show."""
        found = set()
        for run, faults, outputs in zip(self.runs.values(), self.faults, self._relatedness, strict=True):
            declined = sum(draw == RIGHT.name and fault in REFUSALS for (draw, _), fault in faults.found.items())
            if run.metadata.reads_source is not None or not outputs:
                found.add(run.metadata.reads_source)
            else:
                found.add(2 * declined < len(faults.lines) and outputs.reads_source)
        return next(result for result in (False, None, True) if result in found)

    @cached_property
    def described(self) -> float:
        return max((outputs.described for outputs in self._relatedness if outputs), default=0.0)

    def can_rule_out(self, metric: Metric) -> bool:
        """Likelihoods can rule an effect out for a model that writes badly."""
        is_poor = metric.policy.reads_translations and self.poor_translations
        return self.has_few_faults(metric) and not self.many_ties and not is_poor

    def has_few_faults(self, metric: Metric) -> bool:
        return all(metric.lines_to_skip(faults).mean() <= TOLERATED_FAULTS for faults in self.faults)

    @property
    def has_mostly_faults(self) -> bool:
        """One text for every sentence does not count, as an undertrained model gives that too."""
        broken = [
            sum(draw == RIGHT.name and fault is not Fault.CANNED for (draw, _), fault in faults.found.items())
            for faults in self.faults
        ]
        return 2 * min(broken) > len(self.scorer.references.test)

    @cached_property
    def poor_translations(self) -> str:
        """A caution, or nothing."""
        bleu, chrf, undetermined = map(self.mean, ("bleu", "chrf", "undetermined"))
        if bleu is not None and bleu < LOWEST_USEFUL_BLEU and (chrf or 0) < LOWEST_USEFUL_CHRF:
            return f"BLEU is only {number(bleu, 2)}. The model may be undertrained, or its lines out of order."
        if (undetermined or 0) > 50:
            return f"{number(undetermined, 0)}% of the translations that should state one gender do not."
        return ""

    @cached_property
    def many_ties(self) -> str:
        """A caution, or nothing."""
        ties, lines = self.mean("ranking_ties") or 0, len(self.scorer.references.test)
        if ties <= TOLERATED_TIES * lines:
            return ""
        return f"On {ties:,.0f} of {lines:,} lines, reference and rival have the very same likelihood."


def _values(run: Run, counts: Mapping[Metric, Counts]) -> list[tuple[str, str, float | None]]:
    draws = dict.fromkeys(draw for rows in counts.values() for draw in rows if not has_clear_sources(draw))
    values = [(draw, m.name, m.score(rows[draw])) for draw in draws for m, rows in counts.items() if draw in rows]
    return values + [(draw, name, value) for draw, found in run.measured.items() for name, value in found.items()]
