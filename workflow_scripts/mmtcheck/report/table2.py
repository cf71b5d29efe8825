"""Table 2 and the scores behind it, as rows of plain numbers."""

from collections.abc import Iterator

from mmtcheck.evaluation.metrics.registry import METRICS
from mmtcheck.evaluation.results import Estimate, SystemResult
from mmtcheck.evaluation.significance import holm
from mmtcheck.report.findings import Findings
from mmtcheck.report.prompts import prompt_spreads
from mmtcheck.storage.tsv import Cell

IN_PAPER = [name for name, metric in METRICS.items() if metric.place == "paper"]
SCORES_HEADER = ["study", "test_set", "system", "seed", "condition", "metric", "value"]


def _rounded(value: float | None) -> float | None:
    return None if value is None else round(value, 4) + 0.0


def scores_rows(findings: Findings) -> Iterator[list[Cell]]:
    for test_set, system, found in findings.results():
        for score in found.scores:
            yield [findings.name, test_set, system, score.seed, score.condition, score.metric, _rounded(score.value)]


def corrected_p_values(findings: Findings) -> dict[tuple[str, str, str, str], float]:
    """By test set, system, metric and `drop` or `gain`, corrected for all the comparisons in the table."""
    raw = {
        (test_set, system, metric, kind): estimate.p
        for test_set, system, found in findings.results()
        for metric, cell in found.cells.items()
        for kind, estimate in [("drop", cell.drop), ("gain", cell.gain)]
        if estimate and estimate.p is not None
    }
    return dict(zip(raw, holm(list(raw.values())), strict=True))


def _spread(name: str, estimate: Estimate | None) -> dict[str, Cell]:
    return {f"{name}_{part}": _rounded(getattr(estimate, part, None)) for part in ("sd", "low", "high")}


def _judgement(found: SystemResult | None) -> dict[str, Cell]:
    cells: dict[str, Cell] = {
        key: getattr(found, key, None) for key in ("verdict_metric", "seeds_using", "benefit", "reason")
    }
    cells["cautions"] = " ".join(found.cautions) or None if found else None
    cells |= {key: getattr(found, key, None) for key in ("leading_metric", "lines_needed")}
    return cells | {key: _rounded(getattr(found, key, None)) for key in ("at_most", "photo_bits")}


def _origin(findings: Findings, system: str) -> dict[str, Cell]:
    """A default prompt may differ between test sets."""
    if not findings.models:
        return {}
    prompts = dict.fromkeys(found.made_with.get("prompt") for _, name, found in findings.results() if name == system)
    return {"model": findings.models[system], "prompt": " | ".join(filter(None, prompts)) or None}


def table2_rows(findings: Findings) -> Iterator[dict[str, Cell]]:
    """The paper's cells come first, and what qualifies them after."""
    p_values = corrected_p_values(findings)
    spreads = {(own.test_set, own.model, own.metric.name): own.highest - own.lowest for own in prompt_spreads(findings)}
    for system in findings.labels:
        results = {name: findings.result(name, system) for name in findings.sets}
        seeds = max((len(found.seeds) for found in results.values() if found), default=0)
        main: dict[str, Cell] = {"study": findings.name, "system": system, "seeds": seeds}
        further = _origin(findings, system)
        for test_set, found in results.items():
            existing = [metric.name for metric in findings.metrics(test_set)]
            for metric in dict.fromkeys([*IN_PAPER, *existing]):
                name, cell = f"{test_set}_{metric}", found.cells.get(metric) if found else None
                score, drop, gain = (cell.score, cell.drop, cell.gain) if cell else (None, None, None)
                columns = main if metric in IN_PAPER else further
                columns[name] = _rounded(score.value if score else None)
                columns[f"{name}_drop"] = _rounded(drop.value if drop else None)
                if metric not in existing:
                    continue
                if metric in (copy_scores := findings.sets[test_set].copy_scores or {}):
                    further[f"{name}_copy"] = _rounded(copy_scores[metric])
                further |= _spread(name, score) | _spread(f"{name}_drop", drop)
                further |= {f"{name}_gain": _rounded(gain.value if gain else None)} | _spread(f"{name}_gain", gain)
                for kind in ("drop", "gain"):
                    p = p_values.get((test_set, system, metric, kind))
                    further[f"{name}_{kind}_p"] = None if p is None else float(f"{p:.3g}")
                if metric == findings.sets[test_set].verdict_metric:
                    further[f"{name}_drop_verdict"] = found.verdict if found else None
                if any((test_set, model, metric) in spreads for model in findings.models.values()):
                    spread = spreads.get((test_set, findings.models[system], metric))
                    further[f"{name}_prompt_spread"] = _rounded(spread)
                if printed := findings.paper.get((test_set, metric)):
                    further[f"{name}_paper"], further[f"{name}_drop_paper"] = printed.get(system, (None, None))
            further[f"{test_set}_bleu_note"] = findings.descriptions.get(test_set)
            further |= {f"{test_set}_{key}": value for key, value in _judgement(found).items()}
            if findings.models:
                further[f"{test_set}_verdict"] = found.verdict if found else None
                further[f"{test_set}_error"] = findings.failures.get((test_set, system))
        yield main | further
