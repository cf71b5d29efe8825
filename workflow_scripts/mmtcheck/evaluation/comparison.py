"""Two systems on one test set: which scores higher, and which loses more with wrong photos."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

from mmtcheck.evaluation.results import Ablation, AblationKind, PairedTest
from mmtcheck.evaluation.system import SystemEvaluation
from mmtcheck.metrics.metric import Metric
from mmtcheck.metrics.reactions import CHANGED
from mmtcheck.settings.sections import SystemDefinition
from mmtcheck.stats.significance import holm_by_key
from mmtcheck.testsets.conditions import WRONG

Systems = Mapping[str, SystemEvaluation]


class AblationPair(NamedTuple):
    """Two systems that differ only in word dropout (Li et al. 2021), or in real features for noise (Wu et al. 2021)."""

    kind: AblationKind
    system: str
    twin: str


def paired_tests(systems: Systems) -> list[PairedTest]:
    """Of every two systems, in each metric of quality. Sharper logits raise the others with no better decision."""
    tests = []
    for first, second in combinations(systems, 2):
        tests += _compared(systems, first, second, [m for m in systems[first].scores if m.policy.quality])
    return _corrected(tests)


def _compared(systems: Systems, first: str, second: str, metrics: Sequence[Metric]) -> list[PairedTest]:
    """The drops are compared on the lines that have no fault in either."""
    ours, theirs = systems[first], systems[second]
    shared = {m: ours.drops[m].scores.shared_with(theirs.drops[m].scores) for m in ours.drops.keys() & theirs.drops}
    shared = {metric: both for metric, both in shared.items() if all(scores.exists for scores in both)}
    leading = [metric for metric in ours.leading if metric in theirs.leading and metric in shared]
    # A system that is always right has a drop of 0, which is worth comparing unless the other one is too.
    lead = min(leading, key=lambda metric: ours.is_at_ceiling(metric) and theirs.is_at_ceiling(metric), default=None)
    tests = []
    for metric in (metric for metric in metrics if metric in theirs.scores):
        both = shared.get(metric)
        tests.append(
            PairedTest(
                first=first,
                second=second,
                metric=metric.name,
                difference=ours.scores[metric].over(theirs.scores[metric]).estimate,
                drop_difference=both[0].drop.over(both[1].drop) if both else None,
                drop_lines=min(scores.sentences for scores in both) if both else None,
                leads=metric is lead,
            )
        )
    return tests


def _corrected(tests: Sequence[PairedTest]) -> list[PairedTest]:
    """The scores are one family of tests, and the drops that do not lead are another."""
    tests = list(tests)
    drops = {place: test.drop_difference for place, test in enumerate(tests) if test.drop_difference and not test.leads}
    scores = {place: test.difference for place, test in enumerate(tests)}
    for name, family in [("difference", scores), ("drop_difference", drops)]:
        for place, p in holm_by_key({place: found.p or 1.0 for place, found in family.items()}).items():
            tests[place] = tests[place].model_copy(update={name: family[place].with_p(p)})
    return tests


def ablation_pairs(systems: Mapping[str, SystemDefinition]) -> Iterator[AblationPair]:
    unlabelled = {name: definition.model_copy(update={"label": ""}) for name, definition in systems.items()}
    for name, system in unlabelled.items():
        for other, twin in unlabelled.items():
            if system.word_dropout and twin == system.model_copy(update={"word_dropout": 0}):
                yield AblationPair("word_dropout", name, other)
            if not system.noise and twin == system.model_copy(update={"noise": True}):
                yield AblationPair("noise", name, other)


def ablation(pair: AblationPair, systems: Systems) -> Ablation:
    """The question was put beforehand, so its tests are corrected only for each other."""
    system, twin = systems[pair.system], systems[pair.twin]
    metrics = [metric for metric in system.scores if metric.policy.margin and metric.policy.quality]
    tests, lines = _corrected(_compared(systems, pair.system, pair.twin, metrics)), len(system.scorer.references.test)
    first, second = system.mean(CHANGED.name, WRONG), twin.mean(CHANGED.name, WRONG)
    return Ablation(
        **pair._asdict(),
        scores={test.metric: test.difference for test in tests},
        drops={test.metric: test.drop_difference for test in tests if test.drop_difference},
        changed=None if first is None or second is None else (first * lines / 100, second * lines / 100),
        leading_metric=next((test.metric for test in tests if test.leads), None),
    )
