"""When two answers count as the same, and how often a model's own answers do not."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np

from mmtcheck.outputs.extraction.translations import translation_in
from mmtcheck.systems.asked.questions import Answer, Question

ROUNDING, LEAST_JITTER = 1e-5, 0.02  # nats
# Each question's answers, the first first.
Histories = Mapping[Question, Sequence[Answer]]


def is_same(question: Question, first: Answer, second: Answer, tolerance: float = ROUNDING) -> bool:
    """Reasoning and prefaces vary freely, so it is the translations that are compared."""
    if first.loss is not None and second.loss is not None:
        return abs(first.loss - second.loss) <= tolerance
    return first.raw == second.raw or _gist(first.raw, question.prompt) == _gist(second.raw, question.prompt)


@lru_cache(1024)
def _gist(answer: str, prompt: str) -> str:
    return translation_in(answer, prompt) or answer.strip()


@dataclass(frozen=True)
class Repeatability:
    """Of so many `answers` to repeated questions, the `strays` are not their question's usual one.

    Likelihoods within the `tolerance` count as the same, as a GPU's differ a little with every batch.
    """

    answers: int
    strays: int
    tolerance: float

    @classmethod
    def of(cls, histories: Histories) -> Self:
        repeated = {question: answers for question, answers in histories.items() if len(answers) > 1}
        gaps = [
            abs(last.loss - before.loss)
            for *_, before, last in repeated.values()
            if last.loss is not None and before.loss is not None
        ]
        jitters = max(gaps, default=0) > ROUNDING
        tolerance = max(LEAST_JITTER, 4 * float(np.median(gaps))) if jitters else ROUNDING
        strays = 0
        for question, answers in repeated.items():
            agreeing = (sum(is_same(question, own, other, tolerance) for other in answers) for own in answers)
            strays += len(answers) - max(agreeing)
        return cls(sum(map(len, repeated.values())), strays, tolerance)

    @property
    def is_exact(self) -> bool:
        return self.answers > 0 and not self.strays and self.tolerance == ROUNDING

    @property
    def stray_rate(self) -> float:
        """By Laplace's rule, since the counts are small."""
        return (self.strays + 1) / (self.answers + 2)
