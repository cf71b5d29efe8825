"""How far the prompt alone moves a model: the spread of its scores over its prompts."""

from collections import defaultdict
from typing import NamedTuple

from mmtcheck.evaluation.metrics.interface import Metric
from mmtcheck.evaluation.wording import amount, listed, number, p_value
from mmtcheck.report.findings import Findings


class PromptSpread(NamedTuple):
    """`p` is that of the paired test between the lowest prompt and the highest, if there is one."""

    test_set: str
    model: str
    metric: Metric
    lowest: float
    highest: float
    p: float | None
    verdicts: list[str]

    def in_words(self) -> str:
        low, high = (number(value, self.metric.digits) for value in (self.lowest, self.highest))
        test = "" if self.p is None else f", {p_value(self.p)}"
        verdicts = f" Its verdict changes too: {listed(self.verdicts)}." if len(self.verdicts) > 1 else ""
        return (
            f"On {self.test_set}, the prompt alone moves the {self.metric.label} of {self.model} by "
            f"{amount(self.highest - self.lowest, self.metric)} ({low} to {high}{test}).{verdicts}"
        )


def prompt_spreads(findings: Findings) -> list[PromptSpread]:
    """In each of the table's metrics, for the models that have more than one row."""
    spreads = []
    for test_set, metric in findings.columns():
        result = findings.sets[test_set]
        by_model: dict[str, dict[str, float]] = defaultdict(dict)
        for system, found in result.systems.items():
            if system in findings.models and metric.name in found.cells:
                by_model[findings.models[system]][system] = found.cells[metric.name].score.value
        for model, scores in by_model.items():
            if len(scores) > 1:
                lowest, *_, highest = sorted(scores, key=scores.__getitem__)
                ends = (metric.name, {lowest, highest})
                tests = [pair for pair in result.pairs if (pair.metric, {pair.first, pair.second}) == ends]
                verdicts = list(dict.fromkeys(str(result.systems[system].verdict) for system in scores))
                p = tests[0].difference.p if tests else None
                spreads.append(PromptSpread(test_set, model, metric, scores[lowest], scores[highest], p, verdicts))
    return spreads


def leading_spreads(findings: Findings) -> list[PromptSpread]:
    """For each model and test set, the one in the metric that its first verdict rests on, or else the first."""
    chosen: dict[tuple[str, str], PromptSpread] = {}
    for spread in prompt_spreads(findings):
        results = findings.sets[spread.test_set].systems
        first = next(found for system, found in results.items() if findings.models.get(system) == spread.model)
        if spread.metric.name == first.verdict_metric or (spread.test_set, spread.model) not in chosen:
            chosen[spread.test_set, spread.model] = spread
    return list(chosen.values())
