"""Results in words."""

from mmtcheck.evaluation.results import Ablation, SetResult, SystemResult
from mmtcheck.evaluation.table import PromptSpread, Results
from mmtcheck.metrics.metric import Metric
from mmtcheck.metrics.registry import metric_named, metrics_among
from mmtcheck.stats.bootstrap import Estimate
from mmtcheck.stats.significance import LEVEL
from mmtcheck.verdict.evidence import Reason
from mmtcheck.verdict.reasons import NOT_FOR_A_PAPER
from mmtcheck.wording import counted, listed, number, p_value, sentences

# What a cell says beside `inconclusive`, where more lines would not change that.
IN_A_WORD = {
    Reason.DOES_NOT_TRANSLATE: "does not translate",
    Reason.DESCRIBES_PHOTOS: "may describe the photo",
    Reason.DEPENDS_ON_READING: "has several readings",
    Reason.WRONG_PHOTOS_BETTER: "wrong photos do better",
    Reason.UNEVEN_REFUSALS: "refuses by photo",
}


def as_in_paper(metric: Metric, score: float, drop: float | None) -> str:
    """`80.9% (↓ 16.5%)`: the arrow shows what wrong images do to the score."""
    text = metric.number(score) + metric.scale.unit
    if drop is None:
        return text
    arrow = "" if round(drop, metric.scale.digits) == 0 else "↓ " if drop > 0 else "↑ "
    return f"{text} ({arrow}{number(abs(drop), metric.scale.digits)}{metric.scale.unit})"


def mean_count(value: float) -> str:
    """A mean of counts is never rounded to a whole number: 0 would stand for 0.4."""
    if value.is_integer():
        return f"{value:,.0f}"
    digits = 1 if 0.05 < value % 1 < 0.95 else 3
    return f"{value:,.{digits}f}"


def figure(value: float | None, digits: int) -> str:
    """A metric without digits is a count."""
    return number(value, digits) if digits or value is None else mean_count(value)


def meaning_of(metric: Metric) -> str:
    """As a sentence."""
    return f"{metric.meaning[:1].upper()}{metric.meaning[1:]}."


def faults_of(found: SystemResult) -> list[str]:
    """Its cautions, but for a quick check's, which is said once for all results."""
    return [caution for caution in found.cautions if caution != NOT_FOR_A_PAPER or not found.lines_run]


def verdict_in_full(found: SystemResult) -> str:
    """With all that qualifies it, so that it never looks plainer than it is."""
    if not found.verdict:
        return ""
    seeds = f"in {found.seeds_using} of {len(found.seeds)} seeds" if found.seeds_using and found.seeds[1:] else ""
    cause = IN_A_WORD.get(found.reason_code) if found.reason_code else None
    parts = [
        found.verdict,
        cause,
        "slightly" if found.slight else "",
        seeds,
        overriding(found),
        "with cautions" if faults_of(found) else "",
    ]
    return ", ".join(filter(None, parts))


def overriding(found: SystemResult) -> str:
    """What a cell says of a system that lets the photo overrule a clear source."""
    if not found.overrides or not found.overrides.is_shown:
        return ""
    return f"overrides clear text ({number(found.overrides.value, 0)}%)"


def overrides_in_words(found: SystemResult) -> str:
    if not (overrides := found.overrides):
        return ""
    metric, estimate, asked = metric_named(overrides.metric), overrides.estimate, len(overrides.lines)
    if not estimate:
        return f"Its answers to all {counted(asked, 'clear source')} have faults, such as refusals, so none is judged."
    spread = "" if estimate.low == estimate.high else f" (95% interval {metric.interval(estimate)})"
    faulty = asked - overrides.counted
    return sentences(
        f"A contrary photo overrules {number(estimate.value)}% of {counted(overrides.counted, 'clear source')}"
        f"{spread}, by {metric.label} and net of its errors with the right photo.",
        "Below 0, it errs more with the right one." if estimate.value < 0 else "",
        f"Answers with a fault, such as a refusal, leave out {faulty:,} more." if faulty else "",
    )


