"""One system on one test set: its scores, its faults, and the evidence that they give for a verdict."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from mmtcheck.evaluation.examples import changed_examples
from mmtcheck.evaluation.results import Conclusion, Estimates, Score, SystemResult, mean_score
from mmtcheck.metrics.contrast import Contrast, Difference, MetricScores
from mmtcheck.metrics.cxmi import Cxmi
from mmtcheck.metrics.metric import Counts, Metric
from mmtcheck.outputs.faults import FaultFinder
from mmtcheck.outputs.run import Run, RunFacts
from mmtcheck.settings.sections import Evaluation
from mmtcheck.stats.bootstrap import Clusters, Estimate
from mmtcheck.testsets.conditions import NO_PHOTO, RIGHT, WRONG
from mmtcheck.testsets.probes import conditions_among
from mmtcheck.testsets.test_set import References
from mmtcheck.verdict.decision import Benefit, PermutationTest, decide, judge_benefit
from mmtcheck.verdict.evidence import Reason, Shortage, VerdictInputs
from mmtcheck.verdict.leading import leading_metrics
from mmtcheck.verdict.reasons import ASSUMPTIONS, FIXED, NOT_FOR_A_PAPER, explain
from mmtcheck.verdict.sequential import SequentialTest
from mmtcheck.wording import number, sentences

TOLERATED_FAULTS, TOLERATED_TIES = 0.01, 0.2
LOWEST_USEFUL_BLEU, LOWEST_USEFUL_CHRF = 5, 30
MOSTLY_RIGHT = 80


class Scorer(NamedTuple):
    """What all systems on one test set are measured with."""

    references: References
    clusters: Clusters
    fault_finder: FaultFinder
    rules: Evaluation


class SystemEvaluation:
    """`runs` are by seed, and `counts` has each one's. `scores` are those of the metrics that get tests."""

    def __init__(self, runs: Mapping[int, Run], counts: Sequence[dict[Metric, Counts]], scorer: Scorer) -> None:
        self._runs = runs
        self._counts = counts
        self._scorer = scorer
        self._values = [
            Score(seed=seed, condition=draw, metric=name, value=value)
            for (seed, run), of_seed in zip(runs.items(), counts, strict=True)
            for draw, name, value in _values(run, of_seed)
        ]
        self.mean = partial(mean_score, self._values)
        self._metrics = [m for m in counts[0] if all(RIGHT.name in of_seed.get(m, ()) for of_seed in counts)]
        self.scores = self._scores_of({m: [of_seed[m] for of_seed in counts] for m in self._metrics if m.is_tested})
        scored = {metric: scores.sentences for metric, scores in self.scores.items()}
        self._leading = leading_metrics(scorer.references, scored, scorer.rules)
        self._faults = list(map(scorer.fault_finder.faults_of, runs.values()))
        self._poor_translations = self._why_translations_are_poor()
        self._many_ties = self._why_likelihoods_tie()
        self._photo_in_doubt = any(run.metadata.photo_in_doubt for run in runs.values())

    def _scores_of(self, counts: Mapping[Metric, Sequence[Counts]]) -> dict[Metric, MetricScores]:
        found = (MetricScores(m, runs, self._scorer.clusters, self._scorer.rules) for m, runs in counts.items())
        return {scores.metric: scores for scores in found if scores.exists}

    def without_photos(self) -> Self | None:
        """The same system as its own baseline, if it was run without a photo."""
        none = NO_PHOTO.name
        counts = [{m: {RIGHT.name: rows[none]} for m, rows in seed.items() if none in rows} for seed in self._counts]
        if not all(counts):
            return None
        picks = {RIGHT.name: [(none, line) for line in range(len(self._scorer.references.test))]}
        return type(self)({seed: run.picked(picks) for seed, run in self._runs.items()}, counts, self._scorer)

    def result(self, baseline: Self | None, is_baseline: bool, quick: SequentialTest | None) -> SystemResult:
        """Without a `baseline`, any system but the baseline is compared with itself without photos."""
        references, first = self._scorer.references, next(iter(self._runs.values()))
        compared = None if is_baseline else baseline or self.without_photos()
        others = compared.scores if compared else {}
        gains = {metric: scores.over(others[metric]) for metric, scores in self.scores.items() if metric in others}
        fault_free = self._drops_without_faults()
        conclusion = self._conclusion(fault_free, quick)
        is_used = conclusion.verdict == "uses image"

        benefit, remarks = None, []
        if compared:
            benefit, words = self._benefit(compared, gains, is_used, is_itself=compared is not baseline)
            remarks.append(words)
        if (conclusion.verdict, benefit) == ("ignores image", "helps"):
            remarks.append("Since any photo will do, that gain does not come from what the photo shows.")
        if whole := references.test.sampled_from:
            remarks.append(f"This is a seeded sample: {len(references.test):,} of the test set's {whole:,} lines.")
        cautions = [caution for faults in self._faults for caution in faults.cautions]
        cautions += [self._poor_translations, self._many_ties, NOT_FOR_A_PAPER if quick else ""]

        cxmi = Cxmi.of(references.test, list(self._runs.values()))
        stated = first.metadata.model_dump(include=set(RunFacts.model_fields)) | conclusion.model_dump()
        stated["reason"] = sentences(conclusion.reason, *remarks)
        stated["photo_arrives"] = is_used or first.metadata.photo_arrives
        return SystemResult(
            **stated,
            seeds=list(self._runs),
            scores=self._values,
            cells={
                metric.name: self._cell(metric, fault_free.get(metric), gains.get(metric)) for metric in self.scores
            },
            details=self._details(),
            probe_drops=self._probe_drops(conclusion.leading_metric),
            photo_bits=cxmi.mean_bits() if cxmi else None,
            photo_words=cxmi.decided_words() if cxmi else [],
            examples=changed_examples(first, references, cxmi),
            benefit=benefit,
            cautions=list(dict.fromkeys(filter(None, cautions))),
            lines_run=len(references.test) if quick else None,
        )

    def _cell(self, metric: Metric, fault_free: Contrast | None, gain: Difference | None) -> Estimates:
        """Its figures count every line, but its p-value only those without a fault."""
        scores = self.scores[metric]
        drop = scores.drop.estimate.with_p(fault_free.estimate.p if fault_free else None) if scores.has(WRONG) else None
        margin = scores.margin if metric.policy.relative else None
        return Estimates(score=scores.score, drop=drop, gain=gain.estimate if gain else None, margin=margin)

    def _details(self) -> dict[str, Estimate]:
        untested = [metric for metric in self._metrics if not metric.is_tested]
        right = {m: [{RIGHT.name: of_seed[m][RIGHT.name]} for of_seed in self._counts] for m in untested}
        return {metric.name: scores.score for metric, scores in self._scores_of(right).items()}

    def _probe_drops(self, leading_metric: str | None) -> dict[str, Estimate]:
        return {
            probe.name: Contrast(scores, RIGHT, probe).estimate
            for metric, scores in self.scores.items()
            if metric.name == leading_metric
            for probe in conditions_among(scores.runs[0])
            if probe not in (RIGHT, WRONG) and scores.has(probe)
        }

    def _drops_without_faults(self) -> dict[Metric, Contrast]:
        """For the metrics that have any such lines."""
        drops = {}
        for metric, scores in self.scores.items():
            fault_free = scores.without(list(map(metric.lines_to_skip, self._faults)))
            if fault_free.exists and fault_free.has(WRONG):
                drops[metric] = fault_free.drop
        if not any(faults.hedged.any() for faults in self._faults):
            return drops
        # Always guessing the commoner gender beats a hedge, unless the genders weigh alike.
        for metric in [metric for metric in drops if metric.policy.balanced]:
            if metric.policy.balanced in drops:
                drops[metric] = Contrast(drops[metric].scores, RIGHT, WRONG, confirm=drops[metric.policy.balanced])
            elif (unhedged := self.scores[metric].without([f.lines | f.hedged for f in self._faults])).exists:
                drops[metric] = unhedged.drop
            else:
                del drops[metric]
        return drops

    def _conclusion(self, fault_free: Mapping[Metric, Contrast], quick: SequentialTest | None) -> Conclusion:
        # A quick check's lead is the whole test set's, which its few lines would not choose.
        metrics = [m for m in self._with_margins(quick.lead if quick else None) if self.scores[m].has(WRONG)]
        if not metrics:
            return Conclusion(verdict=None, reason=FIXED[Reason.NO_WRONG_PHOTOS], reason_code=Reason.NO_WRONG_PHOTOS)
        evidence = self._evidence(metrics[0], [fault_free[metric] for metric in metrics if metric in fault_free])
        test = quick or PermutationTest(evidence)
        decision = decide(evidence, test)
        effect = test.effect if decision.verdict == "uses image" else None

        words = [explain(decision, evidence, test)]
        if decision.verdict == "ignores image":
            words.append(self._whether_the_text_tells(evidence.lead))
        if evidence.drops and (left_out := max(int(faults.lines.sum()) for faults in self._faults)):
            words.append(f"The test leaves out faulty translations, on {left_out:,} of the sentences.")
        if any(faults.hedged.any() for faults in self._faults):
            words.append("A hedge scores half in gender accuracy, and no other test counts its line.")
        return Conclusion(
            verdict=decision.verdict,
            reason=sentences(*words, ASSUMPTIONS.get(self._scorer.clusters.block, "")),
            reason_code=decision.reason,
            leading_metric=evidence.lead.name,
            verdict_metric=decision.metric.name if decision.metric else None,
            p_value=test.p_value,
            seeds_using=effect.seeds if effect else 0,
            slight=effect.slight if effect else False,
            at_most=test.at_most,
            lines_needed=decision.lines_needed,
        )

    def _with_margins(self, first: Metric | None = None) -> list[Metric]:
        """The metrics that have a part in the verdict, the leading one first."""
        ordered = dict.fromkeys([first, *self._leading, *self.scores])
        return [metric for metric in ordered if metric and metric in self.scores and metric.policy.margin]

    def _evidence(self, lead: Metric, drops: list[Contrast]) -> VerdictInputs:
        references, rules = self._scorer.references, self._scorer.rules
        required = [lead, *(metric.policy.balanced for metric in self._leading)]
        leading = next((drop for drop in drops if drop.metric is lead), None)
        obstacle = None
        if not leading or not self._can_rule_out(lead):
            obstacle = Reason.TOO_MANY_FAULTS
        elif self._photo_in_doubt:
            obstacle = Reason.PHOTO_IN_DOUBT
        shortage = Shortage.of(lead, leading.scores.lines, references, rules) if leading else None
        required_drops = [drop for drop in drops if drop.metric in required]
        return VerdictInputs(lead, drops, required_drops, obstacle, shortage, len(references.test), rules)

    def _can_rule_out(self, metric: Metric) -> bool:
        """Likelihoods can rule an effect out for a model that writes badly."""
        few_faults = all(metric.lines_to_skip(faults).mean() <= TOLERATED_FAULTS for faults in self._faults)
        return few_faults and not self._many_ties and not (metric.policy.reads_translations and self._poor_translations)

    def _whether_the_text_tells(self, lead: Metric) -> str:
        """Where a model is right without the photo, a test set cannot show whether it would look."""
        without = self.mean(lead.name, NO_PHOTO)
        score = self.mean(lead.name, WRONG) if without is None else without
        enough: float = MOSTLY_RIGHT
        if lead.tests_gender(self._scorer.references):
            counts = self._scorer.references.gender_counts
            enough = max(enough, 50 + 50 * max(counts) / sum(counts))  # halfway from a guess to all right
        if score is None or score < enough or not lead.scale.is_bounded:
            return ""
        how = "Even with wrong photos" if without is None else "Without a photo"
        return (
            f"{how} it scores {lead.number(score)} in {lead.label}, so the text already tells, "
            "and this test set leaves little for a photo to add."
        )

    def _benefit(
        self, baseline: Self, gains: Mapping[Metric, Difference], is_used: bool, is_itself: bool
    ) -> tuple[Benefit, str]:
        """On the sentences that have no fault in either, and only by likelihoods if the baseline hardly translates."""
        metrics = [metric for metric in self._with_margins() if metric in gains and metric.policy.quality]
        usable = {}
        for metric in metrics:
            if metric.policy.reads_translations and baseline._poor_translations:
                continue
            skipped = np.any(list(map(metric.lines_to_skip, self._faults + baseline._faults)), axis=0)
            ours, theirs = (system.scores[metric].without([skipped] * len(system._runs)) for system in (self, baseline))
            if ours.exists and theirs.exists:
                usable[ours] = ours.over(theirs)
        has_few_faults = all(system._can_rule_out(metric) for system in (self, baseline) for metric in metrics)
        can_rule_out = has_few_faults and (is_used or not self._photo_in_doubt)
        return judge_benefit(usable, self._scorer.rules, can_rule_out, is_itself)

    def _why_translations_are_poor(self) -> str:
        bleu, chrf, undetermined = map(self.mean, ("bleu", "chrf", "undetermined"))
        if bleu is not None and bleu < LOWEST_USEFUL_BLEU and (chrf or 0) < LOWEST_USEFUL_CHRF:
            return f"BLEU is only {number(bleu, 2)}. The model may be undertrained, or its lines out of order."
        if (undetermined or 0) > 50:
            return f"{number(undetermined, 0)}% of the translations that should state one gender do not."
        return ""

    def _why_likelihoods_tie(self) -> str:
        ties, lines = self.mean("ranking_ties") or 0, len(self._scorer.references.test)
        if ties <= TOLERATED_TIES * lines:
            return ""
        return f"On {ties:,.0f} of {lines:,} lines, reference and rival have the very same likelihood."


def _values(run: Run, counts: Mapping[Metric, Counts]) -> list[tuple[str, str, float | None]]:
    draws = dict.fromkeys(draw for rows in counts.values() for draw in rows)
    values = [(draw, m.name, m.score(rows[draw])) for draw in draws for m, rows in counts.items() if draw in rows]
    return values + [(draw, name, value) for draw, found in run.measured.items() for name, value in found.items()]
