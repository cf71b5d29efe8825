"""Table 2, the scores and lines behind it, and the ablations, as rows of plain cells."""

from collections.abc import Iterator

from mmtcheck.evaluation.results import LineResult, Output, SystemResult
from mmtcheck.evaluation.table import Results
from mmtcheck.metrics.registry import METRICS
from mmtcheck.report.paper import printed_cells
from mmtcheck.stats.bootstrap import Estimate
from mmtcheck.storage.files import Cell

IN_PAPER = [metric.name for metric in METRICS if metric.place == "paper"]
SCORES_HEADER = ["study", "test_set", "system", "seed", "condition", "metric", "value"]
CONTROLS_HEADER = ["test_set", "control", "system", "twin", "metric", "of", "difference", "low", "high", "p"]
CONTROLS_HEADER += ["changed", "twin_changed"]
GROUPS_HEADER = ["test_set", "system", "by", "value", "lines", "metric"]
GROUPS_HEADER += [f"{name}{part}" for name in ("score", "drop") for part in ("", "_low", "_high")]


def rounded(value: float | None) -> float | None:
    return None if value is None else round(value, 4) + 0.0


def scores_rows(results: Results) -> Iterator[list[Cell]]:
    for test_set, system, found in results.cells():
        for score in found.scores:
            yield [results.name, test_set, system, score.seed, score.condition, score.metric, rounded(score.value)]


def _spread(name: str, estimate: Estimate | None) -> dict[str, Cell]:
    return {f"{name}_{part}": rounded(getattr(estimate, part, None)) for part in ("sd", "low", "high")}


def _judgement(found: SystemResult | None) -> dict[str, Cell]:
    cells: dict[str, Cell] = {
        key: getattr(found, key, None) for key in ("verdict_metric", "seeds_using", "benefit", "reason")
    }
    cells["cautions"] = " ".join(found.cautions) or None if found else None
    cells |= {key: getattr(found, key, None) for key in ("leading_metric", "lines_needed", "reads_source")}
    cells |= {key: rounded(getattr(found, key, None)) for key in ("at_most", "photo_bits")}
    return cells | {"overrides_text": rounded(found.overrides.value) if found and found.overrides else None}


def _model_and_prompt(results: Results, system: str) -> dict[str, Cell]:
    """A default prompt may differ between test sets."""
    if not results.models:
        return {}
    prompts = dict.fromkeys(found.made_with.get("prompt") for _, name, found in results.cells() if name == system)
    return {"model": results.models[system], "prompt": " | ".join(filter(None, prompts)) or None}


def _probe_drops(results: Results, system: str) -> dict[str, Cell]:
    """In the system's leading metric, for each probe that any system has on the test set."""
    cells: dict[str, Cell] = {}
    for test_set, result in results.sets.items():
        drops = result.systems[system].probe_drops if system in result.systems else {}
        for probe in dict.fromkeys(probe for found in result.systems.values() for probe in found.probe_drops):
            name = f"{test_set}_{probe}_drop"
            cells |= {name: rounded(drops[probe].value if probe in drops else None)} | _spread(name, drops.get(probe))
    return cells


