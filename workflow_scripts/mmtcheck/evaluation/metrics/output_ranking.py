"""Is the translation nearer to the reference than to the rival? It needs no likelihoods. A tie is wrong."""

from collections.abc import Sequence

import numpy as np

from mmtcheck.evaluation.metrics.interface import Counts, Metric, References, bears_on_enough, by_sentence
from mmtcheck.evaluation.metrics.overlap import CHARACTERS, chrf
from mmtcheck.evaluation.metrics.sacrebleu_internals import sentence_counts
from mmtcheck.evaluation.runs import Run


def _nearness(text: str, translations: Sequence[str]) -> np.ndarray:
    """chrF without case, which many models trained on captions do not write."""
    counts = sentence_counts(CHARACTERS, [text.lower()], [translation.lower() for translation in translations])
    return chrf(np.array(counts, float))


@by_sentence
def _outcomes(references: References, line: int, translations: list[str]) -> list[list[bool]]:
    """Further references do not count: several would have more chances to be near than the one rival."""
    test = references.test
    if not test.rivals[line]:
        return [[False, False]] * len(translations)
    is_nearer = _nearness(test.references[line], translations) > _nearness(test.rivals[line], translations)
    return [[is_right, True] for is_right in is_nearer.tolist()]


def _statistics(references: References, runs: Sequence[Run]) -> list[Counts]:
    return _outcomes(references, runs) if any(references.test.rivals) else [{} for _ in runs]


OUTPUT_RANKING_ACCURACY = Metric(
    "output_ranking_accuracy",
    "output ranking accuracy",
    _statistics,
    meaning="how often the translation is nearer to the reference than to its rival, the one that would be wrong",
    margin=lambda rules: rules.accuracy_margin,
    leads=bears_on_enough,
    tests_gender=lambda references: references.rivals_swap_gender,
)
