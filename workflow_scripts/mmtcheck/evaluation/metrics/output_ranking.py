"""Is the translation nearer to the reference than to the rival? It needs no likelihoods. A tie is wrong."""

from collections.abc import Sequence

import numpy as np

from mmtcheck.evaluation.metrics.interface import Counts, Metric, References, bears_on_enough, in_bulk
from mmtcheck.evaluation.metrics.ngrams import chrf, chrf_counts
from mmtcheck.evaluation.runs import Run


def _nearness(texts: Sequence[str], translations: Sequence[Sequence[str]]) -> np.ndarray:
    """chrF without case, which many models trained on captions do not write."""
    wanted, *given = (list(map(str.lower, own)) for own in (texts, *translations))
    return chrf(chrf_counts([wanted], given))


@in_bulk
def _outcomes(references: References, lines: slice, translations: list[list[str]]) -> np.ndarray:
    """Further references do not count: several would have more chances to be near than the one rival."""
    wanted, rivals = references.test.references[lines], references.test.rivals[lines]
    is_nearer = _nearness(wanted, translations) > _nearness(rivals, translations)
    has_rival = np.repeat(list(map(bool, rivals)), list(map(len, translations)))
    return np.column_stack([is_nearer & has_rival, has_rival])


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
