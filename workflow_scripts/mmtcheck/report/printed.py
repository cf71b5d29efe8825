"""Table 2 as the paper prints it, in Markdown and in LaTeX."""

import re

from tabulate import tabulate

from mmtcheck.report.outline import Study
from mmtcheck.report.wording import as_in_paper, caution

LEGEND = "Means over seeds. In brackets, the change with wrong images: ↓ means that the image helped."
LATEX_ESCAPES = {
    **{mark: f"\\{mark}" for mark in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "|": r"\textbar{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "[": "{[}",
    "↓": r"$\downarrow$",
    "↑": r"$\uparrow$",
}


def _grid(study: Study) -> tuple[list[str], list[list[str]]]:
    columns, rows = study.columns(), []
    for system, label in study.labels.items():
        ours, theirs = [], []
        for test_set, metric in columns:
            cell = found.cells[metric.name] if (found := study.result(test_set, system)) else None
            ours.append(as_in_paper(metric, cell.score.value, cell.drop.value if cell.drop else None) if cell else "")
            printed = study.paper.get((test_set, metric.name), {}).get(system)
            theirs.append(as_in_paper(metric, *printed) if printed else "")
        rows.append([label, *ours])
        if any(theirs):
            rows.append([f"{label}, the paper's", *theirs])
    return ["Model", *(f"{test_set} {metric.label}" for test_set, metric in columns)], rows


def _notes(study: Study) -> list[str]:
    return [f"{name}: {description}." for name, description in study.descriptions.items()]


def _markdown_table(header: list[str], rows: list[list[str]]) -> str:
    escaped = [[re.sub(r"([\\|<>*`\[\]])", r"\\\1", " ".join(cell.split())) for cell in row] for row in rows]
    return tabulate(escaped, header, "github", disable_numparse=True)


def markdown(study: Study) -> str:
    parts = [f"# Table 2: {study.outline.study}", _markdown_table(*_grid(study)), LEGEND]
    verdicts = [
        [label, *((found.verdict or "") if (found := study.result(name, system)) else "" for name in study.sets)]
        for system, label in study.labels.items()
    ]
    if verdicts := [row for row in verdicts if any(row[1:])]:
        parts.append(_markdown_table(["Verdict", *study.sets], verdicts))
    cautions = [
        f"{system} on {name}. {words}"
        for name, result in study.sets.items()
        for system in result.systems
        if (words := caution(result, system))
    ]
    return "\n\n".join([*parts, "\n".join(f"- {note}" for note in _notes(study) + cautions)])


def _latex_text(text: str) -> str:
    return "".join(LATEX_ESCAPES.get(character, character) for character in " ".join(text.split()))


def latex(study: Study) -> str:
    header, rows = _grid(study)
    head, *body = (" & ".join(map(_latex_text, row)) + r" \\" for row in [header, *rows])
    return "\n".join(
        [
            r"% Needs \usepackage{booktabs,graphicx}",
            r"\begin{table*}",
            r"\resizebox{\textwidth}{!}{%",
            rf"\begin{{tabular}}{{{'l' * len(header)}}}",
            *(r"\toprule", head, r"\midrule", *body, r"\bottomrule"),
            r"\end{tabular}}",
            rf"\caption{{{_latex_text(' '.join([LEGEND, *_notes(study)]))}}}",
            r"\end{table*}",
        ]
    )
