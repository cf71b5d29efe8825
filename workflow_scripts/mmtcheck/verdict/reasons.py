"""A decision in words. Results store these sentences, so every table and page says the same."""

from typing import NamedTuple

import numpy as np

from mmtcheck.metrics.contrast import CAPTIONS_OF_A_PHOTO, LINES_OF_A_SOURCE, Contrast
from mmtcheck.metrics.metric import Metric
from mmtcheck.outputs.run import Fault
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
NO_WRONG_PHOTOS = "It was not given wrong photos, so there is no verdict."
TRANSLATE_TOO = "Check its translations too, without --rank-only."
MORE_LINES = "Test more lines, on as many different photos."


class Cause(NamedTuple):
    """Why a verdict is open, and what to do about it."""

    words: str = ""
    next_step: str = ""


CAUSES = {
    Reason.DOES_NOT_TRANSLATE: Cause(
        "It does not translate: what it says, or finds likely, hardly follows the source. A model that only describes "
        "photos has a drop too, so its scores say nothing of translation.",
        "Check that it gets the source and knows both languages, and that the sources and any files of outputs are in "
        "the references' order.",
    ),
    Reason.DEPENDS_ON_READING: Cause(
        "Its answers have more than one part that could be the translation, and the verdict depends on which "
        "is scored.",
        ASK_PLAINLY,
    ),
    Reason.PHOTO_IN_DOUBT: Cause(
        "Nothing shows that the photo reaches the model, so it cannot be said to ignore it.",
        "Check that the server has loaded the model's vision part, and that no gateway drops images.",
    ),
    Reason.AT_CEILING: Cause(
        "It ranks nearly every line right under every photo, so ranking could not have shown an effect.", TRANSLATE_TOO
    ),
    Reason.TRANSLATIONS_NEEDED: Cause(
        "The references are likelier with the right photo, so its translations may use it where the rivals "
        "do not test.",
        TRANSLATE_TOO,
    ),
    Reason.WRONG_PHOTOS_BETTER: Cause(
        "The photo has an effect, but wrong photos do better.", "Check that no files or signs are swapped."
    ),
    Reason.UNEVEN_REFUSALS: Cause(
        "How often it refuses depends on the photo. So the photo has an effect, but none is shown on how "
        "it translates.",
        "Tell it to translate whatever the photo shows, with --prompt.",
    ),
}
ASK_AGAIN = "Run the same command again, which asks for those anew. In your own files, make those lines again."
NEXT_STEPS = {
    Fault.CUT_OFF: "Raise --max-tokens, unless those answers are loops.",
    Fault.OUTAGE: ASK_AGAIN,
    Fault.ERROR_MESSAGE: ASK_AGAIN,
    Fault.REJECTED: "Read the server's message in lines.tsv, and mend or remove those lines.",
    Fault.EMPTY: "Raise --max-tokens, or try another --prompt.",
    Fault.FAIRSEQ_LOG: "Take the translations from its log with: grep ^H LOG | sort -V | cut -f3",
    Fault.HEDGE: "Tell it to choose one gender, with --prompt.",
    **dict.fromkeys(
        [Fault.REFUSAL, Fault.NO_TRANSLATION, Fault.CANNED],
        "Tell it with --prompt to translate whatever the photo shows, and to answer with the translation alone.",
    ),
}
# By the number of neighbouring lines that the test takes to depend on each other.
ASSUMPTIONS = {
    CAPTIONS_OF_A_PHOTO: "The lines' photos were not named (--images), so up to "
    f"{CAPTIONS_OF_A_PHOTO} neighbouring lines are assumed to share one.",
    LINES_OF_A_SOURCE: "The sources were not given (--source), so two neighbouring lines are assumed to share one.",
}


def explain(decision: Decision, evidence: VerdictInputs, at_most: float | None) -> str:
    """What was measured, and how much the photo can be worth."""
    lead, named = evidence.lead, [drop for drop in evidence.drops if drop.metric is decision.metric]
    words = list(map(_drop, named))
    if decision.effect:
        words += _effect(named[0], decision.effect)
    elif decision.reason is Reason.EFFECT_RULED_OUT:
        words += _limits(evidence)
    elif decision.reason is Reason.NOT_WITHIN_MARGIN:
        margin = named[0].metric.amount(named[0].scores.margin)
        words.append(f"That may be chance, but a drop past the margin of {margin} is not ruled out.")
    elif decision.reason is Reason.UNEVEN_REFUSALS and evidence.answered:
        words.append(_drop(evidence.answered))
    is_telling = decision.reason not in (Reason.WRONG_PHOTOS_BETTER, Reason.UNEVEN_REFUSALS)
    if is_telling and at_most is not None and not (lead.scale.is_bounded and at_most >= 100):
        words.append(f"The photo is worth at most {lead.amount(at_most)} in {lead.label}.")
    return sentences(*words)


def tally(metric: Metric, differences: np.ndarray) -> str:
    """For an effect at which a quick check stopped. It chose its lines, so it gives a count and no interval."""
    return (
        f"Of {counted(len(differences), 'line')}, the right photo gave the better {metric.label} on "
        f"{(differences > 0).sum():,}, and the wrong one on {(differences < 0).sum():,}."
    )


def cause_of(decision: Decision, evidence: VerdictInputs) -> Cause:
    """For an open verdict that does not come from faults."""
    if decision.reason in CAUSES:
        return CAUSES[decision.reason]
    if decision.reason is Reason.DESCRIBES_PHOTOS:
        return Cause(
            f"With wrong photos, about {number(100 * evidence.described)}% of its outputs hold a text that does not "
            "translate their line. If that describes the photo, it could account for the drop.",
            ASK_PLAINLY,
        )
    needed = decision.lines_needed
    return Cause(
        _too_few(decision, evidence), f"About {needed:,} lines in all would settle it." if needed else MORE_LINES
    )


def cause_in_faults(fault: Fault, share: float, left_out: int, lines: int) -> Cause:
    """`share` of the answers have that fault, which is the commonest."""
    return Cause(
        f"It gives {fault} in {number(100 * share)}% of its answers. The test must leave out {left_out:,} of the "
        f"{lines:,} lines, and those are too many faults to rule out an effect.",
        NEXT_STEPS.get(fault, ASK_PLAINLY),
    )


def _too_few(decision: Decision, evidence: VerdictInputs) -> str:
    reason, shortage, photos = decision.reason, evidence.shortage, evidence.drops[0].scores.photos
    if reason is Reason.NOT_WITHIN_MARGIN:
        return "Its outputs vary with the photo, and these lines are too few to tell a small effect from chance."
    if shortage and reason is Reason.GENDER_MISSING:
        return f"There is no {shortage.kind}, and it takes {shortage.needed} photos with one to rule out an effect."
    if shortage and reason is Reason.GENDER_RARE:
        return f"The {shortage.photos} photos with a {shortage.kind} are too few to rule out an effect on those."
    if reason is Reason.TOO_FEW_TO_TEST:
        return f"It takes {MIN_CLUSTERS} photos to test a drop, and there are {photos}."
    needed = evidence.rules.min_photos
    return f"It takes {needed} photos to rule out an effect, and {evidence.lead.label} scores only {photos}."


def _drop(drop: Contrast) -> str:
    value, metric = drop.untested.value, drop.metric
    if value > 0:
        change = f"falls by {metric.amount(value)}"
    elif value < 0:
        change = f"rises by {metric.amount(value)}, which is a drop of {metric.number(value)}"
    else:
        change = "does not change"
    return f"With wrong photos, {metric.label} {change} (95% interval of the drop: {metric.interval(drop.untested)})."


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
