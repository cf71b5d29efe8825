"""Results as tables and pages see them, whether a study made them or a single command."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

from mmtcheck.evaluation.metrics.interface import Metric
from mmtcheck.evaluation.metrics.registry import metrics_among
from mmtcheck.evaluation.results import SetResult, SystemResult
from mmtcheck.report.paper import LANGUAGES, TABLE2
from mmtcheck.settings.sections import Evaluation, Settings


@dataclass(frozen=True)
class Findings:
    """`descriptions` and `languages` are by test set, and say what its data is.

    Where rows are prompts of a model, `models` has each one's. `failures` has the error of a test set and system.
    After a quick check, `lines_asked` has how far each one got. `synthetic` names test sets.
    """

    name: str
    all_labels: dict[str, str]
    rules: Evaluation
    sets: dict[str, SetResult]
    descriptions: dict[str, str] = field(default_factory=dict)
    languages: dict[str, tuple[str, str]] = field(default_factory=dict)
    models: dict[str, str] = field(default_factory=dict)
    failures: dict[tuple[str, str], str] = field(default_factory=dict)
    lines_asked: dict[tuple[str, str], int] = field(default_factory=dict)
    synthetic: frozenset[str] = frozenset()

    @classmethod
    def of_one_set(cls, name: str, result: SetResult, labels: dict[str, str], settings: Settings) -> Self:
        return cls(name, labels, settings.evaluation, {name: result})

    @property
    def is_quick(self) -> bool:
        return bool(self.lines_asked)

    @cached_property
    def test_sets(self) -> list[str]:
        """Also those on which every system failed."""
        return list(dict.fromkeys([*self.sets, *(name for name, _ in self.failures)]))

    @cached_property
    def labels(self) -> dict[str, str]:
        """The systems that have a result or a failure, in the order of the settings."""
        tested = {system for result in self.sets.values() for system in result.systems}
        tested |= {system for _, system in self.failures}
        return {system: label for system, label in self.all_labels.items() if system in tested}

    @cached_property
    def paper(self) -> dict[tuple[str, str], dict[str, tuple[float, float | None]]]:
        """The columns of the paper's Table 2 that these have too."""
        return {
            column: cells for column, cells in TABLE2.items() if self.languages.get(column[0]) == LANGUAGES[column[0]]
        }

    def result(self, test_set: str, system: str) -> SystemResult | None:
        return self.sets[test_set].systems.get(system) if test_set in self.sets else None

    def results(self) -> list[tuple[str, str, SystemResult]]:
        return [(name, system, found) for name, result in self.sets.items() for system, found in result.systems.items()]

    def metrics(self, test_set: str) -> list[Metric]:
        """Those with intervals and tests on this set."""
        return metrics_among(name for found in self.sets[test_set].systems.values() for name in found.cells)

    def columns(self) -> list[tuple[str, Metric]]:
        """Each test set with Table 2's metrics that exist on it, and with any other that carries a verdict."""
        carrying = {(name, found.verdict_metric) for name, _, found in self.results() if found.seeds_using}
        return [
            (name, metric)
            for name in self.sets
            for metric in self.metrics(name)
            if metric.place != "details" or (name, metric.name) in carrying
        ]
