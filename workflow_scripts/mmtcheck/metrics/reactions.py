"""Whether a system reacts to the photo at all, for better or for worse."""

from collections.abc import Sequence

import numpy as np

from mmtcheck.metrics.metric import Counts, Metric, Policy, Scale, mean
from mmtcheck.outputs.run import Run
from mmtcheck.testsets.conditions import RIGHT
from mmtcheck.testsets.test_set import References


def _changes(references: References, runs: Sequence[Run]) -> list[Counts]:
    return [
        {
            draw: np.array([(a != b, 1) for a, b in zip(lines, run.translations[RIGHT.name], strict=True)])
            for draw, lines in run.translations.items()
            if draw != RIGHT.name
        }
        for run in runs
    ]


def _reference_likelihoods(references: References, runs: Sequence[Run]) -> list[Counts]:
    return [
        {draw: np.c_[-np.nan_to_num(losses[:, 0]), ~np.isnan(losses[:, 0])] for draw, losses in run.losses.items()}
        for run in runs
    ]


# No result lists these two. They show that a model reacts to the photo where its scores cannot.
REFERENCE_LIKELIHOOD = Metric("reference_likelihood", "the references’ likelihood", _reference_likelihoods, mean)
ANSWERED = Metric(
    "answered", "the share of answers that hold a translation", policy=Policy(lambda rules: rules.accuracy_margin)
)

CHANGED = Metric(
    "changed", "translations changed, %", _changes, place="details", meaning="those that a wrong photo alters"
)
CONTRASTIVE = Metric(
    "contrastive",
    "contrastive",
    place="details",
    meaning="the percentage of references that are likelier with their own photo than with a wrong one",
)
GATE = Metric(
    "gate",
    "gate",
    place="details",
    scale=Scale(digits=3, unit=""),
    meaning="the mean weight λ with which a model lets the photo in, from 0 for shut to 1 for open",
)
