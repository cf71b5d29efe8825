"""Results as `--json` and the Python API give them, and one system's as the terminal shows it."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from tabulate import tabulate

from mmtcheck.evaluation.results import GroupScore, SetResult, SystemResult
from mmtcheck.evaluation.table import BASELINE, SYSTEM, Results
from mmtcheck.metrics.metric import Metric
from mmtcheck.metrics.registry import METRICS, metrics_among
from mmtcheck.report.claims import comparison
from mmtcheck.report.printed import group_tables
from mmtcheck.report.terminal import closing, paragraph
from mmtcheck.report.wording import copying, cxmi_in_words, figure, overrides_in_words, probes_in_words, verdict_in_full
from mmtcheck.stats.bootstrap import Estimate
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
        estimates = {metric.name: cell.score if cell else None}
        estimates |= {f"{metric.name}_drop": cell.drop if cell else None} if system.verdict else {}
        estimates |= {f"{metric.name}_gain": cell.gain if cell else None} if system.benefit else {}
        for key, estimate in estimates.items():
            record[key] = estimate.value if estimate else None
            record[f"{key}_interval"] = _interval(estimate)
    if system.verdict:
        record |= system.model_dump(
            include={"p_value", "verdict", "slight", "leading_metric", "at_most", "lines_needed", "reason_code"},
            mode="json",
        )
        record |= {key: getattr(system, key) or None for key in ("cause", "example", "next_step")}
        record["verdict_metric"] = system.verdict_metric or result.verdict_metric
    record |= system.model_dump(include={"reason", "cautions", "benefit", "made_with", "photo_arrives", "left_out"})
    record |= system.model_dump(include={"reads_source", "photo_bits", "photo_words"})
    record |= {"prompt": system.made_with["prompt"]} if "prompt" in system.made_with else {}
    for condition in _conditions(system)[1:]:
        record[condition.name] = {metric.name: system.mean(metric.name, condition) for metric in _metrics(system)}
    record["probe_drops"] = {
        probe: {"drop": drop.value, "interval": _interval(drop)} for probe, drop in system.probe_drops.items()
    }
    overrides = system.overrides
    record["overrides_text"] = overrides.value if overrides else None
    record["overrides_text_interval"] = _interval(overrides.estimate if overrides else None)
    record["overrides_text_lines"] = overrides.counted if overrides else None
    record["by_metric"] = system.group_metric
    record["by"] = {column: {g.value: _group_record(g) for g in groups} for column, groups in system.groups.items()}
    record |= {"copy": result.copy_scores, "signatures": result.signatures}
    record |= {"synthetic": True} if results.is_synthetic(test_set) else {}
    return record | {"provenance": results.provenance.with_libraries([system.libraries]).model_dump()}


def _interval(estimate: Estimate | None) -> list[float | None] | None:
    return [estimate.low, estimate.high] if estimate else None


def _group_record(group: GroupScore) -> dict[str, Any]:
    scored = {"lines": group.lines, "score": group.score.value, "interval": _interval(group.score)}
    return scored | {"drop": group.drop.value if group.drop else None, "drop_interval": _interval(group.drop)}


def pair_records(results: Results, test_set: str) -> list[dict[str, Any]]:
    return [
        pair.model_dump() | {"sentence": comparison(results, test_set, pair) if pair.leads else None}
        for pair in results.sets[test_set].pairs
    ]


def comparison_records(results: Results) -> dict[str, Any] | list[dict[str, Any]]:
    """Of the one test set, or a list with each one's."""
    records = []
    for name, result in results.sets.items():
        alone = replace(results, sets={name: result})
        record: dict[str, Any] = {
            "test": name,
            "systems": {system: as_record(alone, system) for system in result.systems},
        }
        records.append(record | {"pairs": pair_records(results, name), "provenance": results.provenance.model_dump()})
    return records if records[1:] else records[0]


def as_text(results: Results, report: Path | None = None) -> str:
    """How it was measured, the figures, the reason, and last the verdict."""
    [result] = results.sets.values()
    system = result.systems[SYSTEM]
    origin = [f"{key}: {text}" for key, text in (system.made_with | result.signatures).items()]
    remarks = [_size(result), copying(result), cxmi_in_words(system, words=5), probes_in_words(system)]
    remarks.append(overrides_in_words(system))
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
        group_tables(results),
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
