"""The figures of the drops, of guidance, and of a study's learning."""

import io
import warnings
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from itertools import cycle
from pathlib import Path
from textwrap import fill

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from mmtcheck.evaluation.results import SystemResult
from mmtcheck.evaluation.table import Curve, Results
from mmtcheck.metrics.metric import Metric
from mmtcheck.metrics.overlap import BLEU
from mmtcheck.report.overview import Overview, VerdictCell
from mmtcheck.stats.bootstrap import Estimate
from mmtcheck.storage.files import read_tsv
from mmtcheck.testsets.conditions import RIGHT, WRONG
from mmtcheck.verdict.evidence import NOT_OF_TRANSLATIONS

# Okabe and Ito's colours, which stay apart for colour-blind readers.
COLOURS = ["#555555", "#0072b2", "#56b4e9", "#d55e00", "#e69f00", "#009e73", "#cc79a7"]
CURVE_COLOURS = COLOURS[1::2] + COLOURS[2::2]
MARGIN = "#dddddd"
matplotlib.rcParams.update(
    {"font.size": 9, "axes.spines.top": False, "axes.spines.right": False, "text.parse_math": False, "pdf.fonttype": 42}
)
matplotlib.rcParams["svg.fonttype"] = "none"  # The viewer's fonts have the scripts that matplotlib's lack.

LEVEL_STYLES = ["--", ":", "-."]
WIDE, NARROW = 6.3, 3.4  # inches: a page's text, and a phone's screen at the same size of type


def _panels(title: str, count: int, width: float, height: float) -> tuple[Figure, list[Axes]]:
    figure = Figure((width, height * count + 0.8), layout="constrained")
    figure.suptitle(fill(title, round(12 * width)), fontweight="bold", fontsize=10)
    return figure, list(figure.subplots(count, squeeze=False).flat)


def _colour(results: Results, system: str) -> str:
    return COLOURS[list(results.labels).index(system) % len(COLOURS)]


def of_drops(results: Results) -> dict[str, bytes]:
    """By file name."""
    files = as_files("awareness", awareness(results))
    files |= as_files("curve", curve(results)) if results.curves else {}
    return files | (as_files("guidance", guidance(results)) if results.guidance_curves else {})


def _title(results: Results, test_set: str) -> str:
    return f"{test_set} (synthetic data)" if results.is_synthetic(test_set) else test_set


def _draw_drop(axes: Axes, cell: VerdictCell, row: int, colour: str) -> None:
    """As in the report's grid: hollow and dashed where there are cautions."""
    assert cell.drop
    if cell.has_interval:
        axes.plot([cell.drop.low or 0, cell.drop.high or 0], [row, row], "|:" if cell.cautions else "|-", color=colour)
    axes.plot(cell.drop.value, row, "o", color=colour, markerfacecolor="white" if cell.cautions else colour)


def _in_words(cell: VerdictCell, names_metric: bool) -> str:
    assert cell.drop
    assert cell.metric
    drop = cell.metric.number(cell.drop.value) + (f" in {cell.metric.label}" if names_metric else "")
    return fill(f"{drop}: {', '.join([cell.state, *cell.qualifiers])}{' (!)' if cell.cautions else ''}", 30)


