"""From the interval of a drop to an answer: does the model use the image?"""

from mmtcheck.evaluation.metrics.interface import Metric
from mmtcheck.evaluation.results import Estimate, Verdict
from mmtcheck.settings.sections import Evaluation


def verdict(drop: Estimate, metric: Metric, photos: int, rules: Evaluation) -> Verdict:
    """A drop that is certain but too small to matter counts as ignoring the image."""
    if drop.low is None or drop.high is None or not metric.margin:
        return "inconclusive"
    margin = metric.margin(rules)
    if photos >= rules.min_photos and -margin <= drop.low and drop.high <= margin:
        return "ignores image"
    return "uses image" if drop.low > 0 else "inconclusive"
