"""The cells of the printed Table 2, and the notes that go with them."""

from typing import NamedTuple

from mmtcheck.evaluation.results import SystemResult
from mmtcheck.report.findings import Findings
from mmtcheck.report.prompts import leading_spreads
from mmtcheck.report.wording import as_in_paper, copying, guessing


class GridCell(NamedTuple):
    """`judged` is set in the one cell of a system and test set that its verdict rests on."""

    text: str
    judged: SystemResult | None = None


def grid(findings: Findings) -> tuple[list[str], list[list[GridCell]]]:
    columns, rows = findings.columns(), []
    for system, label in findings.labels.items():
        ours, theirs = [], []
        for test_set, metric in columns:
            found = findings.result(test_set, system)
            if found and (cell := found.cells.get(metric.name)):
                shown = [m.name for name, m in columns if name == test_set and m.name in found.cells]
                carrier = found.verdict_metric if found.verdict_metric in shown else shown[-1]
                text = as_in_paper(metric, cell.score.value, cell.drop.value if cell.drop else None)
                ours.append(GridCell(text, found if metric.name == carrier else None))
            else:
                ours.append(GridCell("failed" if (test_set, system) in findings.failures else ""))
            printed = findings.paper.get((test_set, metric.name), {}).get(system)
            theirs.append(GridCell(as_in_paper(metric, *printed) if printed else ""))
        rows.append([GridCell(label), *ours])
        if any(cell.text for cell in theirs):
            rows.append([GridCell(f"{label}, the paper's"), *theirs])
    return ["Model", *(f"{test_set} {metric.label}" for test_set, metric in columns)], rows


def legend(findings: Findings) -> str:
    means = "Means over seeds. " if any(found.seeds[1:] for *_, found in findings.results()) else ""
    return f"{means}In brackets, the change with wrong images, in points: ↓ means that they lower the score."


def notes(findings: Findings) -> list[str]:
    """What a reader has to know of each test set."""
    said = {name: [f"{text}."] for name, text in findings.descriptions.items()}
    texts = {
        name: " ".join(filter(None, [*said.get(name, []), copying(result), guessing(result)]))
        for name, result in findings.sets.items()
    }
    of_sets = [f"{name}: {text}" for name, text in texts.items() if text]
    return of_sets + [spread.in_words() for spread in leading_spreads(findings)]
