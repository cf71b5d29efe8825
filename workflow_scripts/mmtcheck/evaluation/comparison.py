"""Systems on one test set: their scores, what they lose with wrong photos, and the verdicts."""

import math
import unicodedata
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import compress

import numpy as np

from mmtcheck.evaluation.conditions import RIGHT, WRONG, Condition
from mmtcheck.evaluation.metrics.interface import Counts, Metric, References
from mmtcheck.evaluation.metrics.registry import METRICS
from mmtcheck.evaluation.results import Estimate, Estimates, Score, SetResult, SystemResult
from mmtcheck.evaluation.runs import Run
from mmtcheck.evaluation.uncertainty import Bootstrap, estimate
from mmtcheck.evaluation.verdict import verdict
from mmtcheck.runtime.progress import log
from mmtcheck.settings.sections import Evaluation, Settings
from mmtcheck.text.gender import Gender, gender_lexicon
from mmtcheck.vision.photos import photo_name

# By system, and then by seed.
Runs = Mapping[str, Mapping[int, Run]]


def compare(
    references: References, photos: Sequence[str] | None, systems: Runs, rules: Evaluation, baseline: str | None = None
) -> SetResult:
    """Without `photos`, each sentence is taken to have its own."""
    photos = photos or [str(line) for line in range(len(references.texts))]
    runs = {(name, seed): run for name, by_seed in systems.items() for seed, run in by_seed.items()}
    for lines in [references.texts, *(lines for run in runs.values() for lines in run.translations.values())]:
        _warn_of_form(lines)
    counted = cache(lambda statistics: dict(zip(runs, statistics(references, list(runs.values())), strict=True)))
    counts = {metric: counted(metric.statistics) for metric in METRICS.values() if metric.statistics}
    bootstrap, results = Bootstrap(photos, rules.resamples), {}

    # The metrics that exist on this set, each with the sentences that bear on it.
    first = {metric: next(iter(by_run.values()), Counts()).get(RIGHT.name) for metric, by_run in counts.items()}
    bearing = {m: np.array(photos)[rows.any(axis=1)].tolist() for m, rows in first.items() if rows is not None}
    shown = {metric: len(set(own)) for metric, own in bearing.items() if own and metric.place != "details"}
    judges = [metric for metric in METRICS.values() if metric.margin]
    lead = next((m for m in reversed(judges) if len(bearing.get(m, ())) >= rules.min_gendered), judges[0])

    for name, by_seed in systems.items():
        cells = {}
        for metric, count in shown.items():
            own, other = ([counts[metric][of, seed] for seed in systems.get(of, ())] for of in (name, baseline or ""))
            cells[metric.name] = _cell(bootstrap, metric, count, own, [] if name == baseline else other)
        drop = cells[lead.name].drop
        results[name] = SystemResult(
            seeds=list(by_seed),
            cells=cells,
            verdict=verdict(drop, lead, shown[lead], rules) if drop else None,
            scores=[
                score
                for seed, run in by_seed.items()
                for score in _scores(seed, run, {metric: by_run[name, seed] for metric, by_run in counts.items()})
            ],
        )
    genders, leaks = [references.genders.count(gender) for gender in Gender], references.leaks
    return SetResult(
        sentences=len(photos),
        photos=len(set(photos)),
        gendered=sum(genders),
        gendered_without_leaks=sum(not leak for leak in compress(leaks, references.genders)) if leaks else None,
        majority_accuracy=100 * max(genders) / sum(genders) if any(genders) else None,
        verdict_metric=lead.name,
        signatures={name: m.signature(references) for name, m in METRICS.items() if m.signature and runs},
        systems=results,
    )


def of_one_system(
    references: Sequence[str], run: Run, photos: Sequence[str] | None, language: str, settings: Settings
) -> SetResult:
    wanted = References(references, language, gender_lexicon(settings, language))
    return compare(wanted, photos and list(map(photo_name, photos)), {"system": {0: run}}, settings.evaluation)


def _cell(bootstrap: Bootstrap, metric: Metric, photos: int, runs: list[Counts], baseline: list[Counts]) -> Estimates:
    def resampled(of: list[Counts], condition: Condition) -> np.ndarray:
        draws = [[rows for draw, rows in counts.items() if condition.covers(draw)] for counts in of]
        return np.array([bootstrap.scores(rows, metric.formula) for rows in draws])

    right, has_wrong = resampled(runs, RIGHT), all(any(map(WRONG.covers, counts)) for counts in runs)
    return Estimates(
        score=_within_scale(estimate(right, photos)),
        drop=estimate(right - resampled(runs, WRONG), photos) if has_wrong else None,
        gain=estimate(right, photos, resampled(baseline, RIGHT)) if baseline else None,
    )


def _within_scale(score: Estimate) -> Estimate:
    if score.low is None or score.high is None:
        return score
    return score.model_copy(update={"low": max(score.low, 0.0), "high": min(score.high, 100.0)})


def _scores(seed: int, run: Run, counts: Mapping[Metric, Counts]) -> list[Score]:
    values = [
        (draw, metric.name, float(metric.formula(rows[draw].sum(axis=0, dtype=float))))
        for draw in run.translations
        for metric, rows in counts.items()
        if draw in rows
    ]
    values += [(draw, name, value) for draw, found in run.measured.items() for name, value in found.items()]
    return [Score(seed=seed, condition=d, metric=m, value=None if math.isnan(v) else v) for d, m, v in values]


def _warn_of_form(lines: Sequence[str]) -> None:
    """Such text is scored as it is, since sacrebleu's command does so too."""
    if cut := next((line for line in lines if "@@ " in line or "▁" in line), None):
        log.warning(f"Some lines are still in subwords, which lowers every score: '{cut[:60]}'")
    if apart := next((line for line in lines if not unicodedata.is_normalized("NFC", line)), None):
        log.warning(f"Some lines are not in Unicode's form NFC, which lowers sacreBLEU and chrF: '{apart[:60]}'")
