"""One system on one test set: its scores, what it loses with wrong photos, its faults, and the verdict."""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np

from mmtcheck.evaluation.conditions import NO_PHOTO, RIGHT
from mmtcheck.evaluation.evidence import Difference, Evidence
from mmtcheck.evaluation.examples import changed_examples
from mmtcheck.evaluation.faults import Faults, Inspector
from mmtcheck.evaluation.metrics.interface import Counts, Metric, References
from mmtcheck.evaluation.metrics.registry import LEADING
from mmtcheck.evaluation.results import Benefit, Estimate, Estimates, Score, SystemResult, mean_score
from mmtcheck.evaluation.runs import Notes, Run
from mmtcheck.evaluation.uncertainty import Bootstrap
from mmtcheck.evaluation.verdict import Judgement, judge, judge_benefit
from mmtcheck.evaluation.wording import number
from mmtcheck.settings.sections import Evaluation
from mmtcheck.text.gender import Gender

TOLERATED_FAULTS, TOLERATED_TIES = 0.01, 0.2
LOWEST_USEFUL_BLEU, LOWEST_USEFUL_CHRF = 5, 30


def score_of(metric: Metric, rows: np.ndarray) -> float | None:
    return None if math.isnan(value := float(metric.formula(rows.sum(axis=0, dtype=float)))) else value


