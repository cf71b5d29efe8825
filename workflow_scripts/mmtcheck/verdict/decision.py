"""From the evidence to the two answers: does the model use the image, and does the image help it?"""

from collections.abc import Mapping
from functools import cached_property
from typing import Literal, NamedTuple, Protocol

from mmtcheck.metrics.contrast import Contrast, Difference, MetricScores
from mmtcheck.metrics.metric import Metric
from mmtcheck.settings.sections import Evaluation
from mmtcheck.stats.bootstrap import MIN_CLUSTERS
from mmtcheck.stats.significance import LEVEL, holm
from mmtcheck.verdict.evidence import Reason, VerdictInputs, lines_needed

Verdict = Literal["uses image", "ignores image", "inconclusive"]
Benefit = Literal["helps", "does not help", "inconclusive"]


class Effect(NamedTuple):
    """The metrics that show it, the clearest first, and in how many seeds. It is `slight` if under every margin."""

    metrics: list[Metric]
    seeds: int = 1
    slight: bool = False


class HypothesisTest(Protocol):
    """What a full run's permutation test, or a quick check's sequential one, finds."""

    @property
    def p_value(self) -> float | None: ...

    @property
    def effect(self) -> Effect | None:
        """If the right photo is shown to be better."""

    @property
    def unbounded(self) -> Metric | None:
        """A metric whose drop would have to lie within its margin to rule an effect out, and is not shown to."""

    @property
    def at_most(self) -> float | None:
        """The upper bound of the leading metric's drop."""

    def lines_needed(self, evidence: VerdictInputs) -> int | None: ...


class Decision(NamedTuple):
    """`metric` is the one that its reason speaks of."""

    reason: Reason
    metric: Metric | None = None
    lines_needed: int | None = None

    @property
    def verdict(self) -> Verdict:
        if self.reason is Reason.EFFECT_SHOWN:
            return "uses image"
        return "ignores image" if self.reason is Reason.EFFECT_RULED_OUT else "inconclusive"


def decide(evidence: VerdictInputs, test: HypothesisTest) -> Decision:
    """The image is ignored only if no effect shows, and the test set could have shown one."""
    if not evidence.drops:
        return Decision(Reason.NO_SOUND_OUTPUT)
    if test.effect:
        return Decision(Reason.EFFECT_SHOWN, test.effect.metrics[0])
    lead, shortage = evidence.drops[0], evidence.shortage
    if evidence.obstacle:
        return Decision(evidence.obstacle, lead.metric)
    for drop in evidence.drops:
        if _is_negative(drop, len(evidence.drops)):
            return Decision(Reason.WRONG_PHOTOS_BETTER, drop.metric)

    metric = lead.metric
    if lead.scores.photos < MIN_CLUSTERS:
        reason = Reason.TOO_FEW_TO_TEST
    elif shortage and not shortage.photos:
        reason = Reason.GENDER_MISSING
    elif test.unbounded:
        reason, metric = Reason.NOT_WITHIN_MARGIN, test.unbounded
    elif lead.scores.photos < evidence.rules.min_photos:
        reason = Reason.TOO_FEW_PHOTOS
    elif shortage:
        reason = Reason.GENDER_RARE
    else:
        return Decision(Reason.EFFECT_RULED_OUT, metric)
    return Decision(reason, metric, test.lines_needed(evidence))


def _is_negative(drop: Contrast, metrics: int) -> bool:
    """Whether wrong photos do better by more than the margin, and by more than chance would make them."""
    seeds = [seed.estimate for seed in drop.by_seed]
    return any(seed.value < -drop.scores.margin and metrics * len(seeds) * (seed.p or 1) < LEVEL for seed in seeds)


class PermutationTest:
    """For outputs that are looked at once."""

    def __init__(self, evidence: VerdictInputs) -> None:
        self._evidence = evidence
        self._drops = drops = evidence.drops
        # Each seed's p is corrected for the metrics first, so that one more seed with a clear drop raises no bar.
        by_seed = zip(*(drop.p_values for drop in drops), strict=True)
        self._p_values = holm([min(1.0, len(drops) * min(p_values)) for p_values in by_seed])
        self.p_value = min(self._p_values, default=None)

    @cached_property
    def effect(self) -> Effect | None:
        seeds = [seed for seed, p in enumerate(self._p_values) if p < LEVEL]
        if not seeds or max(drop.scores.photos for drop in self._drops) < MIN_CLUSTERS:
            return None
        sizes = {}
        for drop in self._drops:
            if showing := [seed for seed in seeds if len(self._drops) * drop.p_values[seed] < LEVEL]:
                sizes[drop] = max(drop.by_seed[seed].estimate.value for seed in showing)
        large = [drop for drop, size in sizes.items() if size >= drop.scores.margin]
        metrics = [drop.metric for drop in dict.fromkeys([*large[:1], *sizes])]
        return Effect(metrics, len(seeds), slight=not large)

    @property
    def unbounded(self) -> Metric | None:
        return next((drop.metric for drop in self._evidence.required if not drop.is_within_margin), None)

    @property
    def at_most(self) -> float | None:
        return next((drop.at_most for drop in self._drops if drop.metric is self._evidence.lead), None)

    def lines_needed(self, evidence: VerdictInputs) -> int | None:
        return lines_needed(evidence)


def judge_benefit(
    gains: Mapping[MetricScores, Difference], rules: Evaluation, can_rule_out: bool, is_itself: bool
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
    if better and lead not in worse:
        despite = f", but {in_words(worse[0])}" if worse else ""
        return "helps", f"It beats {baseline}: {in_words(better[0])}{despite}."
    unsure = [scores for scores, gain in gains.items() if gain.bound() > scores.margin]
    if can_rule_out and not unsure and (lead.photos >= rules.min_photos or worse):
        return "does not help", f"The image does not help: {in_words(lead)}."
    return "inconclusive", f"Whether the image helps is open: {in_words((unsure or [lead])[0])}."
