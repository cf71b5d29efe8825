"""All results of a study or a command, systems by test sets, with the figures that take the whole table to compute."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from mmtcheck.evaluation.results import PairedTest, SetResult, SystemResult
from mmtcheck.metrics.metric import Metric
from mmtcheck.metrics.registry import metric_named, metrics_among
from mmtcheck.settings.provenance import Provenance
from mmtcheck.settings.sections import Evaluation
from mmtcheck.stats.significance import holm_by_key
from mmtcheck.testsets.test_set import TestSet
from mmtcheck.wording import GUIDED_AT, guided

# The names of the one system that `score` or a check of one cell has, and of its baseline.
SYSTEM, BASELINE = "system", "baseline"

# In a checkpoint's name, as in step500, checkpoint-10k, epoch=0.5-step=500 or run/500.
PROGRESS = re.compile(
    r"(?P<start>(?<![a-z])(?P<unit>step|checkpoint|ckpt|iter|iteration|update|epoch)s?[-_= ]?|(?<![^/])(?=\d+k?$))"
    r"(?P<number>\d+(?:\.\d+)?)(?P<thousands>k(?![a-z]))?",
    re.IGNORECASE,
)
FEWEST_CHECKPOINTS = 3


class Origin(NamedTuple):
    """What a test set's data is, and the set that it is `drawn_from`. `languages` are the source's and the target's."""

    description: str
    is_synthetic: bool
    languages: tuple[str, str] | None = None
    drawn_from: str | None = None


class PromptSpread(NamedTuple):
    """How far the prompt alone moves a model. `p` is that of the paired test of the lowest against the highest."""

    test_set: str
    model: str
    metric: Metric
    lowest: float
    highest: float
    p: float | None
    verdicts: list[str]

    @property
    def size(self) -> float:
        return self.highest - self.lowest


class Curve(NamedTuple):
    """The checkpoints of one training, or one model at each guidance: `systems` by that `unit`, in order."""

    test_set: str
    name: str
    unit: str
    metric: Metric
    systems: dict[float, str]