def table2_rows(results: Results) -> Iterator[dict[str, Cell]]:
    """The paper's cells come first, and what qualifies them after."""
    spreads = {(spread.test_set, spread.model, spread.metric.name): spread.size for spread in results.prompt_spreads}
    for system in results.labels:
        by_set = {name: results.cell(name, system) for name in results.sets}
        seeds = max((len(found.seeds) for found in by_set.values() if found), default=0)
        main: dict[str, Cell] = {"study": results.name, "system": system, "seeds": seeds}
        further = _model_and_prompt(results, system)
        if results.guidance:
            further["guidance"] = results.guidance.get(system, 1.0) if seeds else None
        for test_set, found in by_set.items():
            existing = [metric.name for metric in results.metrics(test_set)]
            for metric in dict.fromkeys([*IN_PAPER, *existing]):
                name, cell = f"{test_set}_{metric}", found.cells.get(metric) if found else None
                score, drop, gain = (cell.score, cell.drop, cell.gain) if cell else (None, None, None)
                columns = main if metric in IN_PAPER else further
                columns[name] = rounded(score.value if score else None)
                columns[f"{name}_drop"] = rounded(drop.value if drop else None)
                if metric not in existing:
                    continue
                if metric in (copy_scores := results.sets[test_set].copy_scores or {}):
                    further[f"{name}_copy"] = rounded(copy_scores[metric])
                further |= _spread(name, score) | _spread(f"{name}_drop", drop)
                further |= {f"{name}_gain": rounded(gain.value if gain else None)} | _spread(f"{name}_gain", gain)
                for kind in ("drop", "gain"):
                    p = results.p_values.get((test_set, system, metric, kind))
                    further[f"{name}_{kind}_p"] = None if p is None else float(f"{p:.3g}")
                if metric == results.sets[test_set].verdict_metric:
                    further[f"{name}_drop_verdict"] = found.verdict if found else None
                if any((test_set, model, metric) in spreads for model in results.guided_models.values()):
                    spread = spreads.get((test_set, results.guided_models[system], metric))
                    further[f"{name}_prompt_spread"] = rounded(spread)
                if printed := printed_cells(results, test_set, metric):
                    further[f"{name}_paper"], further[f"{name}_drop_paper"] = printed.get(system, (None, None))
            further[f"{test_set}_bleu_note"] = origin.description if (origin := results.origins.get(test_set)) else None
            further |= {f"{test_set}_{key}": value for key, value in _judgement(found).items()}
            if results.models:
                further[f"{test_set}_verdict"] = found.verdict if found else None
                further[f"{test_set}_error"] = results.failures.get((test_set, system))
        yield main | further | _probe_drops(results, system)


def group_rows(results: Results) -> Iterator[list[Cell]]:
    for test_set, system, found in results.cells():
        for column, groups in found.groups.items():
            for group in groups:
                parts = [
                    getattr(of, part, None) for of in (group.score, group.drop) for part in ("value", "low", "high")
                ]
                yield [test_set, system, column, group.value, group.lines, found.group_metric, *map(rounded, parts)]


def lines_table(results: Results) -> tuple[list[str], Iterator[list[Cell]]]:
    """The header, and a row for each line and system."""
    rows = []
    for test_set, system, found in results.cells():
        draws = found.wrong_draws
        clear = {line.line: line for line in found.overrides.lines} if found.overrides else {}
        place: dict[str, Cell] = {"test_set": test_set, "system": system, "seed": found.seeds[0]}
        rows += [place | _line_cells(line, found.line_metric, draws, clear.get(line.line)) for line in found.lines]
    header = list(dict.fromkeys(name for row in rows for name in row))
    return header, ([row.get(name) for name in header] for row in rows)


def _line_cells(line: LineResult, metric: str | None, draws: list[str], clear: LineResult | None) -> dict[str, Cell]:
    cells: dict[str, Cell] = {"line": line.line, "outcome": line.outcome, "metric": metric}
    cells |= {"source": line.source, "reference": line.reference} | _output_cells("", line.own)
    cells |= _output_cells("wrong_", line.wrong) | {
        draw: line.changes.get(draw, line.own.translation) for draw in draws
    }
    cells |= line.scores | {f"by_{name}": value for name, value in line.groups.items()}
    if clear:
        cells |= {
            "overruled": None if clear.outcome == "left out" else int(clear.outcome == "overruled"),
            "clear_source": clear.source,
        }
        cells |= {"clear_translation": clear.own.translation} | _output_cells("contrary_", clear.wrong)
    return cells


def _output_cells(prefix: str, output: Output | None) -> dict[str, Cell]:
    if not output:
        return {}
    cells: dict[str, Cell] = {"image": output.photo, "answer": output.raw, "translation": output.translation}
    cells |= {"correct": None if output.is_right is None else int(output.is_right), "fault": output.fault}
    return {prefix + name: cell for name, cell in cells.items()}


def controls_rows(results: Results) -> Iterator[list[Cell]]:
    for name, result in results.sets.items():
        for control in result.controls:
            for of, differences in [("score", control.scores), ("drop", control.drops)]:
                for metric, found in differences.items():
                    numbers = [found.value, found.low, found.high, found.p, *(control.changed or [None, None])]
                    rounded = [None if value is None else float(f"{value:.4g}") for value in numbers]
                    yield [name, control.kind, control.system, control.twin, metric, of, *rounded]
