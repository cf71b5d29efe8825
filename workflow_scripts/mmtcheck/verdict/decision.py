"""From the evidence to the two answers: does the model use the image, and does the image help it?"""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Literal, NamedTuple

from mmtcheck.metrics.contrast import Contrast, Difference, MetricScores
from mmtcheck.metrics.metric import Metric
from mmtcheck.stats.bootstrap import MIN_CLUSTERS
from mmtcheck.stats.significance import LEVEL, holm
from mmtcheck.verdict.evidence import Reason, VerdictInputs, is_beyond_descriptions, lines_needed

Verdict = Literal["uses image", "ignores image", "inconclusive"]
Benefit = Literal["helps", "does not help", "inconclusive"]


class Effect(NamedTuple):
    """`is_large` has the metrics that show it, each with whether it reaches its margin. It shows in so many `seeds`."""

    is_large: dict[Metric, bool]
    seeds: int = 1

    @property
    def metrics(self) -> list[Metric]:
        """The clearest first."""
        return sorted(self.is_large, key=lambda metric: not self.is_large[metric])

    @property
    def slight(self) -> bool:
        return not any(self.is_large.values())


class Decision(NamedTuple):
    """`metric` is the one that its reason speaks of."""

    reason: Reason
    metric: Metric | None = None
    lines_needed: int | None = None
    effect: Effect | None = None

    @property
    def verdict(self) -> Verdict:
        if self.reason is Reason.EFFECT_SHOWN:
            return "uses image"
        return "ignores image" if self.reason is Reason.EFFECT_RULED_OUT else "inconclusive"


def decide(evidence: VerdictInputs, effect: Effect | None) -> Decision:
    """`effect` is what the test shows. The image is ignored only if it shows none, and could have shown one."""
    if evidence.reads_source is False:
        return Decision(Reason.DOES_NOT_TRANSLATE)
    if effect:
        return _of_an_effect(effect, evidence)
    for drop in evidence.drops:
        if _is_past_margin(drop, -1, len(evidence.drops)):
            return Decision(Reason.WRONG_PHOTOS_BETTER, drop.metric)
    if evidence.answered and any(_is_past_margin(evidence.answered, sign, len(evidence.drops)) for sign in (1, -1)):
        return Decision(Reason.UNEVEN_REFUSALS)
    if not evidence.drops:
        return Decision(Reason.NO_SOUND_OUTPUT)
    lead, shortage = evidence.drops[0], evidence.shortage
    if evidence.obstacle:
        return Decision(evidence.obstacle, lead.metric)

    metric = lead.metric
    if lead.scores.photos < MIN_CLUSTERS:
        reason = Reason.TOO_FEW_TO_TEST
    elif shortage and not shortage.photos:
        reason = Reason.GENDER_MISSING
    elif unbounded := [drop.metric for drop in evidence.required if not drop.is_within_margin]:
        reason, metric = Reason.NOT_WITHIN_MARGIN, unbounded[0]
    elif lead.scores.photos < evidence.rules.min_photos:
        reason = Reason.TOO_FEW_PHOTOS
    elif shortage:
        reason = Reason.GENDER_RARE
    else:
        return Decision(Reason.EFFECT_RULED_OUT, metric)
    return Decision(reason, metric, lines_needed(evidence))


def _of_an_effect(effect: Effect, evidence: VerdictInputs) -> Decision:
    """It counts only in the metrics in which descriptions of the photo cannot account for it."""
    credited = {
        drop.metric: effect.is_large[drop.metric]
        for drop in evidence.drops
        if drop.metric in effect.is_large
        and any(is_beyond_descriptions(seed, drop.scores, evidence.described) for seed in drop.by_seed)
    }
    if not credited:
        return Decision(Reason.DESCRIBES_PHOTOS)
    effect = effect._replace(is_large=credited)
    return Decision(Reason.EFFECT_SHOWN, effect.metrics[0], effect=effect)


def _is_past_margin(drop: Contrast, sign: int, metrics: int) -> bool:
    """In that direction, and by more than chance would make it."""
    seeds = [seed.estimate for seed in drop.by_seed]
    tests = max(1, metrics) * len(seeds)
    return any(sign * seed.value > drop.scores.margin and tests * (seed.p or 1) < LEVEL for seed in seeds)


class PermutationTest:
    """For outputs that are looked at once."""

    def __init__(self, drops: Sequence[Contrast]) -> None:
        self._drops = drops
        # Each seed's p is corrected for the metrics first, so that one more seed with a clear drop raises no bar.
        by_seed = zip(*(drop.p_values for drop in drops), strict=True)
        self._p_values = holm([min(1.0, len(drops) * min(p_values)) for p_values in by_seed])
        self.p_value = min(self._p_values, default=None)

    @cached_property
    def effect(self) -> Effect | None:
        seeds = [seed for seed, p in enumerate(self._p_values) if p < LEVEL]
        if not seeds or max(drop.scores.photos for drop in self._drops) < MIN_CLUSTERS:
            return None
        is_large = {}
        for drop in self._drops:
            if showing := [seed for seed in seeds if len(self._drops) * drop.p_values[seed] < LEVEL]:
                is_large[drop.metric] = max(drop.by_seed[seed].estimate.value for seed in showing) >= drop.scores.margin
        return Effect(is_large, len(seeds))


def judge_benefit(
    gains: Mapping[MetricScores, Difference], described: float, can_rule_out: bool, is_itself: bool
) -> tuple[Benefit, str]:
    """Wrong photos can hurt a model that gains nothing from right ones, so this compares it with a baseline.

    `gains` start with the leading metric. With `is_itself`, the baseline is the same system without a photo.
    """
    baseline = "itself without a photo" if is_itself else "the baseline"
    its_score = "its score without a photo" if is_itself else "the baseline's"
    if not gains:
        return "inconclusive", f"Faults in the output rule out a comparison with {baseline}."

    def in_words(scores: MetricScores) -> str:
        gain, metric = gains[scores].estimate, scores.metric
        change = f"{metric.amount(gain.value)} {'above' if gain.value > 0 else 'below'}" if gain.value else "equal to"
        return f"{metric.label} is {change} {its_score} (95% interval of the gain: {metric.interval(gain)})"

    clear = [scores for scores, gain in gains.items() if len(gains) * (gain.estimate.p or 1) / 2 < LEVEL]
    better = [scores for scores in clear if gains[scores].estimate.value > 0]
    worse = [scores for scores in clear if gains[scores].estimate.value < 0]
    lead = next(iter(gains))
    credited = [scores for scores in better if is_beyond_descriptions(gains[scores], scores, described)]
    if better and not credited:
        return "inconclusive", f"Descriptions of the photo could account for its gain over {baseline}."
    if credited and lead not in worse:
        despite = f", but {in_words(worse[0])}" if worse else ""
        return "helps", f"It beats {baseline}: {in_words(credited[0])}{despite}."
    unsure = [scores for scores, gain in gains.items() if gain.bounds[1] > scores.margin]
    if can_rule_out and not unsure and (lead.photos >= lead.rules.min_photos or worse):
        return "does not help", f"The image does not help: {in_words(lead)}."
    return "inconclusive", f"Whether the image helps is open: {in_words((unsure or [lead])[0])}."
