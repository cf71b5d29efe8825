"""The study's figures."""

import io
from collections.abc import Mapping, Sequence
from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from mmtcheck.evaluation.metrics.registry import METRICS
from mmtcheck.report.outline import Study
from mmtcheck.storage.tsv import read_tsv

# Okabe and Ito's colours, which stay apart for colour-blind readers.
COLOURS = ["#555555", "#0072b2", "#56b4e9", "#d55e00", "#e69f00", "#009e73", "#cc79a7"]
matplotlib.rcParams.update(
    {"font.size": 9, "axes.spines.top": False, "axes.spines.right": False, "text.parse_math": False, "pdf.fonttype": 42}
)


def _panels(count: int, height: float) -> tuple[Figure, list[Axes]]:
    figure = Figure((6.3, height * count), layout="constrained")
    return figure, list(figure.subplots(count, squeeze=False).flat)


def _colour(study: Study, system: str) -> str:
    return COLOURS[list(study.labels).index(system) % len(COLOURS)]


def awareness(study: Study) -> Figure:
    """Each system's drop with its interval, against the margin within which the image counts as ignored."""
    figure, panels = _panels(len(study.sets), 0.9 + 0.22 * len(study.labels))
    for axes, (name, result) in zip(panels, study.sets.items(), strict=True):
        metric, rules = METRICS[result.verdict_metric], study.outline.rules
        margin = metric.margin(rules) if metric.margin else 0
        drops = {system: drop for system, found in result.systems.items() if (drop := found.cells[metric.name].drop)}
        axes.set_title(name, loc="left", fontweight="bold")
        if not drops:
            axes.set_axis_off()
            axes.text(0, 0.5, "No system was given images.")
            continue
        axes.axvspan(-margin, margin, color="#ececec")
        axes.axvline(0, color="#999999", linewidth=0.8)
        for row, (system, drop) in enumerate(drops.items()):
            half_width = None if drop.high is None else drop.high - drop.value
            axes.errorbar(drop.value, row, xerr=half_width, fmt="o", capsize=3, color=_colour(study, system))
        axes.set_yticks(range(len(drops)), [study.labels[system] for system in drops])
        axes.set(ylim=(len(drops) - 0.5, -0.5), xlabel=f"drop in {metric.label} with wrong photos")
    return figure


def learning_curves(study: Study, histories: Mapping[str, Mapping[str, Sequence[Path]]]) -> Figure:
    figure, panels = _panels(len(histories), 2.5)
    for axes, (corpus, systems) in zip(panels, histories.items(), strict=True):
        for system, paths in systems.items():
            for number, path in enumerate(paths):
                losses = [float(epoch["valid_loss"]) for epoch in read_tsv(path, ["valid_loss"])]
                label = None if number else study.labels[system]
                axes.plot(
                    range(1, len(losses) + 1), losses, ".-", ms=2, lw=1, color=_colour(study, system), label=label
                )
        axes.set_title(corpus, loc="left", fontweight="bold")
        axes.set(xlabel="epoch", ylabel="validation loss")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        if systems:
            axes.legend(frameon=False)
    return figure


def render(figure: Figure, file_format: str) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format=file_format)
    return buffer.getvalue()
