"""One system on one test set: its scores, what it loses with wrong photos, its faults, and the verdict."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from mmtcheck.evaluation.benefit import judge_benefit
from mmtcheck.evaluation.conditions import NO_PHOTO, RIGHT, WRONG
from mmtcheck.evaluation.evidence import Difference, MetricEvidence
from mmtcheck.evaluation.examples import changed_examples
from mmtcheck.evaluation.faults import Faults, Inspector
from mmtcheck.evaluation.grounds import Grounds, shortage_of
from mmtcheck.evaluation.metrics.interface import Counts, Metric, References
from mmtcheck.evaluation.metrics.registry import LEADING, METRICS
from mmtcheck.evaluation.photo_words import Savings
from mmtcheck.evaluation.results import Benefit, Estimate, Estimates, Score, SystemResult, mean_score
from mmtcheck.evaluation.runs import Notes, Run
from mmtcheck.evaluation.uncertainty import Bootstrap
from mmtcheck.evaluation.verdict import Judge, Judgement
from mmtcheck.evaluation.wording import number
from mmtcheck.settings.sections import Evaluation
from mmtcheck.text.gender import Gender

TOLERATED_FAULTS, TOLERATED_TIES = 0.01, 0.2
LOWEST_USEFUL_BLEU, LOWEST_USEFUL_CHRF = 5, 30
MOSTLY_RIGHT = 80
TOO_FAULTY = "The output has too many faults to rule out an effect."
PHOTO_IN_DOUBT = "Nothing shows that the photo reaches the model, so it cannot be said to ignore it."


class Bench(NamedTuple):
    """What all systems on one test set are measured with."""

    references: References
    bootstrap: Bootstrap
    inspector: Inspector
    rules: Evaluation


def score_of(metric: Metric, rows: np.ndarray) -> float | None:
    return None if math.isnan(value := float(metric.formula(rows.sum(axis=0, dtype=float)))) else value


class Case:
    """All that is known of one system."""

    def __init__(
        self, runs: Mapping[int, Run], counts: Sequence[dict[Metric, Counts]], bench: Bench, lacks_photos: bool = False
    ) -> None:
        self._runs = runs
        self._counts = counts
        self._bench = bench
        self._lacks_photos = lacks_photos
        self._scores = [
            Score(seed=seed, condition=draw, metric=name, value=value)
            for (seed, run), own in zip(runs.items(), counts, strict=True)
            for draw, name, value in _values(run, own)
        ]
        self.mean = partial(mean_score, self._scores)
        in_all = [m for m in counts[0] if all(RIGHT.name in own.get(m, ()) for own in counts)]
        tested = [m for m in in_all if m.margin or m.place != "details"]
        found = [MetricEvidence(m, [own[m] for own in counts], bench.bootstrap, bench.rules) for m in tested]
        self.evidence = {evidence.metric: evidence for evidence in found if evidence.exists}
        self._details = [m for m in in_all if m not in tested]
        self._leading = [
            metric
            for metric in LEADING
            if metric in self.evidence and metric.leads(bench.references, self.evidence[metric].sentences, bench.rules)
        ]
        self._asked = [metric for metric in dict.fromkeys([*self._leading, *self.evidence]) if metric.margin]
        self._faults: list[Faults] = list(map(bench.inspector.faults_of, runs.values()))
        self._weakness = _hardly_translates(self.mean)
        self._ties = _mostly_ties(self.mean, len(bench.references.test.references))
        self._photo_in_doubt = any(run.notes and run.notes.photo_in_doubt for run in runs.values())

    def without_photos(self) -> "Case | None":
        """The same system as its own baseline, if it was asked without a photo."""
        none, runs = NO_PHOTO.name, {}
        counts = [{m: {RIGHT.name: rows[none]} for m, rows in own.items() if none in rows} for own in self._counts]
        for seed, run in self._runs.items():
            texts = {RIGHT.name: run.translations[none]} if none in run.translations else {}
            notes = None
            if run.notes:
                faults = {cause: {RIGHT.name: own[none]} for cause, own in run.notes.faults.items() if none in own}
                notes = Notes(faults=faults, left_out=run.notes.left_out)
            runs[seed] = Run(texts, origins={RIGHT.name: run.origin(none)}, notes=notes)
        return Case(runs, counts, self._bench, lacks_photos=True) if all(counts) else None

    def result(self, baseline: "Case | None", judge: Judge) -> SystemResult:
        references = self._bench.references
        first = next(iter(self._runs.values()))
        notes = first.notes or Notes()
        sound = self._on_sound_lines()
        others = baseline.evidence if baseline else {}
        gains = {metric: own.over(others[metric]) for metric, own in self.evidence.items() if metric in others}
        cells = {}
        for metric, evidence in self.evidence.items():
            drop = evidence.drop if evidence.has_drop else None
            drop = drop and drop.model_copy(update={"p": sound[metric].drop.p if sound[metric].exists else None})
            gain = gains[metric].estimate if metric in gains else None
            cells[metric.name] = Estimates(score=evidence.score, drop=drop, gain=gain)

        judged = self._judged(sound, judge)
        is_used = judged.verdict == "uses image"
        benefit = None
        if baseline:
            benefit, words = self._benefit(baseline, gains, is_used or not self._photo_in_doubt)
            judged = judged.adding(words)
            if (judged.verdict, benefit) == ("ignores image", "helps"):
                judged = judged.adding("Since any photo will do, that gain does not come from what the photo shows.")
        if references.test.sampled_from:
            lines, whole = len(references.test.references), references.test.sampled_from
            judged = judged.adding(f"This is a seeded sample: {lines:,} of the test set's {whole:,} lines.")

        savings = Savings.of(references.test, list(self._runs.values()))
        cautions = [caution for faults in self._faults for caution in faults.cautions]
        return SystemResult(
            seeds=list(self._runs),
            cells=cells,
            scores=self._scores,
            examples=changed_examples(first, references, savings),
            made_with=notes.made_with,
            cautions=list(dict.fromkeys(cautions + self._weakness + self._ties)),
            benefit=benefit,
            details=self._detail_scores(),
            photo_arrives=is_used or notes.photo_arrives,
            left_out=notes.left_out,
            raw_answers=notes.raw_answers,
            photo_bits=savings.mean_bits() if savings else None,
            photo_words=savings.decided_words() if savings else [],
            **judged._asdict(),
        )

    def _detail_scores(self) -> dict[str, Estimate]:
        """With intervals, but no tests."""
        right = {m: [{RIGHT.name: own[m][RIGHT.name]} for own in self._counts] for m in self._details}
        found = (MetricEvidence(m, counts, self._bench.bootstrap, self._bench.rules) for m, counts in right.items())
        return {evidence.metric.name: evidence.score for evidence in found if evidence.exists}

    def _on_sound_lines(self) -> dict[Metric, MetricEvidence]:
        sound = {m: own.without([faults.unfit_for(m) for faults in self._faults]) for m, own in self.evidence.items()}
        if not any(faults.hedged.any() for faults in self._faults):
            return sound
        # Always guessing the commoner gender beats a hedge, unless the genders weigh alike.
        for metric, evidence in sound.items():
            if metric.balanced in sound and sound[metric.balanced].exists:
                evidence.seconded_by = sound[metric.balanced]
            elif metric.balanced:
                sound[metric] = self.evidence[metric].without([own.lines | own.hedged for own in self._faults])
        return sound

    def _can_rule_out(self, metric: Metric) -> bool:
        """Likelihoods can rule an effect out for a model that writes badly."""
        few_faults = all(faults.unfit_for(metric).mean() <= TOLERATED_FAULTS for faults in self._faults)
        return few_faults and not self._ties and not (metric.reads_translations and self._weakness)

    def _judged(self, sound: Mapping[Metric, MetricEvidence], judge: Judge) -> Judgement:
        references, bootstrap, _, rules = self._bench
        if not (metrics := [metric for metric in self._asked if self.evidence[metric].has_drop]):
            return Judgement(None, "It was not given wrong photos, so there is no verdict.")
        lead = metrics[0]
        asked = [sound[metric] for metric in metrics if sound[metric].exists]
        required = [lead, *(metric.balanced for metric in self._leading)]
        obstacle = ""
        if not sound[lead].exists or not self._can_rule_out(lead):
            obstacle = TOO_FAULTY
        elif self._photo_in_doubt:
            obstacle = PHOTO_IN_DOUBT
        grounds = Grounds(
            lead,
            asked,
            [evidence for evidence in asked if evidence.metric in required],
            obstacle,
            shortage_of(sound[lead], references, rules),
            len(references.test.references),
            rules,
        )
        judged = judge(grounds)
        if judged.verdict == "ignores image":
            judged = judged.adding(self._text_tells(METRICS.get(judged.leading_metric or "", lead)))
        if asked and (left_out := max(int(faults.lines.sum()) for faults in self._faults)):
            judged = judged.adding(f"The test leaves out faulty translations, on {left_out:,} of the sentences.")
        if any(faults.hedged.any() for faults in self._faults):
            judged = judged.adding("A hedge scores half in gender accuracy, and no other test counts its line.")
        return judged.adding(bootstrap.neighbours.assumption)

    def _text_tells(self, lead: Metric) -> str:
        """Where a model is right without the photo, a test set cannot show whether it would look."""
        without = self.mean(lead.name, NO_PHOTO)
        score = self.mean(lead.name, WRONG) if without is None else without
        enough: float = MOSTLY_RIGHT
        if lead.tests_gender(self._bench.references):
            counts = [self._bench.references.genders.count(gender) for gender in Gender]
            enough = max(enough, 50 + 50 * max(counts) / sum(counts))  # halfway from a guess to all right
        if score is None or score < enough or not lead.is_percent:
            return ""
        how = "Even with wrong photos" if without is None else "Without a photo"
        return (
            f"{how} it scores {number(score, lead.digits)} in {lead.label}, so the text already tells, "
            "and this test set leaves little for a photo to add."
        )

    def _benefit(
        self, baseline: "Case", gains: Mapping[Metric, Difference], photo_arrives: bool
    ) -> tuple[Benefit, str]:
        """On the sentences that are sound in both, and only by likelihoods if the baseline hardly translates."""
        metrics = [metric for metric in self._asked if metric in gains and metric.quality]
        usable = {}
        for metric in metrics:
            if metric.reads_translations and baseline._weakness:
                continue
            unfit = np.any([faults.unfit_for(metric) for faults in self._faults + baseline._faults], axis=0)
            own, other = (case.evidence[metric].without([unfit] * len(case._runs)) for case in (self, baseline))
            if own.exists and other.exists:
                usable[own] = own.over(other) if unfit.any() else gains[metric]
        is_sound = all(case._can_rule_out(metric) for case in (self, baseline) for metric in metrics)
        return judge_benefit(usable, self._bench.rules, is_sound and photo_arrives, baseline._lacks_photos)


def _hardly_translates(mean: Callable[[str], float | None]) -> list[str]:
    bleu, chrf, undetermined = map(mean, ("bleu", "chrf", "undetermined"))
    if bleu is not None and bleu < LOWEST_USEFUL_BLEU and (chrf or 0) < LOWEST_USEFUL_CHRF:
        return [f"BLEU is only {number(bleu, 2)}. The model may be undertrained, or its lines out of order."]
    if (undetermined or 0) > 50:
        return [f"{number(undetermined, 0)}% of the translations that should state one gender do not."]
    return []


def _mostly_ties(mean: Callable[[str], float | None], sentences: int) -> list[str]:
    if (ties := mean("ranking_ties") or 0) <= TOLERATED_TIES * sentences:
        return []
    return [f"On {ties:,.0f} of {sentences:,} lines, reference and rival have the very same likelihood."]


def _values(run: Run, counts: Mapping[Metric, Counts]) -> list[tuple[str, str, float | None]]:
    draws = dict.fromkeys(draw for rows in counts.values() for draw in rows)
    values = [(draw, m.name, score_of(m, rows[draw])) for draw in draws for m, rows in counts.items() if draw in rows]
    return values + [(draw, name, value) for draw, found in run.measured.items() for name, value in found.items()]
