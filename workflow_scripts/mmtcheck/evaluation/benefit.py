"""Wrong photos can hurt a model that gains nothing from right ones. So does the image help it, over a baseline?"""

from collections.abc import Mapping

from mmtcheck.evaluation.evidence import Difference, MetricEvidence
from mmtcheck.evaluation.results import Benefit
from mmtcheck.evaluation.significance import LEVEL
from mmtcheck.evaluation.wording import amount, interval
from mmtcheck.settings.sections import Evaluation


def judge_benefit(
    gains: Mapping[MetricEvidence, Difference], rules: Evaluation, can_rule_out: bool, is_itself: bool
) -> tuple[Benefit, str]:
    """`gains` are over the baseline, and start with the leading metric. It `is_itself` if it only lacks the photo."""
    baseline = "itself without a photo" if is_itself else "the baseline"
    its_score = "its score without a photo" if is_itself else "the baseline's"
    if not gains:
        return "inconclusive", f"Faults in the output rule out a comparison with {baseline}."

    def in_words(evidence: MetricEvidence) -> str:
        gain, metric = gains[evidence].estimate, evidence.metric
        change = f"{amount(gain.value, metric)} {'above' if gain.value > 0 else 'below'}" if gain.value else "equal to"
        return f"{metric.label} is {change} {its_score} (95% interval of the gain: {interval(gain, metric)})"

    clear = [e for e, gain in gains.items() if len(gains) * (gain.estimate.p or 1) / 2 < LEVEL]
    better = [evidence for evidence in clear if gains[evidence].estimate.value > 0]
    worse = [evidence for evidence in clear if gains[evidence].estimate.value < 0]
    lead = next(iter(gains))
    if better and lead not in worse:
        despite = f", but {in_words(worse[0])}" if worse else ""
        return "helps", f"It beats {baseline}: {in_words(better[0])}{despite}."
    unsure = [evidence for evidence, gain in gains.items() if gain.bound() > evidence.margin]
    if can_rule_out and not unsure and (lead.photos >= rules.min_photos or worse):
        return "does not help", f"The image does not help: {in_words(lead)}."
    return "inconclusive", f"Whether the image helps is open: {in_words((unsure or [lead])[0])}."
