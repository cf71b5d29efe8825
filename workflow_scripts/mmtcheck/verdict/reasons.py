"""A decision in words. Results store these sentences, so every table and page says the same."""

import numpy as np

from mmtcheck.metrics.contrast import CAPTIONS_OF_A_PHOTO, LINES_OF_A_SOURCE, Contrast
from mmtcheck.metrics.metric import Metric
from mmtcheck.stats.bootstrap import MIN_CLUSTERS
from mmtcheck.verdict.decision import Decision, Effect
from mmtcheck.verdict.evidence import Reason, VerdictInputs
from mmtcheck.wording import counted, listed, number, sentences

NOT_FOR_A_PAPER = (
    "This quick check chose its lines and when to stop, so its scores and intervals are not for a paper. "
    "For those, run it without --quick."
)
NEVER_CHANGED = (
    "Nothing ever changed with the photo. If it should have, check that your function or server passes the photo on, "
    "and that each output was made with its own photo."
)
ASK_PLAINLY = (
    "Ask for the translation alone, as with --prompt 'Translate into {language}. Answer with the translation only: "
    "{source}', or have your function or files hold nothing else."
)
FIXED = {
    Reason.NO_WRONG_PHOTOS: "It was not given wrong photos, so there is no verdict.",
    Reason.DOES_NOT_TRANSLATE: "It does not translate: what it says, or finds likely, hardly follows the source. A "
    "model that only describes photos has a drop too, so its scores say nothing of translation. Check that it gets "
    "the source and knows both languages, and that the sources and any files of outputs are in the references' order.",
    Reason.DEPENDS_ON_READING: "Its answers have more than one part that could be the translation, and the verdict "
    f"depends on which is scored. {ASK_PLAINLY}",
    Reason.NO_SOUND_OUTPUT: "Too little of the output is sound to judge by.",
    Reason.TOO_MANY_FAULTS: "The output has too many faults to rule out an effect.",
    Reason.PHOTO_IN_DOUBT: "Nothing shows that the photo reaches the model, so it cannot be said to ignore it.",
    Reason.AT_CEILING: "It is nearly always right under every photo, so this metric could not have shown an effect. "
    "Its translations could: check them too, without --rank-only.",
    Reason.TRANSLATIONS_NEEDED: "But the references are likelier with the right photo, so its translations may use "
    "it where the rivals do not test. Check them too, without --rank-only.",
    Reason.WRONG_PHOTOS_BETTER: "So the photo has an effect, and wrong photos do better. Check that no files or signs "
    "are swapped.",
}
# By the number of neighbouring lines that the test takes to depend on each other.
ASSUMPTIONS = {
    CAPTIONS_OF_A_PHOTO: "The lines' photos were not named (--images), so up to "
    f"{CAPTIONS_OF_A_PHOTO} neighbouring lines are assumed to share one.",
    LINES_OF_A_SOURCE: "The sources were not given (--source), so two neighbouring lines are assumed to share one.",
}


def explain(decision: Decision, evidence: VerdictInputs, at_most: float | None) -> str:
    """What was measured, why that gives this verdict, and how much the photo can be worth."""
    lead = evidence.lead
    words = [_drop(drop) for drop in evidence.drops if drop.metric is decision.metric] + _why(decision, evidence)
    is_telling = decision.reason not in (Reason.WRONG_PHOTOS_BETTER, Reason.UNEVEN_REFUSALS)
    if is_telling and at_most is not None and not (lead.scale.is_bounded and at_most >= 100):
        words.append(f"The photo is worth at most {lead.amount(at_most)} in {lead.label}.")
    if decision.lines_needed:
        words.append(f"About {decision.lines_needed:,} lines in all would settle it.")
    return sentences(*words)


def tally(metric: Metric, differences: np.ndarray) -> str:
    """For an effect at which a quick check stopped. It chose its lines, so it gives a count and no interval."""
    return (
        f"Of {counted(len(differences), 'line')}, the right photo gave the better {metric.label} on "
        f"{(differences > 0).sum():,}, and the wrong one on {(differences < 0).sum():,}."
    )


def _why(decision: Decision, evidence: VerdictInputs) -> list[str]:
    reason, shortage = decision.reason, evidence.shortage
    if reason is Reason.DESCRIBES_PHOTOS:
        return [
            f"With wrong photos, about {number(100 * evidence.described)}% of its outputs hold a text that does not "
            f"translate their line. If that describes the photo, it could account for the drop. {ASK_PLAINLY}"
        ]
    if evidence.answered and reason is Reason.UNEVEN_REFUSALS:
        return [_drop(evidence.answered), "So the photo has an effect, but none is shown on how it translates."]
    if reason in FIXED:
        return [FIXED[reason]]
    [drop] = (drop for drop in evidence.drops if drop.metric is decision.metric)
    if decision.effect:
        return _effect(drop, decision.effect)
    if reason is Reason.EFFECT_RULED_OUT:
        return _limits(evidence)
    if reason is Reason.NOT_WITHIN_MARGIN:
        margin = drop.metric.amount(drop.scores.margin)
        return [f"That may be chance, but a drop past the margin of {margin} is not ruled out."]
    if shortage and reason is Reason.GENDER_MISSING:
        return [f"There is no {shortage.kind}, and it takes {shortage.needed} photos with one to rule out an effect."]
    if shortage and reason is Reason.GENDER_RARE:
        return [f"But {shortage.photos} photos with a {shortage.kind} are too few to rule out an effect on those."]
    if reason is Reason.TOO_FEW_TO_TEST:
        return [f"It takes {MIN_CLUSTERS} photos to test that, and there are {drop.scores.photos}."]
    needed = evidence.rules.min_photos
    return [f"It takes {needed} photos that bear on it to rule out an effect, and there are {drop.scores.photos}."]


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