def awareness(results: Results) -> Figure:
    """The report's grid: each verdict's drop in its leading metric, with its interval, its marks and the margin."""
    overview = Overview(results)
    by_set = {name: [cell for cell in overview.judged if cell.test_set == name and cell.drop] for name in results.sets}
    by_set = {name: cells for name, cells in by_set.items() if cells} or dict(list(by_set.items())[:1])
    labels = {system: fill(label, 24) for system, label in results.labels.items()}
    texts = [*labels.values(), *(_in_words(cell, len(overview.metrics) > 1) for cell in overview.judged if cell.drop)]
    row_height = 0.1 + 0.15 * max(text.count("\n") + 1 for text in texts)
    height = 0.9 + row_height * max(map(len, by_set.values()))
    figure, panels = _panels("What wrong photos cost each system", len(by_set), WIDE, height)
    for axes, (name, cells) in zip(panels, by_set.items(), strict=True):
        axes.set_title(fill(_title(results, name), 44), loc="left", fontsize=9)
        if not cells:
            axes.set_axis_off()
            axes.text(0, 0.5, "No system was given images.")
            continue
        axes.axvline(0, color="#999999", linewidth=0.8)
        for row, cell in enumerate(cells):
            axes.fill_betweenx([row - 0.5, row + 0.5], -cell.margin, cell.margin, color=MARGIN, linewidth=0, zorder=0)
            _draw_drop(axes, cell, row, _colour(results, cell.system))
        metrics = {cell.metric.label for cell in cells if cell.metric}
        axes.set_yticks(range(len(cells)), [labels[cell.system] for cell in cells])
        verdicts = axes.secondary_yaxis("right")
        verdicts.set_yticks(range(len(cells)), [_in_words(cell, len(metrics) > 1) for cell in cells], fontsize=8)
        verdicts.spines["right"].set_visible(False)
        verdicts.tick_params(length=0)
        measure = f"drop in {min(metrics)}" if len(metrics) == 1 else "drop"
        axes.set(xticks=overview.axis.ticks, xlim=(overview.axis.low, overview.axis.high))
        axes.set(ylim=(len(cells) - 0.5, -0.5), xlabel=fill(f"{measure} (points)", 44))
    keys = [Line2D([], [], color=COLOURS[0], marker="o", label="drop, with its 95% interval")]
    keys += [_hollow_key("has cautions")] if any(cell.cautions for cell in overview.judged) else []
    margin_key = Patch(color=MARGIN, label="margin: too small to matter")
    figure.legend(handles=[*keys, margin_key], loc="outside lower center", ncols=3, frameon=False, fontsize=8)
    return figure


def _by_axes(curves: Sequence[Curve]) -> dict[tuple[str, Metric], list[Curve]]:
    grouped = defaultdict(list)
    for found in curves:
        grouped[found.test_set, found.metric].append(found)
    return grouped


def _doubtful(systems: Mapping[str, SystemResult]) -> set[str]:
    return {system for system, found in systems.items() if found.cautions or found.reason_code in NOT_OF_TRANSLATIONS}


def curve(results: Results) -> Figure:
    """The drop along each training, above the score with the right photos."""
    by_axes = _by_axes(results.curves)
    figure, panels = _panels("How the use of the image changes in training", 2 * len(by_axes), WIDE, 2.0)
    for upper, lower, ((name, metric), curves) in zip(panels[::2], panels[1::2], by_axes.items(), strict=True):
        systems = {system: found for system, found in results.sets[name].systems.items() if metric.name in found.cells}
        cells = {system: found.cells[metric.name] for system, found in systems.items()}
        doubtful = _doubtful(systems)
        _draw_curves(upper, results, curves, {s: cell.drop for s, cell in cells.items() if cell.drop}, doubtful)
        _draw_curves(lower, results, curves, {s: cell.score for s, cell in cells.items()}, doubtful)
        title = f"{_title(results, name)}: {metric.label}, with 95% intervals"
        upper.set_title(fill(title, 80), loc="left", fontsize=9)
        upper.axhline(0, color="#999999", linewidth=0.8)
        upper.set(ylabel="drop with wrong photos")
        lower.set(ylabel="score with right photos", xlabel=curves[0].unit)
        keys = lower.get_legend_handles_labels()[0] + ([_hollow_key("in doubt: see the report")] if doubtful else [])
        upper.legend(handles=keys, frameon=False, fontsize=8, loc="upper left", bbox_to_anchor=(1, 1))
    return figure


