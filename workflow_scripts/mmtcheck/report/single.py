"""One system's result, as `mmtcheck score` prints it."""

from typing import Any

from tabulate import tabulate

from mmtcheck.evaluation.conditions import CONDITIONS
from mmtcheck.evaluation.metrics.registry import METRICS
from mmtcheck.evaluation.results import SetResult
from mmtcheck.report.wording import number, p_value, reason
from mmtcheck.settings.sections import Evaluation

LABELS = {name: metric.label for name, metric in METRICS.items() if metric.statistics}


def as_record(result: SetResult) -> dict[str, Any]:
    (system,) = result.systems.values()
    record: dict[str, Any] = {metric: system.mean(metric) for metric in LABELS}
    record |= result.model_dump(include={"sentences", "photos", "gendered", "majority_accuracy"})
    for metric in (name for name in LABELS if METRICS[name].place != "details"):
        cell = system.cells.get(metric)
        estimates = {metric: cell and cell.score}
        if system.verdict:
            estimates[f"{metric}_drop"] = cell and cell.drop
        for name, estimate in estimates.items():
            record[name] = estimate.value if estimate else None
            record[f"{name}_interval"] = [estimate.low, estimate.high] if estimate else None
    if drop := system.cells[result.verdict_metric].drop:
        record |= {"p_value": drop.p, "verdict": system.verdict, "verdict_metric": result.verdict_metric}
    for condition in CONDITIONS[1:]:
        if system.mean(result.verdict_metric, condition) is not None:
            record[condition.name] = {metric: system.mean(metric, condition) for metric in LABELS}
    return record | {"signatures": result.signatures}


def as_text(result: SetResult, rules: Evaluation) -> str:
    ((name, system),) = result.systems.items()
    conditions = [condition for condition in CONDITIONS if system.mean(result.verdict_metric, condition) is not None]
    rows = [
        [label, *(number(value, 2) for value in values)]
        for metric, label in LABELS.items()
        if (values := [system.mean(metric, condition) for condition in conditions]) != [None] * len(conditions)
    ]
    headers = ["", *(condition.label for condition in conditions)]
    alignment = ["left"] + ["right"] * len(conditions)
    lines = [tabulate(rows, headers, disable_numparse=True, colalign=alignment), ""]
    lines.append(f"{result.sentences:,} sentences, of which {result.gendered:,} have a gender.")
    if result.majority_accuracy is not None:
        lines[-1] += f" Always answering the commoner one scores {number(result.majority_accuracy)}."
    if drop := system.cells[result.verdict_metric].drop:
        p = "" if drop.p is None else f" ({p_value(drop.p)})"
        lines += [f"Verdict: {system.verdict}{p}.", reason(result, name, rules)]
    return "\n".join([*lines, "", *(f"{metric}: {text}" for metric, text in result.signatures.items())])
