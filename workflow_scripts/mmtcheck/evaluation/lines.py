"""Each line's outcome: what the system gave with its own photo and with others, and whether that was right."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mmtcheck.evaluation.results import LineResult, Outcome, Output, Overrides, by_outcome
from mmtcheck.evaluation.system import SystemEvaluation
from mmtcheck.metrics.contrast import Contrast
from mmtcheck.metrics.cxmi import Cxmi
from mmtcheck.metrics.metric import Metric
from mmtcheck.metrics.overlap import CHRF
from mmtcheck.outputs.run import Run
from mmtcheck.stats.significance import LEVEL
from mmtcheck.testsets.clear_sources import CLEAR, CONTRARY, contradicted_lines, has_clear_sources
from mmtcheck.testsets.conditions import FIRST_WRONG, RIGHT, WRONG
from mmtcheck.testsets.test_set import TestSet

# So many lines of each outcome keep their attention maps and their references' bits, which take much room.
ILLUSTRATED = 12


class _Outputs:
    """The first seed's, in these draws. The first draw has the lines' own photos. Arrays are [draw, line]."""

    def __init__(self, system: SystemEvaluation, draws: Sequence[str], judge: Metric | None) -> None:
        self._test, self._columns = system.scorer.references.test, system.scorer.breakdown.columns
        self._run, self._faults, self._draws = next(iter(system.runs.values())), system.faults[0].found, draws
        self._texts = [self._run.translations.get(draw, [""] * len(self._test)) for draw in draws]
        by_metric = {m: _by_line(system, m, draws) for m in [*system.accuracies, CHRF] if m in system.scores}
        self._scores: dict[str, list[float]] = {}
        for metric, values in by_metric.items():
            self._scores[metric.name] = values[0].round(2).tolist()
            if draws[1:]:
                self._scores[f"{metric.name}_wrong"] = values[1:].mean(axis=0).round(2).tolist()

        unscored = np.full((len(draws), len(self._test)), np.nan)
        judged, likeness = by_metric[judge] if judge else unscored, by_metric.get(CHRF, unscored)
        self._is_right = [[None if math.isnan(v) else v == 100 for v in of_line] for of_line in judged.T.tolist()]
        # The wrong draw to show has a fault, or else moves the accuracy most, or else the wording.
        moves = sum(weight * np.nan_to_num(abs(found - found[0])) for weight, found in [(1, judged), (1e-3, likeness)])
        self._moved = np.mean(moves, axis=0).round(4).tolist()
        has_fault = np.zeros(unscored.shape, bool)
        for draw, line in self._faults:
            if draw in draws:
                has_fault[draws.index(draw), line] = True
        self._shown = (1 + np.argmax((1e3 * has_fault + moves)[1:], axis=0)).tolist() if draws[1:] else None

    def result(self, line: int, is_left_out: bool) -> LineResult:
        test, draws, texts = self._test, self._draws, self._texts
        changes = {draw: lines[line] for draw, lines in zip(draws, texts, strict=True) if lines[line] != texts[0][line]}
        sources = test.clear_sources if draws[0] == CLEAR.name else test.sources
        return LineResult(
            line=line + 1,
            outcome="left out" if is_left_out else _outcome(self._is_right[line], bool(changes)),
            source=sources[line] if sources else "",
            reference=test.references[line],
            own=self._output(0, line),
            wrong=self._output(self._shown[line], line) if self._shown else None,
            groups={name: values[line] for name, values in self._columns.items() if values[line]},
            scores={name: values[line] for name, values in self._scores.items() if not math.isnan(values[line])},
            changes=changes,
            moved=self._moved[line],
        )

    def _output(self, place: int, line: int) -> Output:
        test, draw, text = self._test, self._draws[place], self._texts[place][line]
        photo = test.draws[draw][line].picture if place and draw in test.draws else ""
        answer = self._run.raw[draw][line].strip() if draw in self._run.raw else text
        return Output(
            photo=test.photos[line] if test.images and not place else photo,
            translation=text,
            answer="" if answer == text else answer,
            fault=self._faults.get((draw, line)),
            is_right=self._is_right[line][place],
        )


def _by_line(system: SystemEvaluation, metric: Metric, draws: Sequence[str]) -> np.ndarray:
    """NaN where the metric does not score a line."""
    counts = system.scores[metric].runs[0]
    unscored = np.zeros_like(counts[RIGHT.name])
    rows = np.array([counts.get(draw, unscored) for draw in draws], float)
    return np.where(rows.any(axis=-1), metric.formula(rows), np.nan)


def _outcome(is_right: Sequence[bool | None], has_changed: bool) -> Outcome:
    own, *others = is_right
    if own is None:
        return "reworded" if has_changed else "unchanged"
    if own:
        return "helped" if False in others else "right"
    return "hurt" if True in others else "wrong"


def line_results(system: SystemEvaluation, judge: Metric | None, cxmi: Cxmi | None) -> list[LineResult]:
    """Of the first seed, in the test set's order. `judge` says which outputs are right."""
    run, test = next(iter(system.runs.values())), system.scorer.references.test
    draws = [RIGHT.name, *filter(WRONG.covers, run.translations or run.losses)]
    outputs, left_out = _Outputs(system, draws, judge), system.faults[0].lines | run.lines_left_out(test)
    results = list(map(outputs.result, range(len(test)), left_out.tolist()))
    for lines in by_outcome(results).values():
        for result in lines[:ILLUSTRATED]:
            results[result.line - 1] = _illustrated(result, run, test, cxmi)
    return results


def _illustrated(result: LineResult, run: Run, test: TestSet, cxmi: Cxmi | None) -> LineResult:
    """Attention is known only against the first wrong draw."""
    line, gazes = result.line - 1, run.metadata.gazes
    own, wrong = result.own, result.wrong
    if wrong and line in gazes.get(FIRST_WRONG, ()) and wrong.photo == test.draws[FIRST_WRONG][line].picture:
        own, wrong = replace(own, gaze=gazes[RIGHT.name][line]), replace(wrong, gaze=gazes[FIRST_WRONG][line])
    return replace(result, own=own, wrong=wrong, reference_bits=cxmi.pieces_of(line) if cxmi else [])


def overrides_of(system: SystemEvaluation) -> Overrides | None:
    """A system that ran elsewhere may have been given the plain sources, which would pass for overruling them."""
    test, runs = system.scorer.references.test, system.runs.values()
    metric = next((m for m in system.accuracies if all(map(system.scores[m].has, (CLEAR, CONTRARY)))), None)
    if not metric or not (contradicted := contradicted_lines(test)) or not all(run.made_here for run in runs):
        return None
    asked, skipped = np.isin(np.arange(len(test)), contradicted) & system.scores[metric].lines, []
    for run, faults in zip(runs, system.faults, strict=True):
        skipped.append(~asked | run.lines_left_out(test, CONTRARY.name))
        skipped[-1][[line for draw, line in faults.found if has_clear_sources(draw)]] = True
    scores, outputs = system.scores[metric].without(skipped), _Outputs(system, [CLEAR.name, CONTRARY.name], metric)
    found = Contrast(scores, CLEAR, CONTRARY).estimate if scores.exists else None
    lines = [outputs.result(line, skipped[0][line]) for line in np.flatnonzero(asked).tolist()]
    return Overrides(
        metric=metric.name,
        estimate=found,
        is_shown=bool(found and found.value > scores.margin and (found.p or 1) < LEVEL),
        counted=scores.sentences,
        lines=[replace(line, outcome="overruled") if line.outcome == "helped" else line for line in lines],
    )
