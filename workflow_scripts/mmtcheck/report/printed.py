"""Table 2 as the paper prints it: its cells, and their Markdown."""

import re
from typing import NamedTuple

from tabulate import tabulate

from mmtcheck.evaluation.results import PairedTest, SetResult, SystemResult
from mmtcheck.evaluation.table import Results
from mmtcheck.metrics.registry import metric_named
from mmtcheck.report.claims import comparisons
from mmtcheck.report.paper import printed_cells
from mmtcheck.report.wording import (
    ablation_in_words,
    as_in_paper,
    legend,
    notes,
    overrides_in_words,
    probes_in_words,
    verdict_in_full,
    with_interval,
)
from mmtcheck.wording import p_value, sentences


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


DROPS_HEADER = ["Larger drop", "Smaller drop", "Metric", "Difference", "95% interval", "Standing alone"]
PAIRS_HEADER = ["First system", "Second system", "Metric", "Difference in score", "Difference in drop"]
PAIRS_NOTE = "In brackets is the 95% interval. Each p is corrected for all pairs and metrics, unless it stands alone."


def _text(text: str) -> str:
    return re.sub(r"([\\|<>*`\[\]])", r"\\\1", " ".join(text.split())).replace("p \\< ", "p < ")


def _table(header: list[str], rows: list[list[str]]) -> str:
    return tabulate([list(map(_text, row)) for row in rows], list(map(_text, header)), "github", disable_numparse=True)


def _names(results: Results, pair: PairedTest) -> list[str]:
    return [results.labels[pair.first], results.labels[pair.second], metric_named(pair.metric).label]


def drop_rows(results: Results, result: SetResult) -> list[list[str]]:
    """The one test of each two systems, the way round that its sentence has it."""
    rows = []
    for pair in map(PairedTest.larger_drop_first, result.pairs):
        if pair.leads and (found := pair.drop_difference):
            metric, p = metric_named(pair.metric), "" if found.p is None else p_value(found.p)
            rows.append([*_names(results, pair), metric.number(found.value), metric.interval(found), p])
    return rows


def pair_rows(results: Results, result: SetResult) -> list[list[str]]:
    rows = []
    for pair in result.pairs:
        score, drop = (
            f"{with_interval(metric_named(pair.metric), found)}; {p_value(found.p or 1)}" if found else ""
            for found in (pair.difference, pair.drop_difference)
        )
        rows.append([*_names(results, pair), score, f"{drop}, standing alone" if pair.leads else drop])
    return rows


def _pair_tables(results: Results) -> list[str]:
    tables = []
    for name, result in results.sets.items():
        if result.pairs:
            tables += [f"On {_text(name)}:", _table(PAIRS_HEADER, pair_rows(results, result))]
    return [*tables, PAIRS_NOTE] if tables else []


def group_tables(results: Results) -> str:
    """By the user's own columns."""
    tables = []
    for name, system, found in results.cells():
        for column in (column for column in results.tests[name].groups if column in found.groups):
            metric = metric_named(str(found.group_metric))
            rows = [
                [group.value, f"{group.lines:,}", with_interval(metric, group.score), with_interval(metric, group.drop)]
                for group in found.groups[column]
            ]
            tables += [f"{results.labels[system]} on {name}:"] if len(results.cells()) > 1 else []
            tables.append(_table([column, "lines", f"{metric.label} (95% interval)", "drop"], rows))
    return "\n\n".join(tables)


def _further(found: SystemResult) -> str:
    return sentences(probes_in_words(found), overrides_in_words(found))


def scores_table(results: Results) -> str:
    header, rows = grid(results)
    return f"{_table(header, [[cell.text for cell in row] for row in rows])}\n\n{legend(results)}"


def evidence(results: Results) -> str:
    """For a terminal that has no report to point to: the scores, the paired tests and the reasons."""
    parts = [scores_table(results), *_pair_tables(results)]
    reasons = [f"{system}: {found.reason}" for _, system, found in results.cells() if found.verdict or found.benefit]
    reasons += [f"{system}: {words}" for _, system, found in results.cells() if (words := _further(found))]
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
    remarks += [f"{system} on {name}. {words}" for name, system, found in results.cells() if (words := _further(found))]
    remarks += comparisons(results)
    remarks += [f"{system} on {name} failed: {error}" for (name, system), error in results.failures.items()]
    remarks += [
        f"On {name}, {ablation_in_words(results, name, control)}"
        for name, result in results.sets.items()
        for control in result.controls
    ]
    return "\n\n".join([*parts, "\n".join(f"- {_text(remark)}" for remark in remarks)]).rstrip()
