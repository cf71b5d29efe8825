"""The grid of systems by test sets, with which the page begins and the terminal ends."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

from mmtcheck.evaluation.results import SystemResult
from mmtcheck.evaluation.table import Results
from mmtcheck.metrics.metric import Metric
from mmtcheck.metrics.registry import metric_named, metrics_among
from mmtcheck.report.wording import IN_A_WORD, faults_of, overriding
from mmtcheck.stats.bootstrap import Estimate
from mmtcheck.stats.significance import LEVEL
from mmtcheck.wording import counted, listed

FAILED, NO_VERDICT, TEXT_ONLY, NOT_TESTED = "failed", "no verdict", "text only", "not tested"
MOST_NAMED = 3


@dataclass(frozen=True)
class VerdictCell:
    """One system on one test set. `metric` is the leading one, and `state` is the verdict or why there is none.

    `p_in_table` is the verdict's p-value, corrected for all verdicts beside it.
    """

    test_set: str
    system: str
    state: str
    found: SystemResult | None = None
    metric: Metric | None = None
    margin: float = 0
    cautions: list[str] = field(default_factory=list)
    p_in_table: float | None = None

    @property
    def drop(self) -> Estimate | None:
        if self.found and self.metric:
            return self.found.cells[self.metric.name].drop
        return None

    @property
    def has_interval(self) -> bool:
        """Outputs that all agree give none, and that of a quick check does not hold."""
        return bool(self.found and self.drop and self.drop.low != self.drop.high and not self.found.lines_run)

    @property
    def has_more_to_say(self) -> bool:
        return bool(self.cautions or (self.found and (self.found.verdict or self.found.benefit)))

    @property
    def qualifiers(self) -> list[str]:
        """Without these, the verdict would look plainer than it is."""
        if not (found := self.found):
            return []
        return list(filter(None, [*self._of_the_verdict(found), overriding(found)]))

    def _of_the_verdict(self, found: SystemResult) -> list[str]:
        if found.reason_code in IN_A_WORD:
            return [IN_A_WORD[found.reason_code]]
        if found.verdict != "uses image":
            return []
        words = ["slightly"] if found.slight else []
        if 0 < found.seeds_using < len(found.seeds):
            words.append(f"in {found.seeds_using} of {len(found.seeds)} seeds")
        if self.metric and found.verdict_metric not in (None, self.metric.name):
            words.append(f"shown by {metric_named(str(found.verdict_metric)).label}")
        if (self.p_in_table or 0) >= LEVEL:
            words.append("may be chance among so many")
        return words


@dataclass(frozen=True)
class Axis:
    """One axis for all cells. Every metric that can lead is in points from 0 to 100."""

    low: float
    high: float
    ticks: list[float]

    @classmethod
    def of(cls, values: Iterable[float], margin: float = 0) -> Self:
        """Its ticks reach past every value, but for those that the band of the `margin` holds below 0."""
        low, *_, high = sorted([0.0, 1.0, margin, *(value for value in values if not -margin <= value < 0)])
        power = 10 ** math.floor(math.log10((high - low) / 3))
        step = next(power * factor for factor in (1, 2, 2.5, 5, 10) if power * factor >= (high - low) / 3)
        ticks = [step * number for number in range(math.floor(low / step), math.ceil(high / step) + 1)]
        low, high = min(ticks[0], -margin), ticks[-1]
        room = 0.07 * (high - low)  # for the outermost tick's label
        return cls(low - room, high + room, ticks)

    def place(self, value: float) -> str:
        return self.length(value - self.low)

    def length(self, difference: float) -> str:
        return f"{100 * difference / (self.high - self.low):.2f}%"


@dataclass(frozen=True)
class Overview:
    results: Results

    @cached_property
    def rows(self) -> dict[str, list[VerdictCell]]:
        """By system."""
        test_sets = self.results.test_sets
        return {system: [self._cell(name, system) for name in test_sets] for system in self.results.labels}

    @cached_property
    def cells(self) -> list[VerdictCell]:
        return [cell for row in self.rows.values() for cell in row]

    @cached_property
    def judged(self) -> list[VerdictCell]:
        return [cell for cell in self.cells if cell.found and cell.found.verdict]

    @cached_property
    def metrics(self) -> list[Metric]:
        """Those that lead a verdict."""
        return metrics_among(cell.metric.name for cell in self.judged if cell.metric)

    @cached_property
    def axis(self) -> Axis:
        drops = [cell.drop for cell in self.judged if cell.drop]
        values = [value for drop in drops for value in (drop.value, drop.low, drop.high) if value is not None]
        return Axis.of(values, max((cell.margin for cell in self.judged), default=0))

    def _cell(self, test_set: str, system: str) -> VerdictCell:
        if error := self.results.failures.get((test_set, system)):
            return VerdictCell(test_set, system, FAILED, cautions=[error])
        found = self.results.cell(test_set, system)
        if found is None:
            return VerdictCell(test_set, system, NOT_TESTED)
        if not found.verdict or not found.leading_metric:
            state = TEXT_ONLY if found.is_text_only else NO_VERDICT
            return VerdictCell(test_set, system, state, found, cautions=faults_of(found))
        metric = metric_named(found.leading_metric)
        margin = self.results.sets[test_set].margin(system, metric.name)
        corrected = self.results.corrected_verdicts.get((test_set, system))
        return VerdictCell(test_set, system, found.verdict, found, metric, margin, faults_of(found), corrected)

    def notices(self) -> list[tuple[str, str]]:
        """What a reader must know before any figure: a heading and a sentence for each."""
        results = self.results
        notices = []
        if synthetic := [name for name in results.test_sets if results.is_synthetic(name)]:
            which = "These results" if synthetic == results.test_sets else f"The results on {listed(synthetic)}"
            notices.append(("Synthetic data", f"{which} say nothing of real photos and text."))
        samples = [
            f"{result.sentences:,} of the {result.sampled_from:,} lines of {name}"
            for name, result in results.sets.items()
            if result.sampled_from
        ]
        if results.is_quick:
            notices.append(("Quick check", "The verdict holds, but figures for a paper need a run without --quick."))
        elif samples:
            notices.append(("A sample", f"It has {listed(samples)}."))
        return notices

    def place_of(self, cell: VerdictCell) -> str:
        return f"{self.results.labels[cell.system]} on {cell.test_set}"

    def cautions(self) -> list[tuple[str, str]]:
        """Each caution or failure once, with a heading that says where it holds."""
        places: dict[tuple[str, str], list[str]] = defaultdict(list)
        for cell in self.cells:
            for caution in cell.cautions:
                places["Failed" if cell.state == FAILED else "Caution", caution].append(self.place_of(cell))
        said = []
        for (kind, caution), names in places.items():
            where = listed(names) if len(names) <= MOST_NAMED else f"{names[0]} and {counted(len(names) - 1, 'other')}"
            said.append((kind if len(self.cells) == 1 else f"{kind} ({where})", caution))
        return said
