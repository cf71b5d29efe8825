"""Table 2 and the scores behind it, as rows of plain numbers."""

from collections.abc import Iterator

from mmtcheck.evaluation.metrics.registry import METRICS
from mmtcheck.evaluation.results import Estimate
from mmtcheck.evaluation.significance import holm
from mmtcheck.report.outline import Study
from mmtcheck.storage.tsv import Cell

SCORES_HEADER = ["study", "test_set", "system", "seed", "condition", "metric", "value"]


def _rounded(value: float | None) -> float | None:
    return None if value is None else round(value, 4) + 0.0


def scores_rows(study: Study) -> Iterator[list[Cell]]:
    for test_set, result in study.sets.items():
        for system, found in result.systems.items():
            for score in found.scores:
                yield [
                    study.outline.study,
                    test_set,
                    system,
                    score.seed,
                    score.condition,
                    score.metric,
                    _rounded(score.value),
                ]


def corrected_p_values(study: Study) -> dict[tuple[str, str, str, str], float]:
    """By test set, system, metric and `drop` or `gain`, corrected for all the comparisons in the table."""
    raw = {
        (test_set, system, metric, kind): estimate.p
        for test_set, result in study.sets.items()
        for system, found in result.systems.items()
        for metric, cell in found.cells.items()
        for kind, estimate in [("drop", cell.drop), ("gain", cell.gain)]
        if estimate and estimate.p is not None
    }
    return dict(zip(raw, holm(list(raw.values())), strict=True))


def _spread(name: str, estimate: Estimate | None) -> dict[str, Cell]:
    return {f"{name}_{part}": _rounded(getattr(estimate, part, None)) for part in ("sd", "low", "high")}


def table2_rows(study: Study) -> Iterator[dict[str, Cell]]:
    """The paper's cells come first, and what qualifies them after."""
    p_values = corrected_p_values(study)
    for system in study.labels:
        results = {name: study.result(name, system) for name in study.sets}
        seeds = max(len(found.seeds) for found in results.values() if found)
        main: dict[str, Cell] = {"study": study.outline.study, "system": system, "seeds": seeds}
        further: dict[str, Cell] = {}
        for test_set, found in results.items():
            for metric, kind_of in METRICS.items():
                name, cell = f"{test_set}_{metric}", found.cells.get(metric) if found else None
                score, drop, gain = (cell.score, cell.drop, cell.gain) if cell else (None, None, None)
                shown = (test_set, kind_of) in study.columns()
                if kind_of.place == "paper" or shown:
                    columns = main if kind_of.place == "paper" else further
                    columns[name] = _rounded(score.value if score else None)
                    columns[f"{name}_drop"] = _rounded(drop.value if drop else None)
                if not shown:
                    continue
                further |= _spread(name, score) | _spread(f"{name}_drop", drop)
                further |= {f"{name}_gain": _rounded(gain.value if gain else None)} | _spread(f"{name}_gain", gain)
                for kind in ("drop", "gain"):
                    p = p_values.get((test_set, system, metric, kind))
                    further[f"{name}_{kind}_p"] = None if p is None else float(f"{p:.3g}")
                if metric == study.sets[test_set].verdict_metric:
                    further[f"{name}_drop_verdict"] = found.verdict if found else None
                if printed := study.paper.get((test_set, metric)):
                    further[f"{name}_paper"], further[f"{name}_drop_paper"] = printed.get(system, (None, None))
            further[f"{test_set}_bleu_note"] = study.descriptions[test_set]
        yield main | further
