"""Systems on one test set: their scores, what they lose with wrong photos, and the verdicts."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from mmtcheck.conditions import RIGHT, WRONG
from mmtcheck.config import Evaluation, Settings
from mmtcheck.evaluation.metrics import FORMULAS, Scored, Scorer
from mmtcheck.evaluation.uncertainty import Bootstrap, estimate
from mmtcheck.evaluation.verdict import deciding_metric, verdict
from mmtcheck.gender import gender_lexicon
from mmtcheck.results import Estimate, Estimates, Score, SetResult, SystemResult
from mmtcheck.rows import photo_name


@dataclass(frozen=True)
class Output:
    """One run's translations under each image condition, and what its engine measured on the way."""

    seed: int
    translations: Mapping[str, Sequence[str]]
    measured: Sequence[Score] = field(default=())


class Comparison:
    def __init__(self, scorer: Scorer, photos: Sequence[str] | None, rules: Evaluation) -> None:
        """Without `photos`, each sentence is taken to have its own."""
        self._scorer, self._rules = scorer, rules
        photos = photos or [str(line) for line in range(len(scorer.genders))]
        self._bootstrap = Bootstrap(photos, rules.resamples)
        gendered = [photo for photo, gender in zip(photos, scorer.genders, strict=True) if gender]
        self._gendered = len(gendered)
        # The metrics that exist on this set, each with the number of photos that bear on it.
        self._photos = {"bleu": len(set(photos))} | ({"gender_accuracy": len(set(gendered))} if gendered else {})
        self._deciding = deciding_metric(self._gendered, rules)

    def of(self, systems: Mapping[str, Sequence[Output]], baseline: str | None = None) -> SetResult:
        scored = {
            name: [{key: self._scorer.score(text) for key, text in run.translations.items()} for run in runs]
            for name, runs in systems.items()
        }
        results = {}
        for name, runs in systems.items():
            against = None if name == baseline else scored.get(baseline or "")
            cells = {metric: self.cell(metric, scored[name], against) for metric in self._photos}
            drop = cells[self._deciding].drop
            results[name] = SystemResult(
                seeds=[run.seed for run in runs],
                cells=cells,
                verdict=verdict(drop, self._deciding, self._photos[self._deciding], self._rules) if drop else None,
                scores=[score for run, by in zip(runs, scored[name], strict=True) for score in _scores(run, by)],
            )
        return SetResult(
            sentences=len(self._scorer.genders),
            photos=self._photos["bleu"],
            gendered=self._gendered,
            gendered_without_leaks=self._scorer.gendered_without_leaks,
            majority_accuracy=_existing(self._scorer.majority_accuracy),
            verdict_metric=self._deciding,
            signatures=self._scorer.signatures,
            systems=results,
        )

    def cell(
        self,
        metric: str,
        runs: Sequence[Mapping[str, Scored]],
        baseline: Sequence[Mapping[str, Scored]] | None,
    ) -> Estimates:
        def resampled(of: Sequence[Mapping[str, Scored]], prefix: str) -> np.ndarray:
            counts = [[scored.counts[metric] for key, scored in run.items() if key.startswith(prefix)] for run in of]
            return np.array([self._bootstrap.scores(draws, FORMULAS[metric]) for draws in counts])

        right, photos = resampled(runs, RIGHT), self._photos[metric]
        has_wrong = all(any(key.startswith(WRONG) for key in run) for run in runs)
        return Estimates(
            score=_within_scale(estimate(right, photos)),
            drop=estimate(right - resampled(runs, WRONG), photos) if has_wrong else None,
            gain=estimate(right, photos, resampled(baseline, RIGHT)) if baseline else None,
        )


def of_one_system(
    references: Sequence[str],
    translations: Mapping[str, Sequence[str]],
    photos: Sequence[str] | None,
    language: str,
    settings: Settings,
) -> SetResult:
    """`translations` has a list for each image condition."""
    scorer = Scorer(references, language, gender_lexicon(settings, language))
    photos = photos and list(map(photo_name, photos))
    return Comparison(scorer, photos, settings.evaluation).of({"system": [Output(0, translations)]})


def _within_scale(score: Estimate) -> Estimate:
    if score.low is None or score.high is None:
        return score
    return score.model_copy(update={"low": max(score.low, 0.0), "high": min(score.high, 100.0)})


def _existing(value: float) -> float | None:
    return None if math.isnan(value) else value


def _scores(run: Output, scored: Mapping[str, Scored]) -> list[Score]:
    scores = []
    for condition, translations in run.translations.items():
        values = dict(scored[condition].scores)
        if condition != RIGHT:
            changed = [a != b for a, b in zip(translations, run.translations[RIGHT], strict=True)]
            values["changed"] = 100 * sum(changed) / len(changed)
        scores += [Score(seed=run.seed, condition=condition, metric=m, value=_existing(v)) for m, v in values.items()]
    return [*scores, *run.measured]
