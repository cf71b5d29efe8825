"""Runs that were made elsewhere, scored on one test set: what `score`, `rank` and `compare` share."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from mmtcheck.errors import InputError, suggest
from mmtcheck.evaluation.evaluate import evaluate
from mmtcheck.evaluation.table import BASELINE, SYSTEM, Results
from mmtcheck.metrics.user import GivenMetric, score_functions
from mmtcheck.outputs.run import Run
from mmtcheck.settings.provenance import SCORING, Provenance
from mmtcheck.settings.sections import Settings
from mmtcheck.testsets.reading import read_test
from mmtcheck.testsets.test_set import TestSet
from mmtcheck.wording import GUIDED_AT, guided


def read_test_to_score(
    path: Path,
    settings: Settings,
    language: str | None,
    columns: Mapping[str, object] | None,
    photos: Sequence[Path],
    by: Sequence[str] = (),
) -> TestSet:
    """As `check` has it. But only a saved set can tell which wrong photos were shown, so no others are drawn."""
    return read_test(path, settings, language, columns, photos, by, needs_photos=False).with_rivals(settings)


def score_runs(
    sets: Mapping[str, tuple[TestSet, Mapping[str, Run]]],
    settings: Settings,
    command: str,
    *,
    labels: Mapping[str, str] | None = None,
    baseline: str | None = None,
    metrics: Iterable[GivenMetric] = (),
) -> Results:
    """`sets` has each test set by its name, with each system's run. `metrics` are beside those of the settings."""
    labels = labels or {
        system: system if GUIDED_AT in system else guided(system, run.metadata.guidance)
        for _, runs in sets.values()
        for system, run in runs.items()
    }
    if baseline and baseline not in labels:
        raise InputError(f"--baseline: there is no system '{baseline}'. {suggest(baseline, labels)}")
    functions = score_functions([*settings.metrics, *metrics])
    found = {}
    for name, (test, runs) in sets.items():
        systems = {system: {1: run} for system, run in runs.items()}
        found[name] = evaluate(test, systems, settings, baseline=baseline, functions=functions)
    provenance = Provenance.of(command, settings, SCORING, metrics=[function.origin for function in functions])
    tests = {name: test for name, (test, _) in sets.items()}
    return Results(", ".join(sets), dict(labels), settings.evaluation, found, provenance, tests=tests)


def with_baselines_cautions(results: Results) -> Results:
    """For the result of one system, in which the baseline has no row of its own to show its cautions in."""
    [(name, result)] = results.sets.items()
    if BASELINE not in result.systems:
        return results
    system = result.systems[SYSTEM]
    added = [f"The baseline: {text}" for text in result.systems[BASELINE].cautions if text not in system.cautions]
    systems = result.systems | {SYSTEM: system.model_copy(update={"cautions": system.cautions + added})}
    return replace(results, sets={name: result.model_copy(update={"systems": systems})})
