"""Is the reference likelier than its rival (Futeral et al. 2023)? A tie is wrong."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np

from mmtcheck.evaluation.conditions import RIGHT
from mmtcheck.evaluation.metrics.interface import Counts, Metric, References, bears_on_enough, mean
from mmtcheck.evaluation.runs import Run

# From the losses and each line's partner to whether each line is right.
Outcome = Callable[[np.ndarray, np.ndarray], np.ndarray]


def _rankings(references: References, runs: Sequence[Run]) -> list[Counts]:
    def counts(losses: np.ndarray) -> np.ndarray:
        reference, rival = losses.T
        return np.c_[reference < rival, ~np.isnan(rival), reference == rival].astype(np.float32)

    return [{draw: counts(losses) for draw, losses in run.losses.items()} for run in runs]


def _margins(references: References, runs: Sequence[Run]) -> list[Counts]:
    def counts(losses: np.ndarray) -> np.ndarray:
        margins = losses[:, 1] - losses[:, 0]
        return np.c_[np.nan_to_num(margins), ~np.isnan(margins)]

    return [{draw: counts(losses) for draw, losses in run.losses.items()} for run in runs]


def _by_text(losses: np.ndarray, partner: np.ndarray) -> np.ndarray:
    return losses[:, 0] < losses[:, 1]


def _by_image(losses: np.ndarray, partner: np.ndarray) -> np.ndarray:
    """A line's reference is its partner's rival, which was scored with the partner's photo."""
    return losses[:, 0] < losses[partner, 1]


def _in_pairs(outcome: Outcome, needs_both: bool, references: References, runs: Sequence[Run]) -> list[Counts]:
    partners: Mapping[int, int] = references.test.partners

    def counts(losses: np.ndarray) -> np.ndarray:
        partner = np.array([partners.get(line, line) for line in range(len(losses))])
        counted = (partner != np.arange(len(losses))) & ~np.isnan(losses[:, 1] + losses[partner, 1])
        right = outcome(losses, partner)
        return np.c_[counted & right & (right[partner] if needs_both else True), counted].astype(np.float32)

    return [{RIGHT.name: counts(run.losses[RIGHT.name])} if partners and run.losses else {} for run in runs]


RANKING_ACCURACY = Metric(
    "ranking_accuracy",
    "ranking accuracy",
    _rankings,
    meaning="how often the reference is likelier than its rival, the translation that would be wrong",
    margin=lambda rules: rules.accuracy_margin,
    leads=bears_on_enough,
    tests_gender=lambda references: references.rivals_swap_gender,
    reads_translations=False,
)
RANKING_MARGIN = Metric(
    "ranking_margin",
    "ranking margin",
    _margins,
    mean,
    "details",
    digits=3,
    unit="",
    meaning="the rival’s loss minus the reference’s, in nats a token",
    margin=lambda rules: rules.likelihood_margin,
    quality=False,
    is_percent=False,
    reads_translations=False,
)
RANKING_DETAILS = [
    Metric("ranking_ties", "ties, which count as wrong", _rankings, lambda sums: sums[..., 2], "details", 0, ""),
    Metric(
        "image_contrastive",
        "image-contrastive score",
        partial(_in_pairs, _by_image, False),
        place="details",
        meaning="how often a reference is likelier with its own photo than with its partner’s",
    ),
    Metric(
        "group_ranking_accuracy",
        "group ranking accuracy",
        partial(_in_pairs, _by_text, True),
        place="details",
        meaning="the pairs of which both lines are ranked right",
    ),
    Metric(
        "group_image_contrastive",
        "group image-contrastive score",
        partial(_in_pairs, _by_image, True),
        place="details",
        meaning="the pairs of which both references are likelier with their own photo",
    ),
]
