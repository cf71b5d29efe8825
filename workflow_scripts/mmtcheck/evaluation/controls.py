"""What one ingredient does: word dropout (Li et al. 2021, section 4.4), or real features for noise (Wu et al. 2021)."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from mmtcheck.evaluation.case import Case
from mmtcheck.evaluation.conditions import WRONG
from mmtcheck.evaluation.metrics.reactions import CHANGED
from mmtcheck.evaluation.results import Control, ControlKind, Estimate
from mmtcheck.evaluation.significance import holm
from mmtcheck.evaluation.uncertainty import estimate
from mmtcheck.settings.sections import SystemDefinition


class Twins(NamedTuple):
    kind: ControlKind
    system: str
    twin: str


def find_twins(systems: Mapping[str, SystemDefinition]) -> Iterator[Twins]:
    """The pairs whose definitions differ in nothing else."""
    unlabelled = {name: own.model_copy(update={"label": ""}) for name, own in systems.items()}
    for name, own in unlabelled.items():
        for other, twin in unlabelled.items():
            if own.word_dropout and twin == own.model_copy(update={"word_dropout": 0}):
                yield Twins("word_dropout", name, other)
            if not own.noise and twin == own.model_copy(update={"noise": True}):
                yield Twins("noise", name, other)


def control_of(twins: Twins, cases: Mapping[str, Case], sentences: int) -> Control:
    own, other = cases[twins.system], cases[twins.twin]
    shared = {m.name: (e, other.evidence[m]) for m, e in own.evidence.items() if m.margin and m in other.evidence}
    scores = {name: first.over(second).estimate for name, (first, second) in shared.items()}
    drops = {name: estimate(a.drops, a.units, b.drops) for name, (a, b) in shared.items() if a.has_drop and b.has_drop}
    corrected = iter(holm([found.p or 1.0 for found in [*scores.values(), *drops.values()]]))

    def with_corrected_p(found: Mapping[str, Estimate]) -> dict[str, Estimate]:
        return {name: difference.model_copy(update={"p": next(corrected)}) for name, difference in found.items()}

    first, second = (case.mean(CHANGED.name, WRONG) for case in (own, other))
    changed = None if first is None or second is None else (first * sentences / 100, second * sentences / 100)
    return Control(**twins._asdict(), scores=with_corrected_p(scores), drops=with_corrected_p(drops), changed=changed)
