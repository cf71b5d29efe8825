"""Table 2 as the paper prints it: its cells, its Markdown, and its files."""

import re
from pathlib import Path

from tabulate import tabulate

from mmtcheck.evaluation.metrics.registry import metrics_among
from mmtcheck.evaluation.results import SetResult
from mmtcheck.evaluation.wording import interval, number, p_value
from mmtcheck.report import controls, table2
from mmtcheck.report.findings import Findings
from mmtcheck.report.grid import grid, legend, notes
from mmtcheck.report.latex import latex
from mmtcheck.report.wording import verdict_in_full
from mmtcheck.storage.files import write_lines
from mmtcheck.storage.tsv import write_tsv

PAIRS_HEADER = ["First system", "Second system", "Metric", "Difference", "95% interval", "Corrected for all pairs"]


def _text(text: str) -> str:
    return re.sub(r"([\\|<>*`\[\]])", r"\\\1", " ".join(text.split())).replace("p \\< ", "p < ")


def _table(header: list[str], rows: list[list[str]]) -> str:
    return tabulate([list(map(_text, row)) for row in rows], list(map(_text, header)), "github", disable_numparse=True)


def pair_rows(findings: Findings, result: SetResult) -> list[list[str]]:
    rows = []
    for pair in result.pairs:
        [metric], found = metrics_among([pair.metric]), pair.difference
        figures = [number(found.value, metric.digits), interval(found, metric), p_value(found.p or 1)]
        rows.append([findings.labels[pair.first], findings.labels[pair.second], metric.label, *figures])
    return rows


def _pair_tables(findings: Findings) -> list[str]:
    tables = []
    for name, result in findings.sets.items():
        if result.pairs:
            tables += [f"On {_text(name)}:", _table(PAIRS_HEADER, pair_rows(findings, result))]
    return tables


def scores_table(findings: Findings) -> str:
    header, rows = grid(findings)
    return f"{_table(header, [[cell.text for cell in row] for row in rows])}\n\n{legend(findings)}"


def evidence(findings: Findings) -> str:
    """For a terminal that has no report to point to: the scores, the paired tests and the reasons."""
    parts = [scores_table(findings), *_pair_tables(findings)]
    reasons = [f"{system}: {found.reason}" for _, system, found in findings.results() if found.verdict or found.benefit]
    return "\n\n".join([*parts, "\n".join(f"- {remark}" for remark in notes(findings) + reasons)]).rstrip()


def markdown(findings: Findings) -> str:
    parts = [f"# Table 2: {_text(findings.name)}", scores_table(findings)]
    verdicts = [
        [label, *(verdict_in_full(found) if (found := findings.result(name, system)) else "" for name in findings.sets)]
        for system, label in findings.labels.items()
    ]
    if verdicts := [row for row in verdicts if any(row[1:])]:
        parts.append(_table(["Verdict", *findings.sets], verdicts))
    parts += _pair_tables(findings)
    remarks = notes(findings) + [
        f"{system} on {name}. {' Caution: '.join([found.reason, *found.cautions])}"
        for name, system, found in findings.results()
        if found.verdict or found.benefit or found.cautions
    ]
    remarks += [f"{system} on {name} failed: {error}" for (name, system), error in findings.failures.items()]
    remarks += [
        f"On {name}, {controls.in_words(findings, name, control)}"
        for name, result in findings.sets.items()
        for control in result.controls
    ]
    return "\n\n".join([*parts, "\n".join(f"- {_text(remark)}" for remark in remarks)]).rstrip()


def write_tables(folder: Path, findings: Findings) -> None:
    write_tsv(folder / "scores.tsv", table2.SCORES_HEADER, table2.scores_rows(findings))
    rows = list(table2.table2_rows(findings))
    write_tsv(folder / "table2.tsv", list(rows[0]), [list(row.values()) for row in rows])
    write_lines(folder / "table2.md", [markdown(findings)])
    write_lines(folder / "table2.tex", [latex(findings)])
