"""The study's figures."""

import io
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from mmtcheck.evaluation.metrics.registry import metrics_among
from mmtcheck.report.findings import Findings
from mmtcheck.storage.tsv import read_tsv

# Okabe and Ito's colours, which stay apart for colour-blind readers.
COLOURS = ["#555555", "#0072b2", "#56b4e9", "#d55e00", "#e69f00", "#009e73", "#cc79a7"]
matplotlib.rcParams.update(
    {"font.size": 9, "axes.spines.top": False, "axes.spines.right": False, "text.parse_math": False, "pdf.fonttype": 42}
)


def _panels(count: int, height: float) -> tuple[Figure, list[Axes]]:
    figure = Figure((6.3, height * count), layout="constrained")
    return figure, list(figure.subplots(count, squeeze=False).flat)


def _colour(findings: Findings, system: str) -> str:
    return COLOURS[list(findings.labels).index(system) % len(COLOURS)]


def awareness(findings: Findings) -> Figure:
    """Each system's drop with its interval, and the margin, in each metric that carries a verdict."""
    carrying = [
        (name, found.verdict_metric or findings.sets[name].verdict_metric)
        for name, _, found in findings.results()
        if found.verdict
    ]
    shown = list(dict.fromkeys(carrying)) or [(name, result.verdict_metric) for name, result in findings.sets.items()]
    figure, panels = _panels(len(shown), 0.9 + 0.22 * len(findings.labels))
    for axes, (name, metric_name) in zip(panels, shown, strict=True):
        result, [metric] = findings.sets[name], metrics_among([metric_name])
        margin = result.margins.get(metric_name, 0)
        cells = {system: found.cells.get(metric_name) for system, found in result.systems.items()}
        drops = {system: cell.drop for system, cell in cells.items() if cell and cell.drop}
        axes.set_title(name, loc="left", fontweight="bold")
        if not drops:
            axes.set_axis_off()
            axes.text(0, 0.5, "No system was given images.")
            continue
        axes.axvspan(-margin, margin, color="#ececec")
        axes.axvline(0, color="#999999", linewidth=0.8)
        for row, (system, drop) in enumerate(drops.items()):
            half_width = None if drop.high is None else drop.high - drop.value
            axes.errorbar(drop.value, row, xerr=half_width, fmt="o", capsize=3, color=_colour(findings, system))
        axes.set_yticks(range(len(drops)), [findings.labels[system] for system in drops])
        axes.set(ylim=(len(drops) - 0.5, -0.5), xlabel=f"drop in {metric.label} with wrong photos")
    return figure


def learning_curves(findings: Findings, histories: Mapping[str, Mapping[str, Sequence[Path]]]) -> Figure:
    figure, panels = _panels(len(histories), 2.5)
    for axes, (corpus, systems) in zip(panels, histories.items(), strict=True):
        for system, paths in systems.items():
            for number, path in enumerate(paths):
                losses = [float(epoch["valid_loss"]) for epoch in read_tsv(path, ["valid_loss"])]
                label = None if number else findings.labels[system]
                axes.plot(
                    range(1, len(losses) + 1), losses, ".-", ms=2, lw=1, color=_colour(findings, system), label=label
                )
        axes.set_title(corpus, loc="left", fontweight="bold")
        axes.set(xlabel="epoch", ylabel="validation loss")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        if systems:
            axes.legend(frameon=False)
    return figure


def render(figure: Figure, file_format: str) -> bytes:
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The tables give such a label in full.
        figure.savefig(buffer, format=file_format)
    return buffer.getvalue()
