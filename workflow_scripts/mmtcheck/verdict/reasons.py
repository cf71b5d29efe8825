"""A decision in words. Results store these sentences, so every table and page says the same."""

from mmtcheck.metrics.contrast import CAPTIONS_OF_A_PHOTO, LINES_OF_A_SOURCE, Contrast
from mmtcheck.metrics.metric import Metric
from mmtcheck.stats.bootstrap import MIN_CLUSTERS
from mmtcheck.verdict.decision import Decision, Effect, HypothesisTest
from mmtcheck.verdict.evidence import Reason, VerdictInputs
from mmtcheck.verdict.sequential import SequentialTest
from mmtcheck.wording import counted, listed, sentences

NOT_FOR_A_PAPER = (
    "This quick check chose its lines and when to stop, so its scores and intervals are not for a paper. "
    "For those, run it without --quick."
)
FIXED = {
    Reason.NO_WRONG_PHOTOS: "It was not given wrong photos, so there is no verdict.",
    Reason.NO_SOUND_OUTPUT: "Too little of the output is sound to judge by.",
    Reason.TOO_MANY_FAULTS: "The output has too many faults to rule out an effect.",
    Reason.PHOTO_IN_DOUBT: "Nothing shows that the photo reaches the model, so it cannot be said to ignore it.",
    Reason.WRONG_PHOTOS_BETTER: "Wrong photos do better: check that no files or signs are swapped.",
}
# By the number of neighbouring lines that the test takes to depend on each other.
ASSUMPTIONS = {
    CAPTIONS_OF_A_PHOTO: "The lines' photos were not named (--images), so up to "
    f"{CAPTIONS_OF_A_PHOTO} neighbouring lines are assumed to share one.",
    LINES_OF_A_SOURCE: "The sources were not given (--source), so two neighbouring lines are assumed to share one.",
}


def explain(decision: Decision, evidence: VerdictInputs, test: HypothesisTest) -> str:
    """What was measured, why that gives this verdict, and how much the photo can be worth."""
    lead, at_most = evidence.lead, test.at_most
    if decision.metric is None:
        words = [FIXED[decision.reason]]
    elif isinstance(test, SequentialTest):
        words = _of_a_quick_check(decision.reason, decision.metric, evidence, test)
    else:
        words = _of_a_full_run(decision.reason, decision.metric, evidence, test.effect)
    if at_most is not None and not (lead.scale.is_bounded and at_most >= 100):
        worth = f"the photo is worth at most {lead.amount(at_most)} in {lead.label}"
        words.append(f"By a cautious bound, which allows for effects that too few lines show, {worth}.")
    if decision.lines_needed:
        words.append(f"About {decision.lines_needed:,} lines in all would settle it.")
    return sentences(*words)


def _of_a_full_run(reason: Reason, metric: Metric, evidence: VerdictInputs, effect: Effect | None) -> list[str]:
    [drop] = (drop for drop in evidence.drops if drop.metric is metric)
    if effect:
        return [_drop(drop), *_effect(drop, effect)]
    if reason is Reason.EFFECT_RULED_OUT:
        return [_drop(drop), *_limits(evidence)]
    if reason is Reason.NOT_WITHIN_MARGIN:
        margin = metric.amount(drop.scores.margin)
        return [_drop(drop), f"That may be chance, but a drop past the margin of {margin} is not ruled out."]
    return [_drop(drop), _why_open(reason, evidence)]


def _of_a_quick_check(reason: Reason, metric: Metric, evidence: VerdictInputs, test: SequentialTest) -> list[str]:
    """It chose its lines, so it gives a count of them and no interval."""
    differences = test.differences.get(metric, test.differences[test.lead])
    label = (metric if metric in test.differences else test.lead).label
    tally = (
        f"Of {counted(len(differences), 'line')}, the right photo gave the better {label} on "
        f"{(differences > 0).sum():,}, and the wrong one on {(differences < 0).sum():,}."
    )
    if reason is Reason.EFFECT_SHOWN:
        return [tally]
    if reason is Reason.EFFECT_RULED_OUT:
        return [tally, f"Any effect is within {metric.amount(metric.margin(evidence.rules))}."]
    if reason is Reason.NOT_WITHIN_MARGIN:
        return [tally, "The test set ended before the answer was known. The full check, without --quick, is sharper."]
    return [tally, _why_open(reason, evidence)]


def _why_open(reason: Reason, evidence: VerdictInputs) -> str:
    photos, shortage = evidence.drops[0].scores.photos, evidence.shortage
    if reason is Reason.TOO_FEW_TO_TEST:
        return f"It takes {MIN_CLUSTERS} photos to test that, and there are {photos}."
    if reason is Reason.TOO_FEW_PHOTOS:
        needed = evidence.rules.min_photos
        return f"It takes {needed} photos that bear on it to rule out an effect, and there are {photos}."
    if shortage and reason is Reason.GENDER_MISSING:
        return f"No reference is {shortage.gender}, and it takes {shortage.needed} such photos to rule out an effect."
    if shortage and reason is Reason.GENDER_RARE:
        few = f"{shortage.photos} photos with a {shortage.gender} reference"
        return f"But {few} are too few to rule out an effect on those."
    return FIXED[reason]


def _drop(drop: Contrast) -> str:
    value, metric = drop.estimate.value, drop.metric
    if value > 0:
        change = f"falls by {metric.amount(value)}"
    elif value < 0:
        change = f"rises by {metric.amount(value)}, which is a drop of {metric.number(value)}"
    else:
        change = "does not change"
    return f"With wrong photos, {metric.label} {change} (95% interval of the drop: {metric.interval(drop.estimate)})."


def _effect(drop: Contrast, effect: Effect) -> list[str]:
    metric, words = drop.metric, []
    if len(values := [seed.estimate.value for seed in drop.by_seed]) > 1:
        low, high = metric.number(min(values)), metric.number(max(values))
        spread = "" if low == high else f"; the drops run from {low} to {high}"
        words.append(f"The right photo is better in {effect.seeds} of {len(values)} seeds{spread}.")
    if others := [other.label for other in effect.metrics[1:]]:
        words.append(f"It shows in {listed(others)} too.")
    if effect.slight:
        words.append(f"The effect is real but slight: under the margin of {metric.amount(drop.scores.margin)}.")
    return words


def _limits(evidence: VerdictInputs) -> list[str]:
    margins = listed([f"{d.metric.amount(d.scores.margin)} in {d.metric.label}" for d in evidence.required])
    seeds = len(evidence.required[0].by_seed)
    words = [f"Any effect is within {margins}" + (f", in each of {seeds} seeds." if seeds > 1 else ".")]
    bounds = {drop.metric: drop.at_most for drop in evidence.drops if drop not in evidence.required}
    if stated := [f"{metric.amount(most)} in {metric.label}" for metric, most in bounds.items() if most is not None]:
        words.append(f"No other metric shows one, with drops of at most {listed(stated)}.")
    return words
