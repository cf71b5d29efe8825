"""Which metric leads a verdict. The test set and the kind of model decide that, and no output does."""

from collections.abc import Iterable, Mapping

from mmtcheck.metrics.metric import Metric
from mmtcheck.settings.sections import Evaluation
from mmtcheck.testsets.test_set import References


def leading_metrics(references: References, sentences: Mapping[Metric, int], rules: Evaluation) -> list[Metric]:
    """The one that leads, and then those that would in its absence. `sentences` is how many each metric scores."""
    leads = {metric: metric.policy.lead for metric, count in sentences.items() if metric.policy.lead and count}
    candidates = sorted(leads, key=lambda metric: leads[metric].priority)
    return [
        metric for metric in candidates if leads[metric].applies(references, sentences[metric], rules)
    ] or candidates[:1]


def sentences_to_score(references: References, metrics: Iterable[Metric]) -> dict[Metric, int]:
    """For `leading_metrics`, before there is any output."""
    return {m: sum(map(bool, m.policy.lead.bears_on(references))) for m in metrics if m.policy.lead}
