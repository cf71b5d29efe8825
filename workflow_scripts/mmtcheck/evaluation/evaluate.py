"""Systems on one test set: each one's result, and how they stand to each other."""

from collections import ChainMap
from collections.abc import Iterator, Mapping, Sequence
from itertools import compress

from mmtcheck.evaluation.breakdown import Breakdown
from mmtcheck.evaluation.comparison import AblationPair, ablation, paired_tests
from mmtcheck.evaluation.judgement import OtherReading, result_of
from mmtcheck.evaluation.results import SetResult
from mmtcheck.evaluation.system import Scorer, SystemEvaluation
from mmtcheck.metrics.contrast import clusters_of
from mmtcheck.metrics.metric import count_all, users_metric
from mmtcheck.metrics.registry import METRICS
from mmtcheck.metrics.user import ScoreFunction, score_functions, with_scores
from mmtcheck.outputs.faults import FaultFinder
from mmtcheck.outputs.readings import readings_of
from mmtcheck.outputs.run import Run
from mmtcheck.settings.sections import Settings
from mmtcheck.testsets.conditions import RIGHT
from mmtcheck.testsets.pictures import with_photos_renamed
from mmtcheck.testsets.test_set import References, TestSet
from mmtcheck.verdict.evidence import leading_metrics, sentences_to_score
from mmtcheck.verdict.sequential import SequentialTest

# By system, and then by seed.
Runs = Mapping[str, Mapping[int, Run]]


def evaluate(
    test: TestSet,
    systems: Runs,
    settings: Settings,
    *,
    baseline: str | None = None,
    functions: Sequence[ScoreFunction] | None = None,
    leaks: Sequence[bool] | None = None,
    ablations: Sequence[AblationPair] = (),
    quick: SequentialTest | None = None,
) -> SetResult:
    """`baseline` names the text-only system. Without one, each system is compared with itself without photos.

    `functions` are the user's own metrics, by default those of the settings. `leaks` says of each sentence whether its
    source tells the gender. If a `quick` check's test shows an effect, it takes the permutation test's place.
    """
    all_runs = [run for by_seed in systems.values() for run in by_seed.values()]
    test = with_photos_renamed(test, dict(ChainMap(*(run.metadata.same_photos for run in all_runs))))
    references, rules = References.of(test.without_escapes(), settings, leaks), settings.evaluation
    functions = score_functions(settings.metrics) if functions is None else functions
    clusters = clusters_of(test, rules)
    scorer = Scorer(references, clusters, FaultFinder(references), rules, Breakdown(references, clusters))
    evaluated = dict(zip(systems, _evaluated(list(systems.values()), scorer, functions), strict=True))

    genders = references.gender_counts
    existing = dict.fromkeys(metric for system in evaluated.values() for metric in system.metrics)
    in_the_paper = sentences_to_score(references, (metric for metric in METRICS if metric.place == "paper"))
    return SetResult(
        sentences=len(test),
        photos=len(set(test.whole_photos)),
        gendered=sum(genders),
        gendered_without_leaks=sum(not leak for leak in compress(leaks, references.genders)) if leaks else None,
        majority_accuracy=100 * max(genders) / sum(genders) if any(genders) else None,
        sampled_from=test.sampled_from,
        verdict_metric=leading_metrics(references, in_the_paper, rules)[0].name,
        signatures={m.name: text for m in existing if m.signature and (text := m.signature(references))},
        systems={
            name: result_of(system, _other_readings(system, functions), evaluated.get(baseline or ""), quick)
            for name, system in evaluated.items()
        },
        margins={m.name: m.margin(rules) for m in existing if m.policy.margin and not m.policy.relative},
        copy_scores=_copy_scores(references) if any(run.translations for run in all_runs) else None,
        pairs=paired_tests(evaluated),
        controls=[ablation(pair, evaluated) for pair in ablations if {*pair[1:]} <= evaluated.keys()],
    )


def _evaluated(
    systems: Sequence[Mapping[int, Run]], scorer: Scorer, functions: Sequence[ScoreFunction]
) -> list[SystemEvaluation]:
    """They are counted together, since they mostly agree."""
    test = scorer.references.test
    systems = [{seed: with_scores(run, test, functions) for seed, run in by_seed.items()} for by_seed in systems]
    runs = [run for by_seed in systems for run in by_seed.values()]
    users_names = dict.fromkeys(name for run in runs for name in run.scores)
    counts = iter(count_all(scorer.references, runs, [*METRICS, *map(users_metric, users_names)]))
    return [SystemEvaluation(by_seed, [next(counts) for _ in by_seed], scorer) for by_seed in systems]


def _other_readings(system: SystemEvaluation, functions: Sequence[ScoreFunction]) -> Iterator[OtherReading]:
    """One for each reading of any seed's answers. They are scored only if a verdict has to be borne out."""
    for seed, run in system.runs.items():
        for reading in readings_of(run, system.scorer.references.test):
            [other] = _evaluated([{**system.runs, seed: run.read_as(reading)}], system.scorer, functions)
            yield OtherReading(other, reading.may_be_draft)


def require_metrics(test: TestSet, settings: Settings) -> None:
    """A tokeniser or word list that is missing should fail before any model is run, and not after."""
    references = References.of(test, settings)
    for metric in METRICS:
        if metric.signature:
            metric.signature(references)


def _copy_scores(references: References) -> dict[str, float] | None:
    if not references.test.has_one_language:
        return None
    copy = Run({RIGHT.name: references.test.sources})
    [counts] = count_all(references, [copy], [metric for metric in METRICS if metric.policy.margin])
    return {m.name: value for m, rows in counts.items() if (value := m.score(rows[RIGHT.name])) is not None}
