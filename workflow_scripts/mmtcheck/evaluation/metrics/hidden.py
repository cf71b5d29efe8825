"""Accuracy on the words that were hidden from the source (Caglayan et al. 2019)."""

from collections.abc import Sequence

from mmtcheck.evaluation.metrics.interface import Counts, Metric, References, by_sentence
from mmtcheck.evaluation.runs import Run
from mmtcheck.text.gender import words_of


@by_sentence
def _recovered(references: References, line: int, translations: list[str]) -> list[list[int]]:
    wanted = {word for word in words_of(references.test.references[line]) if word in references.hidden}
    return [[len(wanted.intersection(words_of(text))), len(wanted)] for text in translations]


def _statistics(references: References, runs: Sequence[Run]) -> list[Counts]:
    return _recovered(references, runs) if references.hidden else [{} for _ in runs]


HIDDEN_ACCURACY = Metric(
    "hidden_accuracy",
    "hidden-word accuracy",
    _statistics,
    meaning="the references’ hidden words that the translation has",
    margin=lambda rules: rules.accuracy_margin,
)
