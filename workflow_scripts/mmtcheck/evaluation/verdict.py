"""From the evidence of every metric to the answer: does the model use the image?"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from mmtcheck.evaluation.evidence import MetricEvidence
from mmtcheck.evaluation.grounds import Grounds
from mmtcheck.evaluation.metrics.interface import Metric
from mmtcheck.evaluation.power import lines_needed
from mmtcheck.evaluation.results import Verdict
from mmtcheck.evaluation.significance import LEVEL, holm
from mmtcheck.evaluation.uncertainty import MIN_PHOTOS
from mmtcheck.evaluation.wording import amount, interval, listed, number, sentences


class Judgement(NamedTuple):
    verdict: Verdict | None
    reason: str
    verdict_metric: str | None = None
    p_value: float | None = None
    seeds_using: int = 0
    slight: bool = False
    leading_metric: str | None = None
    at_most: float | None = None
    lines_needed: int | None = None

    def adding(self, *words: str) -> "Judgement":
        return self._replace(reason=sentences(self.reason, *words))

    def with_bounds(self, lead: Metric, at_most: float | None) -> "Judgement":
        """Says how much the photo can be worth, and how many lines would settle the rest."""
        judged = self._replace(leading_metric=lead.name, at_most=at_most)
        if at_most is not None and not (lead.is_percent and at_most >= 100):
            worth = f"the photo is worth at most {amount(at_most, lead)} in {lead.label}"
            judged = judged.adding(f"By a cautious bound, which allows for effects that too few lines show, {worth}.")
        if self.lines_needed:
            judged = judged.adding(f"About {self.lines_needed:,} lines in all would settle it.")
        return judged


Judge = Callable[[Grounds], Judgement]


def judge_whole(grounds: Grounds) -> Judgement:
    """For outputs that are looked at once."""
    asked = grounds.asked
    if not asked:
        judged = Judgement("inconclusive", "Too little of the output is sound to judge by.")
        return judged.with_bounds(grounds.lead, None)
    # Each seed's p is corrected for the metrics first, so that one more seed with a clear drop raises no bar.
    by_seed = holm([min(1.0, len(asked) * min(own)) for own in zip(*(e.p_values for e in asked), strict=True)])
    using = [seed for seed, p in enumerate(by_seed) if p < LEVEL]
    if using and max(evidence.photos for evidence in asked) >= MIN_PHOTOS:
        judged = _uses(asked, using)
    else:
        judged = _shows_nothing(grounds)
    at_most = asked[0].at_most if asked[0].metric is grounds.lead else None
    return judged._replace(p_value=min(by_seed)).with_bounds(grounds.lead, at_most)


def _uses(asked: Sequence[MetricEvidence], using: list[int]) -> Judgement:
    showing = {e: [seed for seed in using if len(asked) * e.p_values[seed] < LEVEL] for e in asked}
    drops = {e: [e.seed_drops[seed].estimate.value for seed in seeds] for e, seeds in showing.items() if seeds}
    large = [evidence for evidence, values in drops.items() if max(values) >= evidence.margin]
    shown = (large or list(drops))[0]
    words = [_drop_in_words(shown)]
    if len(values := [drop.estimate.value for drop in shown.seed_drops]) > 1:
        low, high = (number(value, shown.metric.digits) for value in (min(values), max(values)))
        spread = "" if low == high else f"; the drops run from {low} to {high}"
        words.append(f"The right photo is better in {len(using)} of {len(values)} seeds{spread}.")
    if others := [evidence.metric.label for evidence in drops if evidence is not shown]:
        words.append(f"It shows in {listed(others)} too.")
    if not large:
        words.append(f"The effect is real but slight: under the margin of {amount(shown.margin, shown.metric)}.")
    return Judgement("uses image", sentences(*words), shown.metric.name, seeds_using=len(using), slight=not large)


def _shows_nothing(grounds: Grounds) -> Judgement:
    """The image is ignored if the test set could have shown an effect."""

    def still_open(shown: MetricEvidence, why: str, needed: int | None = None) -> Judgement:
        return Judgement("inconclusive", f"{_drop_in_words(shown)} {why}", shown.metric.name, lines_needed=needed)

    lead, rules = grounds.asked[0], grounds.rules
    if grounds.obstacle:
        return still_open(lead, grounds.obstacle)
    if backwards := [evidence for evidence in grounds.asked if _is_backwards(evidence, len(grounds.asked))]:
        return still_open(backwards[0], "Wrong photos do better: check that no files or signs are swapped.")

    shown = lead
    if lead.photos < MIN_PHOTOS:
        why = f"It takes {MIN_PHOTOS} photos to test that, and there are {lead.photos}."
    elif grounds.shortage and not grounds.shortage.photos:
        why = grounds.shortage.in_words()
    elif unsure := [evidence for evidence in grounds.required if not evidence.is_within_margin]:
        shown = unsure[0]
        margin = amount(shown.margin, shown.metric)
        why = f"That may be chance, but a drop past the margin of {margin} is not ruled out."
    elif lead.photos < rules.min_photos:
        why = f"It takes {rules.min_photos} photos that bear on it to rule out an effect, and there are {lead.photos}."
    elif grounds.shortage:
        why = grounds.shortage.in_words()
    else:
        return Judgement("ignores image", sentences(_drop_in_words(lead), *_limits(grounds)), lead.metric.name)
    return still_open(shown, why, lines_needed(grounds))


def _is_backwards(evidence: MetricEvidence, metrics: int) -> bool:
    """Whether wrong photos do better by more than the margin, and by more than chance would make them."""
    drops = [drop.estimate for drop in evidence.seed_drops]
    tests = metrics * len(drops)
    return any(drop.value < -evidence.margin and tests * (drop.p or 1) < LEVEL for drop in drops)


def _limits(grounds: Grounds) -> list[str]:
    margins = listed([f"{amount(e.margin, e.metric)} in {e.metric.label}" for e in grounds.required])
    seeds = len(grounds.required[0].runs)
    words = [f"Any effect is within {margins}" + (f", in each of {seeds} seeds." if seeds > 1 else ".")]
    bounds = {e.metric: e.at_most for e in grounds.asked if e not in grounds.required}
    if stated := [f"{amount(most, metric)} in {metric.label}" for metric, most in bounds.items() if most is not None]:
        words.append(f"No other metric shows one, with drops of at most {listed(stated)}.")
    return words


def _drop_in_words(evidence: MetricEvidence) -> str:
    drop, metric = evidence.drop, evidence.metric
    if drop.value > 0:
        change = f"falls by {amount(drop.value, metric)}"
    elif drop.value < 0:
        change = f"rises by {amount(drop.value, metric)}, which is a drop of {number(drop.value, metric.digits)}"
    else:
        change = "does not change"
    return f"With wrong photos, {metric.label} {change} (95% interval of the drop: {interval(drop, metric)})."
