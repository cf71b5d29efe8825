"""From the interval of a drop to an answer: does the model use the image?"""

from mmtcheck.config import Evaluation
from mmtcheck.results import Estimate, Verdict


def deciding_metric(gendered_references: int, rules: Evaluation) -> str:
    return "gender_accuracy" if gendered_references >= rules.min_gendered else "bleu"


def verdict(drop: Estimate, metric: str, photos: int, rules: Evaluation) -> Verdict:
    """A drop that is certain but too small to matter counts as ignoring the image."""
    if drop.low is None or drop.high is None:
        return "inconclusive"
    margin = rules.margin(metric)
    if photos >= rules.min_photos and -margin <= drop.low and drop.high <= margin:
        return "ignores image"
    return "uses image" if drop.low > 0 else "inconclusive"