def with_interval(metric: Metric, estimate: Estimate | None) -> str:
    if estimate is None:
        return ""
    spread = "" if estimate.low == estimate.high else f" ({metric.interval(estimate)})"
    return metric.number(estimate.value) + spread


def cxmi_in_words(found: SystemResult, words: int = 0) -> str:
    """What the right photo saves, and on which `words` most."""
    if found.photo_bits is None:
        return ""
    most = listed([f"“{word.word}”" for word in found.photo_words[:words]])
    where = f", most on {most}" if most else ""
    return f"Against a wrong photo, the right one saves {number(found.photo_bits, 2)} bits of a reference{where}."


def copying(result: SetResult) -> str:
    if not (scores := result.copy_scores):
        return ""
    each = [f"{m.number(scores[m.name])} in {m.label}" for m in metrics_among(scores)]
    return f"Copying the source scores {listed(each)}."


def guessing(result: SetResult) -> str:
    score = result.majority_accuracy
    return "" if score is None else f"Always answering the commoner gender scores {number(score)}."


def ablation_in_words(results: Results, test_set: str, ablation: Ablation) -> str:
    """By the metric in which the drops are compared, or else the one that carries the system's verdict."""
    carrying = ablation.leading_metric or results.sets[test_set].systems[ablation.system].verdict_metric
    metric = metric_named(carrying if carrying in ablation.scores else next(iter(ablation.scores)))
    system, twin, score = results.labels[ablation.system], results.labels[ablation.twin], ablation.scores[metric.name]

    def change(found: Estimate) -> str:
        chance = ", which may be chance" if found.value and (found.p or 1) >= LEVEL else ""
        return f"{metric.change(found.value)} (95% interval of the difference: {metric.interval(found)}){chance}"

    said = [f"{system}, against {twin}: {metric.label} is {change(score)}."]
    if ablation.kind == "noise" and score.value > 0 and (score.p or 1) < LEVEL:
        said.append("That much comes from what the photos show, and not from regularising.")
    if ablation.kind == "word_dropout" and metric.name in ablation.drops:
        said.append(f"Its drop with wrong photos is {change(ablation.drops[metric.name])}.")
    if ablation.changed:
        ours, theirs = map(mean_count, ablation.changed)
        said.append(f"On average, a wrong photo changes {ours} of its translations, against {theirs}.")
    return sentences(*said)


def spread_in_words(spread: PromptSpread) -> str:
    metric = spread.metric
    low, high = metric.number(spread.lowest), metric.number(spread.highest)
    test = "" if spread.p is None else f", {p_value(spread.p)}"
    verdicts = f" Its verdict changes too: {listed(spread.verdicts)}." if len(spread.verdicts) > 1 else ""
    return (
        f"On {spread.test_set}, the prompt alone moves the {metric.label} of {spread.model} by "
        f"{metric.amount(spread.size)} ({low} to {high}{test}).{verdicts}"
    )


def probes_in_words(found: SystemResult) -> str:
    if not found.probe_drops or not found.leading_metric:
        return ""
    metric = metric_named(found.leading_metric)
    drops = [
        f"{name} {metric.number(drop.value)} ({metric.interval(drop)})" for name, drop in found.probe_drops.items()
    ]
    return f"The drop in {metric.label} under each probe, with its 95% interval: {'; '.join(drops)}."


def legend(results: Results) -> str:
    means = "Means over seeds. " if any(found.seeds[1:] for *_, found in results.cells()) else ""
    alone = " Each verdict stands alone: it is not corrected for the others." if results.corrected_verdicts else ""
    return f"{means}In brackets, the change with wrong images, in points: ↓ means that they lower the score.{alone}"


def notes(results: Results) -> list[str]:
    """What a reader has to know of each test set."""
    said = {name: f"{origin.description}." for name, origin in results.origins.items()}
    texts = {
        name: sentences(said.get(name, ""), copying(found), guessing(found)) for name, found in results.sets.items()
    }
    of_sets = [f"{name}: {text}" for name, text in texts.items() if text]
    return of_sets + list(map(spread_in_words, results.main_prompt_spreads))
