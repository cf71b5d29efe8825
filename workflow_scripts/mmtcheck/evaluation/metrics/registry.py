"""Every metric, in the order in which results show them."""

from mmtcheck.evaluation.metrics import gender, overlap, reactions

METRICS = {
    metric.name: metric
    for metric in [
        overlap.BLEU,
        overlap.SACREBLEU,
        overlap.CHRF,
        gender.GENDER_ACCURACY,
        *gender.GENDER_DETAILS,
        reactions.CHANGED,
        reactions.CONTRASTIVE,
        reactions.GATE,
    ]
}
