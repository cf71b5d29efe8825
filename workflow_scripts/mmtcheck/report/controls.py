"""Each system against its twin, in rows and in words."""

from collections.abc import Iterator

from mmtcheck.evaluation.metrics.registry import metrics_among
from mmtcheck.evaluation.results import Control, Estimate
from mmtcheck.evaluation.significance import LEVEL
from mmtcheck.evaluation.wording import amount, interval
from mmtcheck.report.findings import Findings
from mmtcheck.report.wording import mean_count
from mmtcheck.storage.tsv import Cell

HEADER = ["test_set", "control", "system", "twin", "metric", "of", "difference", "low", "high", "p"]
HEADER += ["changed", "twin_changed"]


def rows(findings: Findings) -> Iterator[list[Cell]]:
    for name, result in findings.sets.items():
        for control in result.controls:
            for of, differences in [("score", control.scores), ("drop", control.drops)]:
                for metric, found in differences.items():
                    numbers = [found.value, found.low, found.high, found.p, *(control.changed or [None, None])]
                    rounded = [None if value is None else float(f"{value:.4g}") for value in numbers]
                    yield [name, control.kind, control.system, control.twin, metric, of, *rounded]


def in_words(findings: Findings, test_set: str, control: Control) -> str:
    """By the metric that carries the system's verdict."""
    carrying = findings.sets[test_set].systems[control.system].verdict_metric
    [metric] = metrics_among([carrying if carrying in control.scores else next(iter(control.scores))])
    system, twin, score = findings.labels[control.system], findings.labels[control.twin], control.scores[metric.name]

    def change(found: Estimate) -> str:
        size = (
            f"{amount(found.value, metric)} {'higher' if found.value > 0 else 'lower'}" if found.value else "the same"
        )
        chance = ", which may be chance" if found.value and (found.p or 1) >= LEVEL else ""
        return f"{size} (95% interval of the difference: {interval(found, metric)}){chance}"

    sentences = [f"{system}, against {twin}: {metric.label} is {change(score)}."]
    if control.kind == "noise" and score.value > 0 and (score.p or 1) < LEVEL:
        sentences.append("That much comes from what the photos show, and not from regularising.")
    if control.kind == "word_dropout" and metric.name in control.drops:
        sentences.append(f"Its drop with wrong photos is {change(control.drops[metric.name])}.")
    if control.changed:
        own, twins = map(mean_count, control.changed)
        sentences.append(f"On average, a wrong photo changes {own} of its translations, against {twins}.")
    return " ".join(sentences)
