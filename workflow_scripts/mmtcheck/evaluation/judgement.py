"""From one system's scores to its result: the verdict, the benefit, and their reasons."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from mmtcheck.evaluation import causes
from mmtcheck.evaluation.lines import line_results, overrides_of
from mmtcheck.evaluation.results import Conclusion, LineResult, SystemResult
from mmtcheck.evaluation.system import SystemEvaluation
from mmtcheck.metrics.contrast import Difference
from mmtcheck.metrics.cxmi import Cxmi
from mmtcheck.metrics.metric import Metric
from mmtcheck.outputs.run import RunFacts
from mmtcheck.stats.significance import LEVEL, holm
from mmtcheck.testsets.conditions import NO_PHOTO, WRONG
from mmtcheck.verdict.decision import Benefit, Decision, PermutationTest, decide, judge_benefit
from mmtcheck.verdict.evidence import NOT_OF_TRANSLATIONS, Reason, Shortage, VerdictInputs
from mmtcheck.verdict.reasons import ASSUMPTIONS, NEVER_CHANGED, NO_WRONG_PHOTOS, NOT_FOR_A_PAPER, Cause, explain, tally
from mmtcheck.verdict.sequential import SequentialTest
from mmtcheck.wording import sentences

MOSTLY_RIGHT = 80


class OtherReading(NamedTuple):
    """The system with another part of its answers scored."""

    system: SystemEvaluation
    may_be_draft: bool


def result_of(
    system: SystemEvaluation,
    readings: Iterable[OtherReading],
    baseline: SystemEvaluation | None,
    quick: SequentialTest | None,
) -> SystemResult:
    """Without a `baseline`, it is compared with itself without photos."""
    references, first = system.scorer.references, next(iter(system.runs.values()))
    compared = None if system is baseline else baseline or system.without_photos()
    others = compared.scores if compared else {}
    gains = {m: scores.over(others[m]) for m, scores in system.scores.items() if m in others and m.policy.quality}
    ordered = _in_order(system, quick)
    judge = next((metric for metric in ordered if metric in system.accuracies), None)
    cxmi = Cxmi.of(references.test, list(system.runs.values()))
    lines = line_results(system, judge, cxmi)
    conclusion = _conclusion(system, readings, quick, lines)
    is_used = conclusion.verdict == "uses image"

    benefit: Benefit | None = "inconclusive" if compared else None
    remarks = []
    if compared and conclusion.reason_code not in NOT_OF_TRANSLATIONS:
        benefit, words = _benefit(system, compared, gains, is_used, is_itself=compared is not baseline)
        remarks.append(words)
    if (conclusion.verdict, benefit) == ("ignores image", "helps"):
        remarks.append("Since any photo will do, that gain does not come from what the photo shows.")
    if whole := references.test.sampled_from:
        remarks.append(f"This is a seeded sample: {len(references.test):,} of the test set's {whole:,} lines.")
    cautions = [caution for faults in system.faults for caution in faults.cautions]
    if not system.has_mostly_faults:  # Otherwise they are the cause, and have their own cautions.
        cautions.append(system.poor_translations)
    cautions += [system.many_ties, NOT_FOR_A_PAPER if quick else ""]

    # A quick check's lines were chosen, so no part of them has an interval.
    lead = None if quick else next(iter(ordered), None)
    stated = first.metadata.model_dump(include=set(RunFacts.model_fields)) | conclusion.model_dump()
    stated["reason"] = sentences(conclusion.reason, *remarks)
    stated["photo_arrives"] = is_used or first.metadata.photo_arrives
    stated["reads_source"] = system.reads_source
    return SystemResult(
        **stated,
        seeds=list(system.runs),
        scores=system.values,
        cells={metric.name: system.cell(metric, gains.get(metric)) for metric in system.scores},
        details=system.details(),
        probe_drops=system.probe_drops(conclusion.leading_metric),
        photo_bits=cxmi.mean_bits() if cxmi else None,
        photo_words=cxmi.decided_words() if cxmi else [],
        overrides=overrides_of(system) if conclusion.verdict and system.reads_source is not False else None,
        group_metric=lead.name if lead else None,
        groups=system.scorer.breakdown.of(system.scores[lead], system.drops.get(lead)) if lead else {},
        line_metric=judge.name if judge else None,
        lines=lines,
        benefit=benefit,
        cautions=list(dict.fromkeys(filter(None, cautions))),
        lines_run=len(references.test) if quick else None,
        is_text_only=not conclusion.verdict and (system is baseline or first.made_here or first.is_text_only),
    )


def _conclusion(
    system: SystemEvaluation,
    readings: Iterable[OtherReading],
    quick: SequentialTest | None,
    lines: Sequence[LineResult],
) -> Conclusion:
    if not (evidence := _evidence(system, quick)):
        return Conclusion(verdict=None, reason=NO_WRONG_PHOTOS, reason_code=Reason.NO_WRONG_PHOTOS)
    stopped = quick if quick and quick.effect else None
    test = stopped or PermutationTest(evidence.drops)
    decision = decide(evidence, test.effect)
    if decision.verdict != "inconclusive" and not all(_bears_out(other, decision, quick) for other in readings):
        decision = Decision(Reason.DEPENDS_ON_READING)

    at_most = next((drop.at_most for drop in evidence.drops if drop.metric is evidence.lead), None)
    if decision.reason in NOT_OF_TRANSLATIONS:
        at_most, words = None, []
    elif stopped and decision.metric:  # Lines that were chosen to mislead bound nothing.
        at_most, words = 100.0, [tally(decision.metric, stopped.differences[decision.metric])]
    else:
        words = [explain(decision, evidence, at_most), *_remarks(system, decision, evidence)]
    cause, example = Cause(), ""
    if decision.verdict == "inconclusive":
        cause, example = causes.cause(system, decision, evidence), causes.example(decision.reason, lines)
    return Conclusion(
        verdict=decision.verdict,
        reason=sentences(cause.words, example, cause.next_step, *words),
        reason_code=decision.reason,
        cause=cause.words,
        example=example,
        next_step=cause.next_step,
        leading_metric=evidence.lead.name,
        verdict_metric=decision.metric.name if decision.metric else None,
        p_value=None if decision.reason in NOT_OF_TRANSLATIONS else test.p_value,
        seeds_using=decision.effect.seeds if decision.effect else 0,
        slight=decision.effect.slight if decision.effect else False,
        at_most=at_most,
        lines_needed=decision.lines_needed,
    )


def _bears_out(other: OtherReading, decision: Decision, quick: SequentialTest | None) -> bool:
    """A model uses the image if its final answer does, whatever its draft."""
    if other.may_be_draft and decision.effect:
        return True
    evidence = _evidence(other.system, quick, reads_source=True)
    return bool(evidence and decide(evidence, PermutationTest(evidence.drops).effect).verdict == decision.verdict)


def _in_order(system: SystemEvaluation, quick: SequentialTest | None = None) -> list[Metric]:
    """The metrics that have a part in the verdict, the leading one first. One at its ceiling leads only if all are.

    A quick check's lead is the whole test set's, which its few lines would not choose.
    """
    leading = [metric for metric in [*([quick.lead] if quick else []), *system.leading] if metric in system.scores]
    ordered = dict.fromkeys([*sorted(leading, key=system.is_at_ceiling)[:1], *leading, *system.scores])
    return [metric for metric in ordered if metric.policy.margin]


def _evidence(
    system: SystemEvaluation, quick: SequentialTest | None, reads_source: bool | None = None
) -> VerdictInputs | None:
    """None without wrong photos."""
    if not (metrics := [metric for metric in _in_order(system, quick) if system.scores[metric].has(WRONG)]):
        return None
    references, lead, by_metric = system.scorer.references, metrics[0], system.drops
    required = [lead, *(metric.policy.balanced for metric in system.leading)]
    drops = [by_metric[metric] for metric in metrics if metric in by_metric]
    # A set of one kind of line puts a model that looks at the ceiling, so the metric that would have led counts too.
    guarded = [by_metric[metric].scores for metric in [*system.leading[:1], lead] if metric in by_metric]
    return VerdictInputs(
        lead=lead,
        drops=drops,
        required=[drop for drop in drops if drop.metric in required],
        obstacle=_obstacle(system, lead),
        shortage=next(filter(None, (Shortage.of(scores, references) for scores in guarded)), None),
        reads_source=reads_source or system.reads_source,
        described=system.described,
        answered=system.drop_in_answers,
        lines=len(references.test),
        rules=system.scorer.rules,
    )


def _obstacle(system: SystemEvaluation, lead: Metric) -> Reason | None:
    if lead not in system.drops or not system.can_rule_out(lead):
        return Reason.TOO_MANY_FAULTS
    if system.photo_in_doubt:
        return Reason.PHOTO_IN_DOUBT
    if system.is_at_ceiling(lead):
        return Reason.AT_CEILING
    # Without translations, only the references' likelihood can show a use of the photo that the rivals do not test.
    if not system.translates and (drop := system.drop_in_likelihood) and min(holm(drop.p_values)) < LEVEL:
        return Reason.TRANSLATIONS_NEEDED
    return None


def _remarks(system: SystemEvaluation, decision: Decision, evidence: VerdictInputs) -> list[str]:
    words = []
    if decision.verdict == "ignores image":
        words.append("" if any(run.changes_with_photo for run in system.runs.values()) else NEVER_CHANGED)
        words.append(_whether_the_text_tells(system))
    if not decision.effect and evidence.lead not in system.leading[:1] and system.is_at_ceiling(system.leading[0]):
        words.append(f"As {system.leading[0].label} is at its ceiling under every photo, {evidence.lead.label} leads.")
    left_out = max(int(faults.lines.sum()) for faults in system.faults)
    if left_out and decision.reason not in causes.OF_FAULTS:
        words.append(f"The test leaves out faulty translations, on {left_out:,} of the sentences.")
    if system.has_hedges:
        words.append("A hedge scores half in gender accuracy, and no other test counts its line.")
    return [*words, ASSUMPTIONS.get(system.scorer.clusters.block, "")]


def _whether_the_text_tells(system: SystemEvaluation) -> str:
    """Where a model is right without the photo, a test set cannot show whether it would look."""
    metric = system.leading[0]
    without = system.mean(metric.name, NO_PHOTO)
    score = system.mean(metric.name, WRONG) if without is None else without
    enough: float = MOSTLY_RIGHT
    if kinds := metric.kinds(system.scorer.references):
        counts = [kinds.of_line.count(kind) for kind in (0, 1)]
        enough = max(enough, 50 + 50 * max(counts) / sum(counts))  # halfway from a guess to all right
    if score is None or score < enough or not metric.scale.is_bounded:
        return ""
    how = "Even with wrong photos" if without is None else "Without a photo"
    return (
        f"{how} it scores {metric.number(score)} in {metric.label}, so the text already tells, or it has learnt these "
        "sentences by heart. This test set leaves little for a photo to add."
    )


def _benefit(
    system: SystemEvaluation,
    baseline: SystemEvaluation,
    gains: Mapping[Metric, Difference],
    is_used: bool,
    is_itself: bool,
) -> tuple[Benefit, str]:
    """On the sentences that have no fault in either, and only by likelihoods if the baseline hardly translates."""
    metrics, both = [metric for metric in _in_order(system) if metric in gains], (system, baseline)
    usable = {}
    for metric in metrics:
        if metric.policy.reads_translations and baseline.poor_translations:
            continue
        skipped = np.any(list(map(metric.lines_to_skip, system.faults + baseline.faults)), axis=0)
        ours, theirs = (either.scores[metric].without([skipped] * len(either.runs)) for either in both)
        if ours.exists and theirs.exists:
            usable[ours] = ours.over(theirs)
    has_few_faults = all(either.can_rule_out(metric) for either in both for metric in metrics)
    can_rule_out = has_few_faults and (is_used or not system.photo_in_doubt)
    return judge_benefit(usable, system.described, can_rule_out, is_itself)
