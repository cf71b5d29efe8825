"""A user's own per-sentence scores as a metric: their mean."""

from collections.abc import Sequence

import numpy as np

from mmtcheck.evaluation.metrics.interface import Counts, Metric, References, mean
from mmtcheck.evaluation.runs import Run


def own_metric(name: str, spread: float = 0) -> Metric:
    """Its scale is unknown, so its margin is a share of the `spread` over sentences."""

    def statistics(references: References, runs: Sequence[Run]) -> list[Counts]:
        by_draw = [run.scores.get(name, {}) for run in runs]
        return [{draw: np.c_[values, np.ones(len(values))] for draw, values in own.items()} for own in by_draw]

    return Metric(
        name,
        name,
        statistics,
        mean,
        digits=4,
        unit="",
        is_percent=False,
        margin=lambda rules: rules.score_margin * spread,
    )