def _draw_curves(
    axes: Axes, results: Results, curves: Sequence[Curve], estimates: Mapping[str, Estimate], doubtful: Collection[str]
) -> None:
    """`estimates` are by system. A few that are no checkpoints are drawn as level lines."""
    for found, colour in zip(curves, cycle(CURVE_COLOURS)):
        points = {step: system for step, system in found.systems.items() if system in estimates}
        axes.plot(list(points), [estimates[s].value for s in points.values()], color=colour, label=fill(found.name, 24))
        for step, system in points.items():
            point = estimates[system]
            if point.low is not None and point.high is not None:
                axes.plot([step, step], [point.low, point.high], "_-", color=colour, linewidth=1)
            axes.plot(step, point.value, "o", color=colour, markerfacecolor="white" if system in doubtful else colour)
    others = [system for system in results.labels if all(system not in found.systems.values() for found in curves)]
    for system, style in zip(others, LEVEL_STYLES, strict=False):
        if system in estimates:
            label = fill(results.labels[system], 24) + (" (!)" if system in doubtful else "")
            axes.axhline(estimates[system].value, color=COLOURS[0], linestyle=style, linewidth=1, label=label)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))


def guidance(results: Results) -> Figure:
    """The leading metric against BLEU, with right photos and with wrong ones. Each point has its guidance."""
    by_axes = _by_axes(results.guidance_curves)
    figure, panels = _panels("What guidance gains, and what it costs", len(by_axes), WIDE, 2.8)
    for axes, ((name, metric), curves) in zip(panels, by_axes.items(), strict=True):
        # A set of chosen lines would not show the cost on all the others.
        whole = (name in results.origins and results.origins[name].drawn_from) or name
        systems, for_bleu = results.sets[name].systems, results.sets[whole].systems
        has_bleu = metric is not BLEU and all(
            BLEU.name in for_bleu[s].cells for c in curves for s in c.systems.values()
        )
        doubtful, keys = _doubtful(systems), list[Patch | Line2D]()
        for found, colour in zip(curves, cycle(CURVE_COLOURS)):
            for condition, style, marker in [(RIGHT, "-", "o"), (WRONG, "--", "s")]:
                xs = [for_bleu[s].mean(BLEU.name, condition) if has_bleu else at for at, s in found.systems.items()]
                ys = [systems[system].mean(metric.name, condition) for system in found.systems.values()]
                axes.plot(np.array(xs, float), np.array(ys, float), style, color=colour)
                for x, y, (value, system), rise in zip(xs, ys, found.systems.items(), cycle([4, -10]), strict=False):
                    if x is not None and y is not None:
                        axes.plot(x, y, marker, color=colour, mfc="white" if system in doubtful else colour, ms=4)
                        axes.annotate(f"{value:g}", (x, y), (0, rise), textcoords="offset points", size=7, c=colour)
            keys.append(Patch(color=colour, label=fill(results.unguided_label(found.systems[min(found.systems)]), 24)))
        keys.append(Line2D([], [], color=COLOURS[0], marker="o", ms=4, label="right photos"))
        keys.append(Line2D([], [], color=COLOURS[0], marker="s", ms=4, linestyle="--", label="wrong photos"))
        keys += [_hollow_key("in doubt: see the report")] if doubtful else []
        axes.legend(handles=keys, frameon=False, fontsize=8, loc="upper left", bbox_to_anchor=(1, 1))
        axes.set_title(fill(_title(results, name), 80), loc="left", fontsize=9)
        axes.set(xlabel=fill(f"BLEU on {whole}", 60) if has_bleu else "guidance", ylabel=metric.label)
        axes.margins(0.1)
    return figure


def _hollow_key(meaning: str) -> Line2D:
    return Line2D([], [], color=COLOURS[0], marker="o", markerfacecolor="white", linestyle="", label=f"(!) {meaning}")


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
    if trained:
        keys = [Line2D([], [], color=_colour(results, s), label=fill(results.unguided_label(s), 42)) for s in trained]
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
