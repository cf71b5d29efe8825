"""Table 2 as the paper prints it: its cells, and their Markdown."""

import re
from typing import NamedTuple

from tabulate import tabulate

from mmtcheck.evaluation.results import SetResult, SystemResult
from mmtcheck.evaluation.table import Results
from mmtcheck.metrics.registry import metric_named
from mmtcheck.report.paper import printed_cells
from mmtcheck.report.wording import ablation_in_words, as_in_paper, legend, notes, probes_in_words, verdict_in_full
from mmtcheck.wording import p_value


class GridCell(NamedTuple):
    """`judged` is set in the one cell of a system and test set that its verdict rests on."""

    text: str
    judged: SystemResult | None = None


def grid(results: Results) -> tuple[list[str], list[list[GridCell]]]:
    columns, rows = results.columns(), []
    for system, label in results.labels.items():
        ours, theirs = [], []
        for test_set, metric in columns:
            found = results.cell(test_set, system)
            if found and (cell := found.cells.get(metric.name)):
                shown = [m.name for name, m in columns if name == test_set and m.name in found.cells]
                carrier = found.verdict_metric if found.verdict_metric in shown else shown[-1]
                text = as_in_paper(metric, cell.score.value, cell.drop.value if cell.drop else None)
                ours.append(GridCell(text, found if metric.name == carrier else None))
            else:
                ours.append(GridCell("failed" if (test_set, system) in results.failures else ""))
            printed = printed_cells(results, test_set, metric.name).get(system)
            theirs.append(GridCell(as_in_paper(metric, *printed) if printed else ""))
        rows.append([GridCell(label), *ours])
        if any(cell.text for cell in theirs):
            rows.append([GridCell(f"{label}, the paper's"), *theirs])
    return ["Model", *(f"{test_set} {metric.label}" for test_set, metric in columns)], rows


PAIRS_HEADER = ["First system", "Second system", "Metric", "Difference", "95% interval", "Corrected for all pairs"]


def _text(text: str) -> str:
    return re.sub(r"([\\|<>*`\[\]])", r"\\\1", " ".join(text.split())).replace("p \\< ", "p < ")


def _table(header: list[str], rows: list[list[str]]) -> str:
    return tabulate([list(map(_text, row)) for row in rows], list(map(_text, header)), "github", disable_numparse=True)


def pair_rows(results: Results, result: SetResult) -> list[list[str]]:
    rows = []
    for pair in result.pairs:
        metric, found = metric_named(pair.metric), pair.difference
        figures = [metric.number(found.value), metric.interval(found), p_value(found.p or 1)]
        rows.append([results.labels[pair.first], results.labels[pair.second], metric.label, *figures])
    return rows


def _pair_tables(results: Results) -> list[str]:
    tables = []
    for name, result in results.sets.items():
        if result.pairs:
            tables += [f"On {_text(name)}:", _table(PAIRS_HEADER, pair_rows(results, result))]
    return tables


def scores_table(results: Results) -> str:
    header, rows = grid(results)
    return f"{_table(header, [[cell.text for cell in row] for row in rows])}\n\n{legend(results)}"


def evidence(results: Results) -> str:
    """For a terminal that has no report to point to: the scores, the paired tests and the reasons."""
    parts = [scores_table(results), *_pair_tables(results)]
    reasons = [f"{system}: {found.reason}" for _, system, found in results.cells() if found.verdict or found.benefit]
    reasons += [f"{system}: {probes_in_words(found)}" for _, system, found in results.cells() if found.probe_drops]
    return "\n\n".join([*parts, "\n".join(f"- {remark}" for remark in notes(results) + reasons)]).rstrip()


def markdown(results: Results) -> str:
    parts = [f"# Table 2: {_text(results.name)}", scores_table(results)]
    verdicts = [
        [label, *(verdict_in_full(found) if (found := results.cell(name, system)) else "" for name in results.sets)]
        for system, label in results.labels.items()
    ]
    if verdicts := [row for row in verdicts if any(row[1:])]:
        parts.append(_table(["Verdict", *results.sets], verdicts))
    parts += _pair_tables(results)
    remarks = notes(results) + [
        f"{system} on {name}. {' Caution: '.join([found.reason, *found.cautions])}"
        for name, system, found in results.cells()
        if found.verdict or found.benefit or found.cautions
    ]
    remarks += [
        f"{system} on {name}. {probes_in_words(found)}" for name, system, found in results.cells() if found.probe_drops
    ]
    remarks += [f"{system} on {name} failed: {error}" for (name, system), error in results.failures.items()]
    remarks += [
        f"On {name}, {ablation_in_words(results, name, control)}"
        for name, result in results.sets.items()
        for control in result.controls
    ]
    return "\n\n".join([*parts, "\n".join(f"- {_text(remark)}" for remark in remarks)]).rstrip()