class Case:
    """All that is known of one system."""

    def __init__(
        self,
        runs: Mapping[int, Run],
        counts: Sequence[dict[Metric, Counts]],
        bootstrap: Bootstrap,
        inspector: Inspector,
        rules: Evaluation,
    ) -> None:
        self._runs, self._counts, self._rules, self._tools = runs, counts, rules, (bootstrap, inspector, rules)
        self._scores = [
            Score(seed=seed, condition=draw, metric=name, value=value)
            for (seed, run), own in zip(runs.items(), counts, strict=True)
            for draw, name, value in _values(run, own)
        ]
        in_all = [m for m in counts[0] if all(RIGHT.name in own.get(m, ()) for own in counts)]
        tested = [m for m in in_all if m.margin or m.place != "details"]
        found = [Evidence(m, [own[m] for own in counts], bootstrap, rules) for m in tested]
        self.evidence = {evidence.metric: evidence for evidence in found if evidence.exists}
        self._details = [m for m in in_all if m not in tested]
        sentences = len(bootstrap.photo_of)
        found = [self.evidence[metric] for metric in LEADING if metric in self.evidence]
        leading = [e for e in found if e.metric.leads(inspector._references, e.sentences, rules)]
        self._asked = [e for e in dict.fromkeys([*leading, *self.evidence.values()]) if e.metric.margin]
        self._faults: list[Faults] = list(map(inspector.faults_of, runs.values()))
        self.mean = partial(mean_score, self._scores)
        self._weakness, self._ties = _hardly_translates(self.mean), _mostly_ties(self.mean, sentences)
        few_faults = all(faults.lines.mean() <= TOLERATED_FAULTS for faults in self._faults)
        self.is_sound = few_faults and not self._weakness and not self._ties

    def without_photos(self) -> "Case | None":
        """The same system as its own baseline, if it was asked without a photo."""
        none, runs = NO_PHOTO.name, {}
        counts = [{m: {RIGHT.name: rows[none]} for m, rows in own.items() if none in rows} for own in self._counts]
        for seed, run in self._runs.items():
            texts = {RIGHT.name: run.translations[none]} if none in run.translations else {}
            faults = {
                cause: {RIGHT.name: own[none]} for cause, own in (run.notes or Notes()).faults.items() if none in own
            }
            runs[seed] = Run(texts, origins={RIGHT.name: run.origin(none)}, notes=run.notes and Notes(faults=faults))
        return Case(runs, counts, *self._tools) if all(counts) else None

    def result(self, references: References, baseline: "Case | None") -> SystemResult:
        first = next(iter(self._runs.values()))
        broken = [faults.lines for faults in self._faults]
        sound = {metric: evidence.without(broken) for metric, evidence in self.evidence.items()}
        gains = {
            e: e.over(baseline.evidence[m]) for m, e in self.evidence.items() if baseline and m in baseline.evidence
        }
        cells = {}
        for metric, evidence in self.evidence.items():
            drop = evidence.drop if evidence.has_drop else None
            drop = drop and drop.model_copy(update={"p": sound[metric].drop.p if sound[metric].exists else None})
            gain = gains[evidence].estimate if evidence in gains else None
            cells[metric.name] = Estimates(score=evidence.score, drop=drop, gain=gain)

        judged, benefit, rare = self._judge(sound), None, _rare_gender(references, self._rules)
        cautions = [caution for faults in self._faults for caution in faults.cautions]
        if rare and judged.verdict == "ignores image":
            gender, photos = rare
            if photos:
                few = f"But {photos} photos with a {gender} reference are too few to rule out an effect on those."
                judged = judged._replace(verdict="inconclusive", reason=f"{judged.reason} {few}")
            else:
                cautions.append(f"No reference is {gender}, so this says nothing of such photos.")
        if baseline:
            benefit, words = self._benefit(baseline, gains)
            if (judged.verdict, benefit) == ("ignores image", "helps"):
                words += " Since any photo will do, that gain does not come from what the photo shows."
            judged = judged._replace(reason=f"{judged.reason} {words}")
        return SystemResult(
            seeds=list(self._runs),
            cells=cells,
            scores=self._scores,
            examples=changed_examples(first, references),
            made_with=first.notes.made_with if first.notes else {},
            cautions=list(dict.fromkeys(cautions + self._weakness + self._ties)),
            benefit=benefit,
            details=self._detail_scores(),
            **judged._asdict(),
        )

    def _detail_scores(self) -> dict[str, Estimate]:
        """With intervals, but no tests."""
        bootstrap, _, rules = self._tools
        right = {m: [{RIGHT.name: own[m][RIGHT.name]} for own in self._counts] for m in self._details}
        found = (Evidence(metric, counts, bootstrap, rules) for metric, counts in right.items())
        return {evidence.metric.name: evidence.score for evidence in found if evidence.exists}

    def _benefit(self, baseline: "Case", gains: Mapping[Evidence, Difference]) -> tuple[Benefit, str]:
        """On the sentences that are sound in both, and only by likelihoods if the baseline hardly translates."""
        broken, usable = np.any([faults.lines for faults in self._faults + baseline._faults], axis=0), {}
        for whole in (
            e for e in self._asked if e in gains and not (e.metric.reads_translations and baseline._weakness)
        ):
            own, other = (e.without([broken] * len(e.runs)) for e in (whole, baseline.evidence[whole.metric]))
            if own.exists and other.exists:
                usable[own] = gains[whole] if own is whole else own.over(other)
        return judge_benefit(usable, self._rules, is_sound=self.is_sound and baseline.is_sound)

    def _judge(self, sound: Mapping[Metric, Evidence]) -> Judgement:
        if not (asked := [sound[evidence.metric] for evidence in self._asked if evidence.has_drop]):
            return Judgement(None, "It was not given wrong photos, so there is no verdict.")
        # Likelihoods can rule an effect out for a model that writes badly, if no sound line speaks against them.
        is_sound = self.is_sound or not (asked[0].metric.reads_translations or self._ties)
        judged = judge([evidence for evidence in asked if evidence.exists], self._rules, is_sound)
        if judged.verdict_metric and (left_out := max(int(faults.lines.sum()) for faults in self._faults)):
            return judged._replace(
                reason=f"{judged.reason} The test leaves out faulty translations, on {left_out:,} of the sentences."
            )
        return judged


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


def _rare_gender(references: References, rules: Evaluation) -> tuple[Gender, int] | None:
    """A model that says "he" unless it sees a woman shows that only on the photos of women."""
    shown = Counter(gender for _, gender in set(zip(references.test.photos, references.genders, strict=True)) if gender)
    rarer = min(Gender, key=shown.__getitem__)
    return (rarer, shown[rarer]) if shown[rarer] < rules.min_gendered <= shown.total() else None


def _values(run: Run, counts: Mapping[Metric, Counts]) -> list[tuple[str, str, float | None]]:
    draws = dict.fromkeys(draw for rows in counts.values() for draw in rows)
    values = [(draw, m.name, score_of(m, rows[draw])) for draw in draws for m, rows in counts.items() if draw in rows]
    return values + [(draw, name, value) for draw, found in run.measured.items() for name, value in found.items()]
