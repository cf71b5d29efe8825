"""Numbers in words."""

from mmtcheck.evaluation.metrics.interface import Metric
from mmtcheck.evaluation.results import Estimate


def number(value: float | None, digits: int = 1) -> str:
    return "NA" if value is None else f"{value:z.{digits}f}"


def interval(estimate: Estimate, metric: Metric) -> str:
    if estimate.low is None:
        return "too few photos for an interval"
    return f"{number(estimate.low, metric.digits)} to {number(estimate.high, metric.digits)}"


def amount(value: float, metric: Metric) -> str:
    size = number(abs(value), metric.digits)
    return f"{size} points" if metric.unit else size


def p_value(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.2g}"


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def sentences(*parts: str) -> str:
    return " ".join(filter(None, parts))


def listed(words: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
