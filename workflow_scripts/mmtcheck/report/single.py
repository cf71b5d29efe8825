"""One system's result, as `--json` and the Python API give it, and as the terminal shows it."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from tabulate import tabulate

from mmtcheck.evaluation.results import SetResult, SystemResult
from mmtcheck.evaluation.table import BASELINE, SYSTEM, Results
from mmtcheck.metrics.metric import Metric
from mmtcheck.metrics.registry import METRICS, metrics_among
from mmtcheck.report.terminal import closing, paragraph
from mmtcheck.report.wording import copying, cxmi_in_words, figure, probes_in_words, verdict_in_full
from mmtcheck.testsets.conditions import Condition
from mmtcheck.testsets.probes import conditions_among
from mmtcheck.wording import counted, number, p_value


def _metrics(system: SystemResult) -> list[Metric]:
    return metrics_among([*(metric.name for metric in METRICS), *(score.metric for score in system.scores)])


def _conditions(system: SystemResult) -> list[Condition]:
    return conditions_among(score.condition for score in system.scores)


def as_record(results: Results, name: str = SYSTEM) -> dict[str, Any]:
    """Of that system on the one test set."""
    [(test_set, result)] = results.sets.items()
    system = result.systems[name]
    record: dict[str, Any] = {metric.name: system.mean(metric.name) for metric in _metrics(system)}
    record |= result.model_dump(include={"sentences", "photos", "gendered", "majority_accuracy", "sampled_from"})
    for metric in (metric for metric in _metrics(system) if metric.is_tested):
        cell = system.cells.get(metric.name)
        estimates = {metric.name: cell and cell.score}
        estimates |= {f"{metric.name}_drop": cell and cell.drop} if system.verdict else {}
        estimates |= {f"{metric.name}_gain": cell and cell.gain} if system.benefit else {}
        for key, estimate in estimates.items():
            record[key] = estimate.value if estimate else None
            record[f"{key}_interval"] = [estimate.low, estimate.high] if estimate else None
    if system.verdict:
        record |= system.model_dump(
            include={"p_value", "verdict", "slight", "leading_metric", "at_most", "lines_needed", "reason_code"},
            mode="json",
        )
        record["verdict_metric"] = system.verdict_metric or result.verdict_metric
    record |= system.model_dump(include={"reason", "cautions", "benefit", "made_with", "photo_arrives", "left_out"})
    record |= system.model_dump(include={"reads_source", "photo_bits", "photo_words"})
    record |= {"prompt": system.made_with["prompt"]} if "prompt" in system.made_with else {}
    for condition in _conditions(system)[1:]:
        record[condition.name] = {metric.name: system.mean(metric.name, condition) for metric in _metrics(system)}
    record["probe_drops"] = {
        probe: {"drop": drop.value, "interval": [drop.low, drop.high]} for probe, drop in system.probe_drops.items()
    }
    record |= {"copy": result.copy_scores, "signatures": result.signatures}
    record |= {"synthetic": True} if results.is_synthetic(test_set) else {}
    return record | {"provenance": results.provenance.with_libraries([system.libraries]).model_dump()}


def as_text(results: Results, report: Path | None = None) -> str:
    """How it was measured, the figures, the reason, and last the verdict."""
    [result] = results.sets.values()
    system = result.systems[SYSTEM]
    origin = [f"{key}: {text}" for key, text in (system.made_with | result.signatures).items()]
    remarks = [_size(result), copying(result), cxmi_in_words(system, words=5), probes_in_words(system)]
    if system.verdict:
        p = "" if system.p_value is None else f" ({p_value(system.p_value)})"
        remarks.append(f"Verdict: {verdict_in_full(system)}{p}.")
    if system.benefit:
        remarks.append(f"Benefit: {system.benefit}.")
    remarks.append(system.reason)
    alone = result.model_copy(update={"systems": {SYSTEM: system}})  # The baseline's cautions are among its own.
    blocks = [
        "\n".join(origin),
        _figures(result),
        "\n".join(paragraph(remark) for remark in remarks if remark),
        closing(replace(results, sets=dict.fromkeys(results.sets, alone)), report),
    ]
    return "\n\n".join(filter(None, blocks))


def _figures(result: SetResult) -> str:
    system = result.systems[SYSTEM]
    metrics = _metrics(system)
    columns = {c.label: [system.mean(metric.name, c) for metric in metrics] for c in _conditions(system)}
    if baseline := result.systems.get(BASELINE):
        columns[BASELINE] = [baseline.mean(metric.name) for metric in metrics]
    rows = [
        [metric.label, *(figure(value, metric.scale.digits and max(2, metric.scale.digits)) for value in values)]
        for metric, *values in zip(metrics, *columns.values(), strict=True)
        if values != [None] * len(columns)
    ]
    return tabulate(rows, ["", *columns], disable_numparse=True, colalign=["left"] + ["right"] * len(columns))


def _size(result: SetResult) -> str:
    sentences = counted(result.sentences, "sentence")
    if result.majority_accuracy is None:
        return f"{sentences}."
    return (
        f"{sentences}, of which {result.gendered:,} {'has' if result.gendered == 1 else 'have'} a gender. "
        f"Always answering the commoner one scores {number(result.majority_accuracy)}."
    )
