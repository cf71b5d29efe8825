"""Every metric, in the order in which results show them."""

from collections.abc import Iterable

from mmtcheck.evaluation.metrics import gender, hidden, output_ranking, overlap, ranking, reactions
from mmtcheck.evaluation.metrics.interface import Metric
from mmtcheck.evaluation.metrics.own import own_metric

METRICS = {
    metric.name: metric
    for metric in [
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
        output_ranking.OUTPUT_RANKING_ACCURACY,
        reactions.CHANGED,
        reactions.CONTRASTIVE,
        reactions.GATE,
    ]
}
# The verdict rests on the first of these that a system has, and whose `leads` holds. No output has a say in that.
LEADING = [
    hidden.HIDDEN_ACCURACY,
    ranking.RANKING_ACCURACY,
    gender.GENDER_ACCURACY,
    output_ranking.OUTPUT_RANKING_ACCURACY,
    overlap.BLEU,
]


def metrics_among(names: Iterable[str]) -> list[Metric]:
    """In the registry's order. Any other name is one of the user's own scores."""
    wanted = dict.fromkeys(names)
    known = [metric for name, metric in METRICS.items() if name in wanted]
    return known + [own_metric(name) for name in wanted if name not in METRICS]
