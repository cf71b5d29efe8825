"""A cell is one row on one test set. One model is loaded at a time, and a cell that fails does not stop the others."""

import gc
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

from mmtcheck.checking import demo
from mmtcheck.checking.rows import Row
from mmtcheck.checking.sets import CheckedSet
from mmtcheck.evaluation.quick import quick_check
from mmtcheck.evaluation.results import SetResult
from mmtcheck.evaluation.runs import Run
from mmtcheck.evaluation.score_functions import ScoreFunction, with_scores
from mmtcheck.evaluation.test_sets import TestSet
from mmtcheck.runtime.progress import log
from mmtcheck.systems.asked.function import FunctionSystem
from mmtcheck.systems.asked.interview import Calls, Interview
from mmtcheck.systems.asked.questions import Model
from mmtcheck.systems.asked.system import AskedSystem
from mmtcheck.systems.interface import Supplies, System


@dataclass(frozen=True)
class Place:
    row: Row
    column: CheckedSet

    def names(self) -> dict[str, object]:
        return {"model": self.row.model, "test": str(self.column.path), "prompt": self.row.system.definition.prompt}


@dataclass(frozen=True)
class Cell(Place):
    """`test` has the lines that were asked. A quick check brings its own `result`, and a failure its `error`."""

    test: TestSet
    run: Run | None = None
    result: SetResult | None = None
    error: str | None = None


@dataclass(frozen=True)
class CountedCell(Place):
    calls: Calls

    def as_record(self) -> dict[str, object]:
        calls = self.calls
        return self.names() | {"calls": calls.new, "cached": calls.cached, "further_if_likelihoods": calls.perhaps}


class _Interviewer:
    """Holds one model for all its prompts and test sets."""

    def __init__(self) -> None:
        self._model: Model | None = None

    def begin(self, system: System, column: CheckedSet, supplies: Supplies) -> Interview | None:
        if not isinstance(system, AskedSystem):
            return None
        self._model = self._model or system.model(supplies)
        if column.is_demo and not system.definition.prompt and not isinstance(system, FunctionSystem):
            system = replace(system, definition=system.definition.model_copy(update={"prompt": demo.PROMPT}))
        return system.interview(column.test, supplies, self._model)


@dataclass(frozen=True)
class Grid:
    """`rows` are grouped by model."""

    rows: Sequence[Sequence[Row]]
    sets: Sequence[CheckedSet]
    cache: Path
    device: str = "auto"
    threads: int | None = None
    is_quick: bool = False
    functions: Sequence[ScoreFunction] = ()

    @property
    def is_one_cell(self) -> bool:
        return sum(map(len, self.rows)) == len(self.sets) == 1

    def calls(self) -> list[CountedCell]:
        """What each cell would take. A model trained here is run, and not called."""
        counted = []
        for rows in self.rows:
            interviewer = _Interviewer()
            for row, column in product(rows, self.sets):
                interview = interviewer.begin(row.system, column, self._supplies(column))
                counted.append(CountedCell(row, column, interview.calls() if interview else Calls()))
        return counted

    def call_records(self) -> dict[str, object] | list[dict[str, object]]:
        records = [cell.as_record() for cell in self.calls()]
        return records[0] if self.is_one_cell else records

    def cells(self) -> list[Cell]:
        cells: list[Cell] = []
        for rows in self.rows:
            cells += self._of_one_model(rows)
            gc.collect()  # A network's modules refer to each other, so its memory is freed only by this.
        return cells

    def _of_one_model(self, rows: Sequence[Row]) -> Iterator[Cell]:
        interviewer = _Interviewer()
        for row, column in product(rows, self.sets):
            if not self.is_one_cell:
                log.info(f"{row.label} on {column.name}:")
            try:
                yield self._filled(row, column, interviewer.begin(row.system, column, self._supplies(column)))
            except Exception as error:
                if self.is_one_cell:
                    raise
                log.warning(f"{row.label} on {column.name} failed: {error}")
                yield Cell(row, column, column.test, error=str(error) or type(error).__name__)

    def _supplies(self, column: CheckedSet) -> Supplies:
        return Supplies(None, column.photos, self.device, self.threads, column.language, self.cache)

    def _filled(self, row: Row, column: CheckedSet, interview: Interview | None) -> Cell:
        system, supplies = row.system, self._supplies(column)
        if not self.is_quick:
            run = interview.whole() if interview else system.answer(column.test, supplies)
            return Cell(row, column, column.test, with_scores(run, column.test, self.functions))

        def ask(part: TestSet, rank_only: bool) -> Run:
            if interview:
                return interview.part(part, rank_only)
            definition = system.definition.model_copy(update={"rank_only": rank_only})
            return replace(system, definition=definition).answer(part, supplies)

        has_likelihoods = interview.has_likelihoods if interview else True
        quick = quick_check(
            column.test, ask, column.language, system.settings, has_likelihoods, rank_only=system.definition.rank_only
        )
        return Cell(row, column, quick.test, quick.run, quick.result)
