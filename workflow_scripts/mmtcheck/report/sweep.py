"""The sweep over ambiguous examples: its table, its plot, and its answer."""

from collections.abc import Iterator
from pathlib import Path

from matplotlib.figure import Figure

from mmtcheck.evaluation.sweep import Sweep
from mmtcheck.report.plots import COLOURS, render
from mmtcheck.report.tables import rounded
from mmtcheck.stats.bootstrap import Estimate
from mmtcheck.stats.significance import LEVEL
from mmtcheck.storage.files import Cell, write_bytes, write_lines, write_tsv
from mmtcheck.wording import number

HEADER = ["corpus", "count", "share", "sentences", "seeds", "metric"]
HEADER += [f"{name}{part}" for name in ("score", "drop") for part in ("", "_sd", "_low", "_high")]


def _rows(sweep: Sweep, corpus: str) -> Iterator[list[Cell]]:
    for cell, scores in sweep.cells.items():
        numbers = [
            n for found in (scores.score, scores.drop.estimate) for n in (found.value, found.sd, found.low, found.high)
        ]
        yield [corpus, *cell, len(scores.runs), sweep.metric.name, *map(rounded, numbers)]


def answer(sweep: Sweep, corpus: str) -> str:
    def points(found: Estimate) -> str:
        return f"{number(found.value)} points (95% interval: {sweep.metric.interval(found)})"

    difference = sweep.count_minus_share
    if (difference.p or 1) < LEVEL:
        weighed = f"The {'count' if difference.value > 0 else 'share'} matters more"
    else:
        weighed = "That does not show which matters more"
    one_seed = " With one seed, the intervals say nothing of other seeds." if difference.sd is None else ""
    return (
        f"On {corpus}, twice the count of ambiguous examples adds {points(sweep.of_count)} to the drop in "
        f"{sweep.metric.label} with wrong photos, and twice their share adds {points(sweep.of_share)}. "
        f"{weighed}: the first effect minus the second is {points(difference)}.{one_seed}"
    )


def _plot(sweep: Sweep, corpus: str) -> Figure:
    figure = Figure((6.3, 3.2), layout="constrained")
    axes, shares = figure.subplots(), sorted({share for _, share, _ in sweep.cells})
    for place, share in enumerate(shares):
        drops = {count: scores.drop.estimate for (count, of_cell, _), scores in sweep.cells.items() if of_cell == share}
        beside = [count * 1.03 ** (place - (len(shares) - 1) / 2) for count in drops]
        errors = [0 if drop.high is None else drop.high - drop.value for drop in drops.values()]
        colour, values = COLOURS[(2 * place + 1) % len(COLOURS)], [drop.value for drop in drops.values()]
        axes.errorbar(beside, values, errors, fmt="o-", capsize=3, color=colour, label=f"{share}%")
    axes.axhline(0, color="#999999", linewidth=0.8)
    axes.set(xscale="log", xlabel="ambiguous training sentences", ylabel=f"drop in {sweep.metric.label}, points")
    counts = sorted({count for count, *_ in sweep.cells})
    axes.set_xticks(counts, [f"{count:,}" for count in counts])
    axes.minorticks_off()
    axes.set_title(f"What wrong photos cost on {corpus}, with 95% intervals", loc="left", fontweight="bold")
    figure.legend(title="their share of the\ntraining split", frameon=False, loc="outside right center")
    return figure


def write_sweep(folder: Path, sweep: Sweep, corpus: str) -> None:
    write_tsv(folder / "ambiguity.tsv", HEADER, _rows(sweep, corpus))
    write_lines(folder / "ambiguity.txt", [answer(sweep, corpus)])
    for kind in ("svg", "pdf"):
        write_bytes(folder / "plots" / f"ambiguity.{kind}", render(_plot(sweep, corpus), kind))
