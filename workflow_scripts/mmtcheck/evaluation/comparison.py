"""Systems on one test set: each one's result, and how they stand to each other."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from itertools import combinations, compress

import numpy as np

from mmtcheck.evaluation.case import Bench, Case, score_of
from mmtcheck.evaluation.conditions import RIGHT
from mmtcheck.evaluation.controls import Twins, control_of
from mmtcheck.evaluation.faults import Inspector
from mmtcheck.evaluation.metrics.interface import Counts, Metric, References
from mmtcheck.evaluation.metrics.own import own_metric
from mmtcheck.evaluation.metrics.registry import METRICS
from mmtcheck.evaluation.neighbours import Neighbours
from mmtcheck.evaluation.results import PairedTest, SetResult
from mmtcheck.evaluation.runs import Run
from mmtcheck.evaluation.significance import holm
from mmtcheck.evaluation.test_sets import TestSet
from mmtcheck.evaluation.uncertainty import Bootstrap
from mmtcheck.evaluation.verdict import Judge, judge_whole
from mmtcheck.settings.languages import language_code
from mmtcheck.settings.sections import Settings
from mmtcheck.text.gender import Gender
from mmtcheck.text.word_lists import hidden_words

# By system, and then by seed.
Runs = Mapping[str, Mapping[int, Run]]
SYSTEM, BASELINE = "system", "baseline"


def compare(
    test: TestSet,
    systems: Runs,
    language: str,
    settings: Settings,
    baseline: str | None = None,
    leaks: Sequence[bool] | None = None,
    in_pairs: bool = False,
    twins: Sequence[Twins] = (),
    judge: Judge = judge_whole,
) -> SetResult:
    """`baseline` names the text-only system; else each is compared with itself without photos.

    With `in_pairs`, every system is tested against every other.
    """
    references = references_of(test, language, settings, leaks)
    runs, rules = [run for by_seed in systems.values() for run in by_seed.values()], settings.evaluation
    counts = count(references, runs)
    bootstrap = Bootstrap(test.photos, rules.resamples, test.partners, Neighbours.of(test))
    bench = Bench(references, bootstrap, Inspector(references), rules)
    remaining = iter(counts)
    cases = {name: Case(by_seed, [next(remaining) for _ in by_seed], bench) for name, by_seed in systems.items()}
    genders = [references.genders.count(gender) for gender in Gender]
    leading = [m for m in METRICS.values() if m.place == "paper" and m.leads(references, sum(genders), rules)]
    existing = dict.fromkeys(metric for own in counts for metric in own)
    return SetResult(
        sentences=len(test.references),
        photos=len(set(test.photos)),
        gendered=sum(genders),
        gendered_without_leaks=sum(not leak for leak in compress(leaks, references.genders)) if leaks else None,
        majority_accuracy=100 * max(genders) / sum(genders) if any(genders) else None,
        sampled_from=test.sampled_from,
        verdict_metric=leading[-1].name,
        signatures={m.name: text for m in existing if m.signature and (text := m.signature(references))},
        systems={
            name: case.result(None if name == baseline else cases.get(baseline or "") or case.without_photos(), judge)
            for name, case in cases.items()
        },
        margins={metric.name: metric.margin(rules) for metric in existing if metric.margin},
        copy_scores=_copy_scores(references) if any(run.translations for run in runs) else None,
        pairs=_paired_tests(cases) if in_pairs else [],
        controls=[
            control_of(two, cases, len(test.references)) for two in twins if {two.system, two.twin} <= set(cases)
        ],
    )


def of_one_system(test: TestSet, run: Run, language: str, settings: Settings, baseline: Run | None = None) -> SetResult:
    systems = {SYSTEM: {1: run}} | ({BASELINE: {1: baseline}} if baseline else {})
    result = compare(test, systems, language, settings, BASELINE)
    if baseline:  # It has no row of its own to show its cautions in.
        own = result.systems[SYSTEM].cautions
        own += [f"The baseline: {caution}" for caution in result.systems[BASELINE].cautions if caution not in own]
    return result


def references_of(test: TestSet, language: str, settings: Settings, leaks: Sequence[bool] | None = None) -> References:
    hidden = hidden_words(settings.evaluation.hidden_words, settings.words)
    return References(test, language_code(language), test.lexicon(settings, language), leaks, hidden)


def count(
    references: References, runs: Sequence[Run], metrics: Iterable[Metric] = METRICS.values()
) -> list[dict[Metric, Counts]]:
    """Each run's counts, for the metrics that exist in it. A line that the model could not be asked has none."""
    own = {
        name: own_metric(name, float(np.std(by_draw[RIGHT.name])))
        for run in runs
        for name, by_draw in run.scores.items()
    }
    counted = cache(lambda statistics: statistics(references, runs))  # Several metrics share their counts.
    by_metric = {metric: counted(metric.statistics) for metric in [*metrics, *own.values()] if metric.statistics}
    found = []
    for number, run in enumerate(runs):
        unasked = run.unasked_lines(references.test)
        found.append({m: _without(counts[number], unasked) for m, counts in by_metric.items() if counts[number]})
    return found


def _without(counts: Counts, lines: np.ndarray) -> Counts:
    return {draw: rows * ~lines[:, None] for draw, rows in counts.items()} if lines.any() else counts


def _copy_scores(references: References) -> dict[str, float] | None:
    if not references.test.has_one_language:
        return None
    [counts] = count(references, [Run({RIGHT.name: references.test.sources})])
    return {
        m.name: value for m, rows in counts.items() if m.margin and (value := score_of(m, rows[RIGHT.name])) is not None
    }


def _paired_tests(cases: Mapping[str, Case]) -> list[PairedTest]:
    found = {
        (first, second, metric.name): evidence.over(cases[second].evidence[metric]).estimate
        for first, second in combinations(cases, 2)
        for metric, evidence in cases[first].evidence.items()
        if metric in cases[second].evidence
    }
    corrected = holm([difference.p or 1.0 for difference in found.values()])
    return [
        PairedTest(first=first, second=second, metric=metric, difference=difference.model_copy(update={"p": p}))
        for ((first, second, metric), difference), p in zip(found.items(), corrected, strict=True)
    ]
