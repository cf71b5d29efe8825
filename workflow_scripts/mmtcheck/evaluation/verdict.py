"""From the evidence of every metric to two answers: does the model use the image, and does that help it?"""

from collections.abc import Sequence
from typing import NamedTuple

from mmtcheck.evaluation.evidence import Difference, Evidence
from mmtcheck.evaluation.results import Benefit, Verdict
from mmtcheck.evaluation.significance import holm
from mmtcheck.evaluation.uncertainty import MIN_PHOTOS
from mmtcheck.evaluation.wording import amount, interval, listed, number
from mmtcheck.settings.sections import Evaluation

LEVEL = 0.05


class Judgement(NamedTuple):
    verdict: Verdict | None
    reason: str
    verdict_metric: str | None = None
    p_value: float | None = None
    seeds_using: int = 0
    slight: bool = False


def judge(asked: Sequence[Evidence], rules: Evaluation, is_sound: bool) -> Judgement:
    """`asked` starts with the leading metric. Unless the output `is_sound`, no effect can be ruled out."""
    if not asked:
        return Judgement("inconclusive", "Too little of the output is sound to judge by.")
    # Each seed's p is corrected for the metrics first, so that one more seed with a clear drop raises no bar.
    by_seed = holm([min(1.0, len(asked) * min(own)) for own in zip(*(e.p_values for e in asked), strict=True)])
    using = [seed for seed, p in enumerate(by_seed) if p < LEVEL]
    if using and max(evidence.photos for evidence in asked) >= MIN_PHOTOS:
        return _uses(asked, using, min(by_seed))

    lead = asked[0]
    unsure = [e for e in asked if not all(d.is_under(e.margin, sign) for d in e.seed_drops for sign in (1, -1))]
    shown = unsure[0] if unsure else lead
    verdict: Verdict = "inconclusive"
    if not is_sound:
        why = "The output has too many faults to rule out an effect."
    elif shown.photos < MIN_PHOTOS:
        why = f"It takes {MIN_PHOTOS} photos to test that, and there are {shown.photos}."
    elif (shown.drop.high or 0) < 0:
        why = "Wrong photos do better: check that no files or signs are swapped."
    elif unsure:
        why = (
            f"That may be chance, but a drop past the margin of {amount(shown.margin, shown.metric)} is not ruled out."
        )
    elif lead.photos < rules.min_photos:
        why = f"It takes {rules.min_photos} photos that bear on it to rule out an effect, and there are {lead.photos}."
    else:
        margins = listed([f"{amount(e.margin, e.metric)} in {e.metric.label}" for e in asked])
        seeds = f", in each of {len(by_seed)} seeds" * (len(by_seed) > 1)
        verdict, why = "ignores image", f"Any effect is within {margins}{seeds}."
    return Judgement(verdict, f"{_drop_in_words(shown)} {why}", shown.metric.name, min(by_seed))


def _uses(asked: Sequence[Evidence], using: list[int], p: float) -> Judgement:
    showing = {e: [seed for seed in using if len(asked) * e.p_values[seed] < LEVEL] for e in asked}
    drops = {e: [e.seed_drops[seed].estimate.value for seed in seeds] for e, seeds in showing.items() if seeds}
    large = [evidence for evidence, values in drops.items() if max(values) >= evidence.margin]
    shown = (large or list(drops))[0]
    sentences = [_drop_in_words(shown)]
    if len(values := [drop.estimate.value for drop in shown.seed_drops]) > 1:
        low, high = (number(value, shown.metric.digits) for value in (min(values), max(values)))
        spread = f"; the drops run from {low} to {high}" * (low != high)
        sentences.append(f"The right photo is better in {len(using)} of {len(values)} seeds{spread}.")
    if others := [evidence.metric.label for evidence in drops if evidence is not shown]:
        sentences.append(f"It shows in {listed(others)} too.")
    if not large:
        sentences.append(f"The effect is real but slight: under the margin of {amount(shown.margin, shown.metric)}.")
    return Judgement("uses image", " ".join(sentences), shown.metric.name, p, len(using), slight=not large)


def _drop_in_words(evidence: Evidence) -> str:
    drop, metric = evidence.drop, evidence.metric
    change = (
        f"{'falls' if drop.value > 0 else 'rises'} by {amount(drop.value, metric)}" if drop.value else "does not change"
    )
    change += f", which is a drop of {number(drop.value, metric.digits)}" * (drop.value < 0)
    return f"With wrong photos, {metric.label} {change} (95% interval of the drop: {interval(drop, metric)})."


def judge_benefit(gains: dict[Evidence, Difference], rules: Evaluation, is_sound: bool) -> tuple[Benefit, str]:
    """`gains` are over the baseline, and start with the leading metric."""
    if not gains:
        return "inconclusive", "Faults in the output rule out a comparison with the baseline."

    def in_words(evidence: Evidence) -> str:
        gain, metric = gains[evidence].estimate, evidence.metric
        change = f"{amount(gain.value, metric)} {'above' if gain.value > 0 else 'below'}" if gain.value else "equal to"
        return f"{metric.label} is {change} the baseline's (95% interval of the gain: {interval(gain, metric)})"

    clear = [e for e, gain in gains.items() if len(gains) * (gain.estimate.p or 1) / 2 < LEVEL]
    better, worse = ([e for e in clear if sign * gains[e].estimate.value > 0] for sign in (1, -1))
    lead = next(iter(gains))
    if better and lead not in worse:
        return "helps", f"It beats the baseline: {in_words(better[0])}" + (
            f", but {in_words(worse[0])}." if worse else "."
        )
    unsure = [evidence for evidence, gain in gains.items() if not gain.is_under(evidence.margin)]
    if is_sound and not unsure and (lead.photos >= rules.min_photos or worse):
        return "does not help", f"The image does not help: {in_words(lead)}."
    return "inconclusive", f"Whether the image helps is open: {in_words((unsure or [lead])[0])}."
