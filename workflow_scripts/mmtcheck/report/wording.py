"""Numbers and verdicts in words."""

from mmtcheck.evaluation.metrics.interface import Metric
from mmtcheck.evaluation.metrics.registry import METRICS
from mmtcheck.evaluation.results import Estimate, SetResult
from mmtcheck.settings.sections import Evaluation

LOWEST_USEFUL_BLEU = 5


def number(value: float | None, digits: int = 1) -> str:
    return "NA" if value is None else f"{value:z.{digits}f}"


def interval(estimate: Estimate, metric: Metric) -> str:
    if estimate.low is None:
        return "too few photos for an interval"
    return f"{number(estimate.low, metric.digits)} to {number(estimate.high, metric.digits)}"


def p_value(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.2g}"


def as_in_paper(metric: Metric, score: float, drop: float | None) -> str:
    """`80.9% (↓ 16.5%)`: the arrow shows what wrong images do to the score."""
    digits, unit = metric.digits, metric.unit
    text = number(score, digits) + unit
    if drop is None:
        return text
    arrow = "" if round(drop, digits) == 0 else "↓ " if drop > 0 else "↑ "
    return f"{text} ({arrow}{number(abs(drop), digits)}{unit})"


def reason(result: SetResult, system: str, rules: Evaluation) -> str:
    """The evidence behind a system's verdict."""
    metric, found = METRICS[result.verdict_metric], result.systems[system]
    drop = found.cells[metric.name].drop
    assert drop
    assert metric.margin
    size = number(abs(drop.value), metric.digits) + (metric.unit and " points")
    change = "does not change" if drop.value == 0 else f"{'falls' if drop.value > 0 else 'rises'} by {size}"
    text = f"With wrong photos, {metric.label} {change} (95% interval of the drop: {interval(drop, metric)})."
    margin = metric.margin(rules)
    if found.verdict == "ignores image":
        text += f" Any effect is within {margin:g} of zero."
        if (other := found.cells["bleu"].drop) and (other.low or 0) > rules.bleu_margin:
            text += f" But BLEU falls by {number(other.value, 2)}, so the image is used for something else."
    elif found.verdict == "inconclusive" and drop.low is not None and drop.high is not None:
        if -margin <= drop.low and drop.high <= margin:
            photos = "photos whose reference has a gender" if metric.unit else "photos"
            text += f" It takes {rules.min_photos} {photos} to rule out an effect."
        elif drop.high < 0:
            text += " Wrong photos do better: check that the files are not swapped."
        else:
            text += " That neither shows an effect nor rules one out."
    return f"{text} {caution(result, system)}".strip()


def caution(result: SetResult, system: str) -> str:
    """A verdict on a system that can hardly translate says little about its kind."""
    found = result.systems[system]
    if (bleu := found.cells["bleu"].score.value) < LOWEST_USEFUL_BLEU:
        return f"Beware: BLEU is only {number(bleu, 2)}. The model may be undertrained, or its lines out of order."
    if (undetermined := found.mean("undetermined") or 0) > 50:
        return f"Beware: {number(undetermined, 0)}% of the translations that should state one gender do not."
    return ""
