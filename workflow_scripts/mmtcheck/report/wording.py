"""Results in words."""

from mmtcheck.evaluation.metrics.interface import Metric
from mmtcheck.evaluation.metrics.registry import metrics_among
from mmtcheck.evaluation.quick import NOT_FOR_A_PAPER
from mmtcheck.evaluation.results import SetResult, SystemResult
from mmtcheck.evaluation.wording import listed, number


def as_in_paper(metric: Metric, score: float, drop: float | None) -> str:
    """`80.9% (↓ 16.5%)`: the arrow shows what wrong images do to the score."""
    text = number(score, metric.digits) + metric.unit
    if drop is None:
        return text
    arrow = "" if round(drop, metric.digits) == 0 else "↓ " if drop > 0 else "↑ "
    return f"{text} ({arrow}{number(abs(drop), metric.digits)}{metric.unit})"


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
    return [caution for caution in found.cautions if caution != NOT_FOR_A_PAPER]


def verdict_in_full(found: SystemResult) -> str:
    """With all that qualifies it, so that it never looks plainer than it is."""
    if not found.verdict:
        return ""
    seeds = f"in {found.seeds_using} of {len(found.seeds)} seeds" if found.seeds_using and found.seeds[1:] else ""
    parts = [found.verdict, "slightly" if found.slight else "", seeds, "with cautions" if faults_of(found) else ""]
    return ", ".join(filter(None, parts))


def saving(found: SystemResult, words: int = 0) -> str:
    """What the right photo saves, and on which `words` most."""
    if found.photo_bits is None:
        return ""
    most = listed([f"“{own.word}”" for own in found.photo_words[:words]])
    where = f", most on {most}" if most else ""
    return f"Against a wrong photo, the right one saves {number(found.photo_bits, 2)} bits of a reference{where}."


def copying(result: SetResult) -> str:
    if not (scores := result.copy_scores):
        return ""
    each = [f"{number(scores[m.name], m.digits)} in {m.label}" for m in metrics_among(scores)]
    return f"Copying the source scores {listed(each)}."


def guessing(result: SetResult) -> str:
    score = result.majority_accuracy
    return "" if score is None else f"Always answering the commoner gender scores {number(score)}."
