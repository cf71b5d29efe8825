"""Runs that were made elsewhere, scored on one test set: what `score`, `rank` and `compare` share."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from mmtcheck.evaluation.evaluate import evaluate
from mmtcheck.evaluation.table import BASELINE, SYSTEM, Results
from mmtcheck.metrics.user import GivenMetric, score_functions
from mmtcheck.outputs.run import Run
from mmtcheck.settings.provenance import SCORING, Provenance
from mmtcheck.settings.sections import Settings
from mmtcheck.testsets.reading import read_test
from mmtcheck.testsets.test_set import TestSet


def read_test_to_score(
    path: Path, settings: Settings, language: str | None, columns: Mapping[str, object] | None, photos: Sequence[Path]
) -> TestSet:
    """As `check` has it. But only a saved set can tell which wrong photos were shown, so no others are drawn."""
    return read_test(path, settings, language, columns, photos, needs_photos=False).with_rivals(settings)


def score_runs(
    name: str,
    test: TestSet,
    runs: Mapping[str, Run],
    settings: Settings,
    command: str,
    *,
    labels: Mapping[str, str] | None = None,
    baseline: str | None = None,
    metrics: Iterable[GivenMetric] = (),
) -> Results:
    """`name` is the test set's. `metrics` are the user's own, beside those of the settings."""
    functions = score_functions([*settings.metrics, *metrics])
    systems = {system: {1: run} for system, run in runs.items()}
    result = evaluate(test, systems, settings, baseline=baseline, functions=functions)
    provenance = Provenance.of(command, settings, SCORING, metrics=[function.origin for function in functions])
    labels = labels or {system: system for system in runs}
    return Results(name, dict(labels), settings.evaluation, {name: result}, provenance, tests={name: test})


def with_baselines_cautions(results: Results) -> Results:
    """For the result of one system, in which the baseline has no row of its own to show its cautions in."""
    [(name, result)] = results.sets.items()
    if BASELINE not in result.systems:
        return results
    system = result.systems[SYSTEM]
    added = [f"The baseline: {text}" for text in result.systems[BASELINE].cautions if text not in system.cautions]
    systems = result.systems | {SYSTEM: system.model_copy(update={"cautions": system.cautions + added})}
    return replace(results, sets={name: result.model_copy(update={"systems": systems})})
