"""The study's figures."""

import io
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from textwrap import fill

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from mmtcheck.evaluation.table import Results
from mmtcheck.metrics.registry import METRICS, metric_named
from mmtcheck.storage.files import read_tsv

# Okabe and Ito's colours, which stay apart for colour-blind readers.
COLOURS = ["#555555", "#0072b2", "#56b4e9", "#d55e00", "#e69f00", "#009e73", "#cc79a7"]
MARGIN = "#dddddd"
matplotlib.rcParams.update(
    {"font.size": 9, "axes.spines.top": False, "axes.spines.right": False, "text.parse_math": False, "pdf.fonttype": 42}
)
matplotlib.rcParams["svg.fonttype"] = "none"  # The viewer's fonts have the scripts that matplotlib's lack.

IN_POINTS = {"bleu", "chrf"} | {metric.name for metric in METRICS if metric.scale.unit == "%"}
WIDE, NARROW = 6.3, 3.4  # inches: a page's text, and a phone's screen at the same size of type


def _panels(title: str, count: int, width: float, height: float) -> tuple[Figure, list[Axes]]:
    figure = Figure((width, height * count + 0.8), layout="constrained")
    figure.suptitle(fill(title, round(12 * width)), fontweight="bold", fontsize=10)
    return figure, list(figure.subplots(count, squeeze=False).flat)


def _colour(results: Results, system: str) -> str:
    return COLOURS[list(results.labels).index(system) % len(COLOURS)]


def awareness(results: Results, width: float = WIDE) -> Figure:
    """Each system's drop with its interval, and the margin, in each metric that carries a verdict."""
    carrying = [
        (name, found.verdict_metric or str(found.leading_metric)) for name, _, found in results.cells() if found.verdict
    ]
    shown = list(dict.fromkeys(carrying)) or [(name, result.verdict_metric) for name, result in results.sets.items()]
    labels = {system: fill(label, round(5 * width)) for system, label in results.labels.items()}
    row_height = 0.1 + 0.15 * max((label.count("\n") + 1 for label in labels.values()), default=1)
    figure, panels = _panels("What wrong photos cost each system", len(shown), width, 1 + row_height * len(labels))
    in_points = [axes for axes, (_, metric) in zip(panels, shown, strict=True) if metric in IN_POINTS]
    for axes in in_points[1:]:
        axes.sharex(in_points[0])
    for axes, (name, metric_name) in zip(panels, shown, strict=True):
        result, metric = results.sets[name], metric_named(metric_name)
        cells = {system: found.cells.get(metric_name) for system, found in result.systems.items()}
        drops = {system: cell.drop for system, cell in cells.items() if cell and cell.drop}
        title = f"{name} (synthetic data)" if results.is_synthetic(name) else name
        axes.set_title(fill(title, round(7 * width)), loc="left", fontsize=9)
        if not drops:
            axes.set_axis_off()
            axes.text(0, 0.5, "No system was given images.")
            continue
        margin = min(result.margin(system, metric_name) for system in drops)
        axes.axvspan(-margin, margin, color=MARGIN)
        axes.axvline(0, color="#999999", linewidth=0.8)
        for row, (system, drop) in enumerate(drops.items()):
            colour = _colour(results, system)
            axes.plot(drop.value, row, "o", color=colour)
            if drop.low is not None and drop.high is not None:
                axes.plot([drop.low, drop.high], [row, row], "|-", color=colour)
        axes.set_yticks(range(len(drops)), [labels[system] for system in drops])
        unit = " (points)" if metric_name in IN_POINTS else ""
        axes.set(ylim=(len(drops) - 0.5, -0.5), xlabel=fill(f"drop in {metric.label}{unit}", round(9 * width)))
    drop_key = Line2D([], [], color=COLOURS[0], marker="o", label="drop, with its 95% interval")
    keys = [drop_key, Patch(color=MARGIN, label="margin: too small to matter")]
    figure.legend(handles=keys, loc="outside lower center", ncols=1 + (width == WIDE), frameon=False)
    return figure


def learning_curves(
    results: Results, histories: Mapping[str, Mapping[str, Sequence[Path]]], width: float = WIDE
) -> Figure:
    trained = list(dict.fromkeys(system for systems in histories.values() for system in systems))
    height = 2.2 + 0.1 * len(trained) * (1 + (width != WIDE)) / len(histories)
    figure, panels = _panels("How the models learned", len(histories), width, height)
    for axes in panels[1:]:
        axes.sharex(panels[0])
        axes.sharey(panels[0])
    for axes, (corpus, systems) in zip(panels, histories.items(), strict=True):
        for system, paths in systems.items():
            for path in paths:
                losses = [float(epoch["valid_loss"]) for epoch in read_tsv(path, ["valid_loss"])]
                axes.plot(range(1, len(losses) + 1), losses, ".-", ms=2, lw=1, color=_colour(results, system))
        axes.set_title(fill(corpus, round(10 * width)), loc="left", fontsize=9)
        axes.set(xlabel="epochs of training", ylabel="validation loss (nats a token)")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    if keys := [Line2D([], [], color=_colour(results, name), label=fill(results.labels[name], 42)) for name in trained]:
        figure.legend(handles=keys, loc="outside lower center", ncols=1 + (width == WIDE), frameon=False)
    return figure


def as_files(name: str, figure: Figure) -> dict[str, bytes]:
    files = {f"{name}.pdf": render(figure, "pdf")}
    figure.set_layout_engine("none")  # It is laid out now, which is half of the work.
    return files | {f"{name}.svg": render(figure, "svg")}


def render(figure: Figure, file_format: str) -> bytes:
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The tables give such a label in full.
        figure.savefig(buffer, format=file_format)
    return buffer.getvalue()
