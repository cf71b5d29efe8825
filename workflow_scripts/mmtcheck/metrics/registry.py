"""Every metric, in the order in which results show them."""

from collections.abc import Iterable

from mmtcheck.metrics import gender, hidden, overlap, ranking, reactions
from mmtcheck.metrics.metric import Metric, users_metric

METRICS = [
    overlap.BLEU,
    overlap.SACREBLEU,
    overlap.SACREBLEU_LOWERCASE,
    overlap.CHRF,
    gender.GENDER_ACCURACY,
    *gender.GENDER_DETAILS,
    hidden.HIDDEN_ACCURACY,
    ranking.RANKING_ACCURACY,
    ranking.RANKING_MARGIN,
    *ranking.RANKING_DETAILS,
    ranking.OUTPUT_RANKING_ACCURACY,
    reactions.CHANGED,
    reactions.CONTRASTIVE,
    reactions.GATE,
]


def metric_named(name: str) -> Metric:
    """A name that is not in the registry is that of a user's own scores."""
    return next((metric for metric in METRICS if metric.name == name), None) or users_metric(name)


def metrics_among(names: Iterable[str]) -> list[Metric]:
    """In the registry's order, with the user's last."""
    found = dict.fromkeys(map(metric_named, dict.fromkeys(names)))
    return list(dict.fromkeys([*(metric for metric in METRICS if metric in found), *found]))