@dataclass(frozen=True)
class Results:
    """`sets`, `tests` and `corpora` are by test set: its results, its lines, and in a study what its corpus is.

    Where rows are prompts of a model, `models` has each one's. `failures` has the error of a test set and system.
    """

    name: str
    all_labels: dict[str, str]
    rules: Evaluation
    sets: dict[str, SetResult]
    provenance: Provenance
    tests: Mapping[str, TestSet] = field(default_factory=dict)
    corpora: Mapping[str, Origin] = field(default_factory=dict)
    models: dict[str, str] = field(default_factory=dict)
    failures: dict[tuple[str, str], str] = field(default_factory=dict)

    @cached_property
    def origins(self) -> dict[str, Origin]:
        """Of the test sets that say what they are."""
        made_up = {
            name: Origin(test.synthetic.description, True) for name, test in self.tests.items() if test.synthetic
        }
        return made_up | dict(self.corpora)

    def is_synthetic(self, test_set: str) -> bool:
        return test_set in self.origins and self.origins[test_set].is_synthetic

    @cached_property
    def is_quick(self) -> bool:
        return any(found.lines_run for *_, found in self.cells())

    @cached_property
    def test_sets(self) -> list[str]:
        """Also those on which every system failed."""
        return list(dict.fromkeys([*self.sets, *(name for name, _ in self.failures)]))

    @cached_property
    def labels(self) -> dict[str, str]:
        """The systems that have a result or a failure, in the order of the settings."""
        tested = {system for _, system, _ in self.cells()} | {system for _, system in self.failures}
        return {system: label for system, label in self.all_labels.items() if system in tested}

    def cell(self, test_set: str, system: str) -> SystemResult | None:
        return self.sets[test_set].systems.get(system) if test_set in self.sets else None

    def cells(self) -> list[tuple[str, str, SystemResult]]:
        return [(name, system, found) for name, result in self.sets.items() for system, found in result.systems.items()]

    def metrics(self, test_set: str) -> list[Metric]:
        """Those with intervals and tests on this set."""
        return metrics_among(name for found in self.sets[test_set].systems.values() for name in found.cells)

    def columns(self) -> list[tuple[str, Metric]]:
        """Each test set with Table 2's metrics that exist on it, and with any other that carries a verdict."""
        carrying = {(name, found.verdict_metric) for name, _, found in self.cells() if found.seeds_using}
        return [
            (name, metric)
            for name in self.sets
            for metric in self.metrics(name)
            if metric.place != "details" or (name, metric.name) in carrying
        ]

    @cached_property
    def p_values(self) -> dict[tuple[str, str, str, str], float]:
        """By test set, system, metric and `drop` or `gain`, corrected for all the comparisons in the table."""
        raw = {
            (test_set, system, metric, kind): estimate.p
            for test_set, system, found in self.cells()
            for metric, cell in found.cells.items()
            for kind, estimate in [("drop", cell.drop), ("gain", cell.gain)]
            if estimate and estimate.p is not None
        }
        return holm_by_key(raw)

    @cached_property
    def corrected_verdicts(self) -> dict[tuple[str, str], float]:
        """By test set and system, each verdict's p-value corrected for all of them. Empty if there is only one."""
        raw = {(name, system): found.p_value for name, system, found in self.cells() if found.p_value is not None}
        return holm_by_key(raw) if len(raw) > 1 else {}

    @cached_property
    def comparisons(self) -> list[tuple[str, PairedTest]]:
        """Each test set, with the one test of every two systems' drops."""
        return [(name, pair) for name, result in self.sets.items() for pair in result.pairs if pair.leads]

    @cached_property
    def corrected_comparisons(self) -> dict[tuple[str, str, str], float]:
        """By test set and pair, each one's p-value corrected for all of them. Empty if there is only one."""
        tests = {(name, pair.first, pair.second): pair.drop_difference for name, pair in self.comparisons}
        raw = {key: test.p for key, test in tests.items() if test and test.p is not None}
        return holm_by_key(raw) if len(raw) > 1 else {}

    @cached_property
    def curves(self) -> list[Curve]:
        """Checkpoints are known by their labels, or else their models' names, which differ only in the step."""
        trainings = defaultdict[tuple[str, str, str], dict[float, str]](dict)
        for test_set, system, found in self.cells():
            model = guided(found.made_with.get("model", ""), found.guidance)
            names = [self.labels[system], model] if found.verdict else []
            if name := next(filter(PROGRESS.search, names), None):
                *_, last = PROGRESS.finditer(name)
                training, unit = PROGRESS.sub(r"\g<start>N", name), (last["unit"] or "checkpoint").lower()
                trainings[test_set, training, unit][float(last["number"]) * (1000 if last["thousands"] else 1)] = system
        return self._curves(trainings, FEWEST_CHECKPOINTS)

    @cached_property
    def guidance(self) -> dict[str, float]:
        """By system, where it is not 1."""
        return {system: found.guidance for _, system, found in self.cells() if found.guidance != 1}

    def unguided_label(self, system: str) -> str:
        return self.labels[system].removesuffix(guided("", self.guidance.get(system, 1)))

    @cached_property
    def guidance_curves(self) -> list[Curve]:
        models = defaultdict[tuple[str, str, str], dict[float, str]](dict)
        for test_set, system, found in self.cells():
            if found.verdict:
                unguided = system.removesuffix(guided("", found.guidance, GUIDED_AT))
                models[test_set, unguided, "guidance"][found.guidance] = system
        return self._curves(models, fewest=2)

    def _curves(self, groups: Mapping[tuple[str, str, str], dict[float, str]], fewest: int) -> list[Curve]:
        """Each in the metric that leads the comparison of its ends."""
        curves = []
        for (test_set, name, unit), systems in groups.items():
            tests = self.sets[test_set].tests_between(systems[min(systems)], systems[max(systems)])
            metrics = [pair.metric for pair in tests if pair.leads]
            if len(systems) >= fewest and metrics:
                curves.append(Curve(test_set, name, unit, metric_named(metrics[0]), dict(sorted(systems.items()))))
        return curves

    @cached_property
    def guided_models(self) -> dict[str, str]:
        """Rows with the same one differ only in their prompt."""
        return {system: guided(model, self.guidance.get(system, 1)) for system, model in self.models.items()}

    @cached_property
    def prompt_spreads(self) -> list[PromptSpread]:
        """In each of the table's metrics, for the models that have more than one row."""
        spreads = []
        for test_set, metric in self.columns():
            result = self.sets[test_set]
            by_model: dict[str, dict[str, float]] = defaultdict(dict)
            for system, found in result.systems.items():
                if system in self.models and metric.name in found.cells:
                    by_model[self.guided_models[system]][system] = found.cells[metric.name].score.value
            for model, scores in by_model.items():
                if len(scores) > 1:
                    lowest, *_, highest = sorted(scores, key=scores.__getitem__)
                    tests = [pair for pair in result.tests_between(lowest, highest) if pair.metric == metric.name]
                    verdicts = list(dict.fromkeys(str(result.systems[system].verdict) for system in scores))
                    p = tests[0].difference.p if tests else None
                    spreads.append(PromptSpread(test_set, model, metric, scores[lowest], scores[highest], p, verdicts))
        return spreads

    @cached_property
    def main_prompt_spreads(self) -> list[PromptSpread]:
        """For each model and test set, the one in the metric that its first verdict rests on, or else the first."""
        chosen: dict[tuple[str, str], PromptSpread] = {}
        for spread in self.prompt_spreads:
            systems = self.sets[spread.test_set].systems
            first = next(found for system, found in systems.items() if self.guided_models.get(system) == spread.model)
            if spread.metric.name == first.verdict_metric or (spread.test_set, spread.model) not in chosen:
                chosen[spread.test_set, spread.model] = spread
        return list(chosen.values())
