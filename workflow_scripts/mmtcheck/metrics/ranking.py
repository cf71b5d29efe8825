"""Is the reference likelier than its rival (Futeral et al. 2023), or the translation nearer to it? A tie is wrong."""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, partial

import numpy as np

from mmtcheck.metrics.metric import Counts, Lead, Metric, Policy, Scale, in_bulk, mean
from mmtcheck.metrics.ngrams import chrf, chrf_counts
from mmtcheck.outputs.run import Run
from mmtcheck.testsets.conditions import RIGHT
from mmtcheck.testsets.kinds import Kinds, by_gender, by_rival
from mmtcheck.testsets.test_set import References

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


@lru_cache(maxsize=1)  # Every system on a test set asks.
def _kinds(references: References) -> Kinds | None:
    if references.rivals_swap_gender:
        return by_gender(references.genders)
    return by_rival(references.test.references, references.test.rivals)


def _leads_with_rivals(priority: int) -> Lead:
    return Lead(priority, lambda references: references.test.rivals, kinds=_kinds)


RANKING_ACCURACY = Metric(
    "ranking_accuracy",
    "ranking accuracy",
    _rankings,
    meaning="how often the reference is likelier than its rival, the translation that would be wrong",
    policy=Policy(lambda rules: rules.accuracy_margin, _leads_with_rivals(priority=20), reads_translations=False),
)
RANKING_MARGIN = Metric(
    "ranking_margin",
    "ranking margin",
    _margins,
    mean,
    "details",
    meaning="the rival’s loss minus the reference’s, in nats a token",
    scale=Scale(digits=3, unit="", is_bounded=False),
    policy=Policy(lambda rules: rules.likelihood_margin, quality=False, reads_translations=False),
)
RANKING_DETAILS = [
    Metric(
        "ranking_ties",
        "ties, which count as wrong",
        _rankings,
        lambda sums: sums[..., 2],
        "details",
        scale=Scale(0, ""),
    ),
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


def _nearness(texts: Sequence[str], translations: Sequence[Sequence[str]]) -> np.ndarray:
    """chrF without case, which many models trained on captions do not write."""
    wanted, *given = (list(map(str.lower, side)) for side in (texts, *translations))
    return chrf(chrf_counts([wanted], given))


@in_bulk
def _nearer_to_reference(references: References, lines: slice, translations: list[list[str]]) -> np.ndarray:
    """Further references do not count: several would have more chances to be near than the one rival."""
    wanted, rivals = references.test.references[lines], references.test.rivals[lines]
    is_nearer = _nearness(wanted, translations) > _nearness(rivals, translations)
    has_rival = np.repeat(list(map(bool, rivals)), list(map(len, translations)))
    return np.column_stack([is_nearer & has_rival, has_rival])


def _output_rankings(references: References, runs: Sequence[Run]) -> list[Counts]:
    return _nearer_to_reference(references, runs) if any(references.test.rivals) else [{} for _ in runs]


OUTPUT_RANKING_ACCURACY = Metric(
    "output_ranking_accuracy",
    "output ranking accuracy",
    _output_rankings,
    meaning="how often the translation is nearer to the reference than to its rival, the one that would be wrong",
    policy=Policy(lambda rules: rules.accuracy_margin, _leads_with_rivals(priority=40)),
)
