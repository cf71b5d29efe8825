"""A check: each row on each test set. One model is loaded at a time, and only once."""

import gc
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple, Self

from mmtcheck.errors import InputError, StepError
from mmtcheck.evaluation.evaluate import evaluate, require_metrics
from mmtcheck.evaluation.results import SetResult
from mmtcheck.evaluation.table import SYSTEM, Results
from mmtcheck.metrics.user import GivenMetric, ScoreFunction, score_functions
from mmtcheck.migrations import folders
from mmtcheck.models.inference import Calls, Inference
from mmtcheck.models.system import Context
from mmtcheck.outputs.run import Run
from mmtcheck.report.single import as_record, pair_records
from mmtcheck.report.writing import PHOTO_CHECKSUMS, RECORDS, RESULT_FILES, TESTS, TRANSLATIONS, write_results
from mmtcheck.runner.rows import GivenModel, ModelRow, rows_by_model
from mmtcheck.runner.running import run_in_full, run_until_known
from mmtcheck.runtime.extensions import OWN_NAME, load_function
from mmtcheck.runtime.progress import log
from mmtcheck.settings.provenance import RUNNING, Provenance, shown_command
from mmtcheck.settings.secrets import secrets_in
from mmtcheck.settings.sections import Settings
from mmtcheck.storage.files import write_bytes, write_json, write_lines
from mmtcheck.storage.folders import output_folder
from mmtcheck.testsets.clear_sources import CLEAR_CONDITIONS, contradicted_lines
from mmtcheck.testsets.conditions import FIRST_WRONG, RIGHT, WRONG, under_conditions
from mmtcheck.testsets.probes import GivenProbe, conditions_with
from mmtcheck.testsets.reading import read_test
from mmtcheck.testsets.sampling import sample_of
from mmtcheck.testsets.saved import save_test
from mmtcheck.testsets.test_set import TestSet
from mmtcheck.verdict.reasons import NOT_FOR_A_PAPER
from mmtcheck.verdict.sequential import SequentialTest
from mmtcheck.vision.photos import checksum_lines
from mmtcheck.wording import distinct

WRITTEN = [*RESULT_FILES, TRANSLATIONS, TESTS, RECORDS, "table.tsv", "table.tex"]
Records = dict[str, Any] | list[dict[str, Any]]


class Column(NamedTuple):
    """`path` is as the user gave it. The test set `is_whole` unless --limit took a sample of it."""

    name: str
    path: Path
    test: TestSet
    is_whole: bool


def _named(paths: Sequence[Path]) -> dict[str, Path]:
    """Many sets are called test.tsv, and are then told apart by their folders."""
    if not (paths := list(dict.fromkeys(paths))):
        raise InputError("Give at least one test set.")
    whole = [path.resolve() if path.name in ("", "..") else path.absolute() for path in paths]
    stems = Counter(path.stem for path in whole)
    names = distinct(path.stem if stems[path.stem] == 1 else f"{path.parent.name}-{path.stem}" for path in whole)
    return dict(zip(names, paths, strict=True))


@dataclass(frozen=True)
class CheckedCell:
    """`test` has the lines that were run. A quick check has its `sequential` test, and a failure only its `error`."""

    row: ModelRow
    column: Column
    test: TestSet
    run: Run | None = None
    sequential: SequentialTest | None = None
    error: str | None = None


