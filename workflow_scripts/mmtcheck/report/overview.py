"""The grid of systems by test sets, with which the page begins and the terminal ends."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

from mmtcheck.evaluation.metrics.interface import Metric
from mmtcheck.evaluation.metrics.registry import LEADING, metrics_among
from mmtcheck.evaluation.results import Estimate, SystemResult
from mmtcheck.evaluation.wording import counted, listed
from mmtcheck.report.findings import Findings
from mmtcheck.report.wording import faults_of

FAILED, NO_VERDICT, NOT_TESTED = "failed", "no verdict", "not tested"
MOST_NAMED = 3


@dataclass(frozen=True)
class Glance:
    """One system on one test set. `metric` is the leading one, and `state` is the verdict or why there is none."""

    test_set: str
    system: str
    state: str
    found: SystemResult | None = None
    metric: Metric | None = None
    margin: float = 0
    cautions: list[str] = field(default_factory=list)
    lines_asked: int | None = None

    @property
    def drop(self) -> Estimate | None:
        if self.found and self.found.verdict and self.metric:
            return self.found.cells[self.metric.name].drop
        return None

    @property
    def has_interval(self) -> bool:
        """Outputs that all agree give none, and that of a quick check does not hold."""
        return bool(self.drop and self.drop.low != self.drop.high and not self.lines_asked)

    @property
    def has_more_to_say(self) -> bool:
        return bool(self.cautions or (self.found and (self.found.verdict or self.found.benefit)))

    @property
    def qualifiers(self) -> list[str]:
        """Without these, `uses image` would look plainer than it is."""
        found = self.found
        if not found or found.verdict != "uses image":
            return []
        words = ["slightly"] if found.slight else []
        if 0 < found.seeds_using < len(found.seeds):
            words.append(f"in {found.seeds_using} of {len(found.seeds)} seeds")
        if self.metric and found.verdict_metric not in (None, self.metric.name):
            words.append(f"shown by {metrics_among([str(found.verdict_metric)])[0].label}")
        return words


@dataclass(frozen=True)
class Scale:
    """One axis for all cells. Every metric that can lead is in points from 0 to 100."""

    low: float
    high: float
    ticks: list[float]

    @classmethod
    def of(cls, values: Iterable[float]) -> Self:
        low, *_, high = sorted([0.0, 1.0, *values])
        power = 10 ** math.floor(math.log10((high - low) / 4))
        step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= (high - low) / 4)
        ticks = [step * number for number in range(math.ceil(low / step), math.floor(high / step) + 1)]
        room = 0.07 * (high - low)  # for the outermost tick's label
        return cls(low - room, high + room, ticks)

    def place(self, value: float) -> str:
        return self.length(value - self.low)

    def length(self, difference: float) -> str:
        return f"{100 * difference / (self.high - self.low):.2f}%"


@dataclass(frozen=True)
class Overview:
    findings: Findings

    @cached_property
    def rows(self) -> dict[str, list[Glance]]:
        """By system."""
        test_sets = self.findings.test_sets
        return {system: [self._glance(name, system) for name in test_sets] for system in self.findings.labels}

    @cached_property
    def glances(self) -> list[Glance]:
        return [glance for row in self.rows.values() for glance in row]

    @cached_property
    def judged(self) -> list[Glance]:
        return [glance for glance in self.glances if glance.found and glance.found.verdict]

    @cached_property
    def metrics(self) -> list[Metric]:
        """Those that lead a verdict."""
        return metrics_among(glance.metric.name for glance in self.judged if glance.metric)

    @cached_property
    def scale(self) -> Scale:
        values = []
        for glance in self.judged:
            values += [-glance.margin, glance.margin]
            if drop := glance.drop:
                values += [value for value in (drop.value, drop.low, drop.high) if value is not None]
        return Scale.of(values)

    def _glance(self, test_set: str, system: str) -> Glance:
        if error := self.findings.failures.get((test_set, system)):
            return Glance(test_set, system, FAILED, cautions=[error])
        found = self.findings.result(test_set, system)
        if found is None:
            return Glance(test_set, system, NOT_TESTED)
        result = self.findings.sets[test_set]
        # A system without a verdict is shown in the metric of those beside it.
        beside = [other.leading_metric for other in result.systems.values()]
        names = [found.leading_metric, *beside, result.verdict_metric, *(metric.name for metric in LEADING)]
        name = next((name for name in names if name in found.cells), None)
        metric = metrics_among([name])[0] if name else None
        margin = result.margins.get(name or "", 0)
        lines = self.findings.lines_asked.get((test_set, system))
        return Glance(test_set, system, found.verdict or NO_VERDICT, found, metric, margin, faults_of(found), lines)

    def notices(self) -> list[tuple[str, str]]:
        """What a reader must know before any figure: a heading and a sentence for each."""
        findings = self.findings
        notices = []
        if synthetic := [name for name in findings.test_sets if name in findings.synthetic]:
            which = "These results" if synthetic == findings.test_sets else f"The results on {listed(synthetic)}"
            notices.append(("Synthetic data", f"{which} say nothing of real photos and text."))
        samples = [
            f"{result.sentences:,} of the {result.sampled_from:,} lines of {name}"
            for name, result in findings.sets.items()
            if result.sampled_from
        ]
        if findings.is_quick:
            notices.append(("Quick check", "The verdict holds, but figures for a paper need a run without --quick."))
        elif samples:
            notices.append(("A sample", f"It has {listed(samples)}."))
        return notices

    def place_of(self, glance: Glance) -> str:
        return f"{self.findings.labels[glance.system]} on {glance.test_set}"

    def cautions(self) -> list[tuple[str, str]]:
        """Each caution or failure once, with a heading that says where it holds."""
        places: dict[tuple[str, str], list[str]] = defaultdict(list)
        for glance in self.glances:
            for caution in glance.cautions:
                places["Failed" if glance.state == FAILED else "Caution", caution].append(self.place_of(glance))
        said = []
        for (kind, caution), own in places.items():
            where = listed(own) if len(own) <= MOST_NAMED else f"{own[0]} and {counted(len(own) - 1, 'other')}"
            said.append((kind if len(self.glances) == 1 else f"{kind} ({where})", caution))
        return said