@dataclass(frozen=True)
class Check:
    """`rows` are grouped by model. `functions` are the user's own metrics."""

    rows: Sequence[Sequence[ModelRow]]
    columns: Sequence[Column]
    settings: Settings
    context: Context
    provenance: Provenance
    functions: Sequence[ScoreFunction] = ()
    is_quick: bool = False

    @classmethod
    def of(
        cls,
        tests: Sequence[Path],
        models: Sequence[GivenModel],
        settings: Settings,
        context: Context,
        command: str,
        *,
        prompts: Sequence[str] = (),
        model_options: Mapping[str, Any] | None = None,
        probes: Sequence[GivenProbe] | None = None,
        metrics: Sequence[GivenMetric] = (),
        quick: bool = False,
        limit: int | None = None,
        **reading: Any,
    ) -> Self:
        """All that can be refused is, before any model is loaded. `reading` is for `read_test`."""
        options = model_options or {}
        rows = rows_by_model(models, prompts, options, settings)
        if quick and probes:
            raise InputError("--quick shows only right and wrong photos, so it takes no --probes.")
        named, probes = bool(probes), settings.probes if probes is None else probes
        conditions = [condition for condition in conditions_with(probes) if not (quick and condition.transforms_photos)]
        if quick and reading.get("by"):
            raise InputError("--quick chooses its lines, so it has no scores for --by. Use --limit for a sample.")
        columns = []
        for name, path in _named(tests).items():
            whole = read_test(path, settings, **reading)
            sample = sample_of(whole, limit or len(whole), settings)
            test = under_conditions(sample, [*conditions, *([] if quick else CLEAR_CONDITIONS)], settings)
            columns.append(Column(name, path, test, len(test) == len(whole)))
            for asked in conditions if named else ():
                if not any(map(asked.covers, test.draws)):
                    log.warning(f"The probe {asked.name} is left out: {path} has no photos that suit it.")
            if any(test.clear_sources) and not quick and not contradicted_lines(test):
                log.warning(f"The clear sources of {path} equal its sources, or no photo contradicts them.")
        for probe in probes:
            if isinstance(probe, str) and OWN_NAME.fullmatch(probe):
                load_function(probe)
        functions = score_functions([*settings.metrics, *metrics])
        definitions = {row.name: row.system.definition.without_secrets() for group in rows for row in group}
        provenance = Provenance.of(
            shown_command(command, settings, secrets_in(options.get("url"), options.get("options") or {})),
            settings,
            RUNNING,
            probes=[] if quick else [probe.name for probe in conditions if probe not in (RIGHT, WRONG)],
            metrics=[function.origin for function in functions],
            system_definitions={name: found.model_dump(exclude_defaults=True) for name, found in definitions.items()},
        )
        return cls(rows, columns, settings, context, provenance, functions, quick)

    @property
    def is_one_cell(self) -> bool:
        return sum(map(len, self.rows)) == len(self.columns) == 1

    def estimated_calls(self) -> list[tuple[ModelRow, Column, Calls]]:
        """A model trained here is run, and not called."""
        return [
            (row, column, begin().estimated_calls() if row.system.takes_prompt else Calls())
            for row, column, begin in self._inferences()
        ]

    def call_records(self) -> Records:
        records = [
            _names_of(row, column)
            | {"calls": calls.new, "cached": calls.cached, "further_if_likelihoods": calls.if_likelihoods}
            for row, column, calls in self.estimated_calls()
        ]
        return records[0] if self.is_one_cell else records

    def run(self, folder: Path | None) -> tuple[Results, Records]:
        """Writes all into the folder, if any. The records are what `--json` prints: one, or a list of each cell's."""
        rank_only = [row.system.definition.rank_only for rows in self.rows for row in rows]
        if self.functions and (self.is_quick or any(rank_only)):
            raise InputError(
                "--metric scores the translations of a full run, so it goes with neither --rank-only nor --quick."
            )
        for column in () if all(rank_only) else self.columns:
            require_metrics(column.test, self.settings)
        if folder is None:
            return self.evaluate(self.run_cells())
        with output_folder(folder, WRITTEN, folders.results, self._inputs_at_risk()) as new:
            cells = self.run_cells()
            results, records = self.evaluate(cells)
            self._write(new, cells, results, records)
        return results, records

    def run_cells(self) -> list[CheckedCell]:
        """In a table of several, a cell that fails does not stop the others."""
        cells = []
        for row, column, begin in self._inferences():
            if not self.is_one_cell:
                log.info(f"{row.label} on {column.name}:")
            try:
                cells.append(self._run_cell(row, column, begin()))
            except Exception as error:
                if self.is_one_cell:
                    raise
                log.warning(f"{row.label} on {column.name} failed: {error}")
                cells.append(CheckedCell(row, column, column.test, error=str(error) or type(error).__name__))
        if all(cell.error for cell in cells):
            raise StepError(f"Every cell failed. The first: {cells[0].error}")
        return cells

    def _inferences(self) -> Iterator[tuple[ModelRow, Column, Callable[[], Inference]]]:
        """Each cell, with the function that starts it."""
        for rows in self.rows:
            model = cache(partial(rows[0].system.load, self.context))
            for row, column in product(rows, self.columns):
                yield row, column, lambda: Inference(row.system, model(), column.test, self.context.cache)  # noqa: B023
            model.cache_clear()
            if rows[0].system.loads_weights:
                gc.collect()  # A network's modules refer to each other, so its memory is freed only by this.

    def _run_cell(self, row: ModelRow, column: Column, inference: Inference) -> CheckedCell:
        if self.is_quick and FIRST_WRONG not in column.test.draws:
            raise InputError(f"--quick needs the draw {FIRST_WRONG}, which {column.path} does not list.")
        if self.is_quick and FIRST_WRONG in inference.test.draws:  # A text-only model has no verdict to stop at.
            return CheckedCell(row, column, *run_until_known(inference))
        return CheckedCell(row, column, column.test, run_in_full(inference))

    def evaluate(self, cells: Sequence[CheckedCell]) -> tuple[Results, Records]:
        sets: dict[str, SetResult] = {}
        of_cell: dict[tuple[str, str], SetResult] = {}
        for column in self.columns:
            done = {self._system(cell): cell for cell in cells if cell.column is column and cell.run}
            if not done:
                continue
            # Quick checks stop at different lines, so each is evaluated alone, and they have no paired tests.
            groups = [[name] for name in done] if self.is_quick else [list(done)]
            found = [self._evaluate({name: done[name] for name in group}) for group in groups]
            systems = {name: system for result in found for name, system in result.systems.items()}
            sets[column.name] = max(found, key=lambda result: result.sentences).model_copy(update={"systems": systems})
            of_cell |= {(column.name, name): result for result in found for name in result.systems}
        results = Results(
            ", ".join(column.name for column in self.columns),
            {self._system(cell): cell.row.label for cell in cells},
            self.settings.evaluation,
            sets,
            self.provenance,
            tests={column.name: column.test for column in self.columns},
            models={} if self.is_one_cell else {cell.row.name: cell.row.model for cell in cells},
            failures={(cell.column.name, cell.row.name): cell.error for cell in cells if cell.error},
        )

        def record(cell: CheckedCell) -> dict[str, Any]:
            name, system = cell.column.name, self._system(cell)
            if cell.error:
                return {"verdict": None, "error": cell.error, "provenance": self.provenance.model_dump()}
            return as_record(replace(results, sets={name: of_cell[name, system]}), system)

        if self.is_one_cell:
            return results, record(cells[0])
        pairs = {name: pair_records(results, name) for name in sets}

        def place(cell: CheckedCell) -> dict[str, Any]:
            own = [pair for pair in pairs.get(cell.column.name, ()) if cell.row.name in (pair["first"], pair["second"])]
            return _names_of(cell.row, cell.column) | {"system": cell.row.name, "pairs": own}

        return results, [place(cell) | record(cell) for cell in cells]

    def _evaluate(self, cells: Mapping[str, CheckedCell]) -> SetResult:
        first = next(iter(cells.values()))
        runs = {name: {1: cell.run} for name, cell in cells.items() if cell.run}
        return evaluate(first.test, runs, self.settings, functions=self.functions, quick=first.sequential)

    def _system(self, cell: CheckedCell) -> str:
        return SYSTEM if self.is_one_cell else cell.row.name

    def _write(self, folder: Path, cells: Sequence[CheckedCell], results: Results, records: Records) -> None:
        for cell in cells:
            if cell.run:
                of_cell = Path() if self.is_one_cell else Path(cell.row.name, cell.column.name)
                of_test = of_cell if self.is_quick else Path(*of_cell.parts[1:])  # Only quick checks differ in theirs.
                cell.run.with_cautions([NOT_FOR_A_PAPER] if cell.sequential else []).save(
                    folder / TRANSLATIONS / of_cell
                )
                known = cell.test.files.checksums
                checksums = {photo: known[photo] for photo in cell.column.test.whole_photos if photo in known}
                write_lines(folder / TRANSLATIONS / of_cell / PHOTO_CHECKSUMS, checksum_lines(checksums))
                save_test(cell.test, folder / TESTS / of_test)
        write_json(folder / RECORDS, records)
        write_results(results, folder)
        for suffix in ("tsv", "tex"):
            write_bytes(folder / f"table.{suffix}", (folder / f"table2.{suffix}").read_bytes())

    def _inputs_at_risk(self) -> list[Path]:
        """A check of one cell on its own test/ writes that back as it was."""
        first = self.columns[0]
        if self.is_one_cell and first.path.name == TESTS and not self.is_quick and first.is_whole:
            return list(first.test.files.photos)
        files = [column.test.files for column in self.columns]
        return [path for found in files for path in [*found.read, *found.photos]]


def _names_of(row: ModelRow, column: Column) -> dict[str, Any]:
    names = {"model": row.model, "test": str(column.path), "prompt": row.system.definition.prompt}
    return names | ({} if row.system.settings.search.guidance == [1] else {"guidance": row.system.guidance})
