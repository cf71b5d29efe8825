"""A check from its grid to its results, as records and as files."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from mmtcheck.checking import demo
from mmtcheck.checking.cells import Cell, Grid
from mmtcheck.checking.folder import REPORT, TESTS, TRANSLATIONS, held, replacing_results, require_own
from mmtcheck.errors import InputError, StepError
from mmtcheck.evaluation.comparison import SYSTEM, compare
from mmtcheck.evaluation.results import SetResult
from mmtcheck.evaluation.runs import NOTES_FILE, Notes
from mmtcheck.report import checksums
from mmtcheck.report.findings import Findings
from mmtcheck.report.gallery import Specimen
from mmtcheck.report.page import comparison_plots, write_page
from mmtcheck.report.printed import write_tables
from mmtcheck.report.single import as_record
from mmtcheck.settings.sections import Settings
from mmtcheck.storage.files import write_bytes, write_json


@dataclass(frozen=True)
class Outcome:
    cells: Sequence[Cell]
    settings: Settings

    @property
    def is_one_cell(self) -> bool:
        return len(self.cells) == 1

    def _system(self, cell: Cell) -> str:
        return SYSTEM if self.is_one_cell else cell.row.name

    @cached_property
    def findings(self) -> Findings:
        names = list(dict.fromkeys(cell.column.name for cell in self.cells))
        by_set = {name: [cell for cell in self.cells if cell.column.name == name and cell.run] for name in names}
        synthetic = frozenset(cell.column.name for cell in self.cells if cell.column.is_demo)
        quick = [cell for cell in self.cells if cell.result]
        return Findings(
            ", ".join(names),
            {self._system(cell): cell.row.label for cell in self.cells},
            self.settings.evaluation,
            {name: self._result(cells) for name, cells in by_set.items() if cells},
            descriptions=dict.fromkeys(synthetic, demo.DESCRIPTION),
            models={} if self.is_one_cell else {cell.row.name: cell.row.model for cell in self.cells},
            failures={(cell.column.name, cell.row.name): cell.error for cell in self.cells if cell.error},
            lines_asked={(cell.column.name, self._system(cell)): len(cell.test.references) for cell in quick},
            synthetic=synthetic,
        )

    def _result(self, cells: Sequence[Cell]) -> SetResult:
        """Quick checks stop at different lines, so there are no paired tests between them."""
        if quick := {self._system(cell): cell.result for cell in cells if cell.result}:
            systems = {name: result.systems[SYSTEM] for name, result in quick.items()}
            return max(quick.values(), key=lambda result: result.sentences).model_copy(update={"systems": systems})
        runs = {self._system(cell): {1: cell.run} for cell in cells if cell.run}
        return compare(cells[0].test, runs, cells[0].column.language, self.settings, in_pairs=True)

    @cached_property
    def records(self) -> dict[str, Any] | list[dict[str, Any]]:
        """What `--json` prints: the one result, or a list with one for each cell."""
        if self.is_one_cell:
            return self._record(self.cells[0])
        return [cell.names() | self._record(cell) for cell in self.cells]

    def _record(self, cell: Cell) -> dict[str, Any]:
        if cell.error:
            return {"verdict": None, "error": cell.error}
        label = {"synthetic": True} if cell.column.is_demo else {}
        if cell.result:
            return as_record(cell.result) | label
        return as_record(self.findings.sets[cell.column.name], self._system(cell)) | label

    def write(self, folder: Path) -> None:
        for cell in self.cells:
            if cell.run:
                of_cell = Path() if self.is_one_cell else Path(cell.row.name, cell.column.name)
                of_test = of_cell if cell.result else Path(*of_cell.parts[1:])  # Only quick checks differ in theirs.
                cell.run.save(folder / TRANSLATIONS / of_cell)
                replace(cell.test, folder=folder / TESTS / of_test).save()
        if not self.is_one_cell:
            Notes().save(folder / TRANSLATIONS / NOTES_FILE)
        write_json(folder / "result.json", self.records)
        write_tables(folder, self.findings)
        for suffix in ("tsv", "tex"):
            write_bytes(folder / f"table.{suffix}", (folder / f"table2.{suffix}").read_bytes())
        self._write_report(folder)

    def _write_report(self, folder: Path) -> None:
        plots = comparison_plots(self.findings)
        for name, content in plots.items():
            write_bytes(folder / name, content)
        columns = {cell.column.name: cell.column for cell in self.cells if cell.run}
        digests: dict[str, str] = {}
        for name, column in columns.items():
            if not column.is_demo:  # Its table lies in a temporary folder.
                digests |= checksums.of_files(column.files)
            digests |= checksums.of_photos(name, column.photos, column.test.photos)
        photos = {name: column.photos for name, column in columns.items()}
        specimens = {name: Specimen.of(column.test, column.photos) for name, column in columns.items()}
        write_page(folder / REPORT, self.findings, photos, digests, plots, specimens)


def run_check(grid: Grid, folder: Path, settings: Settings) -> Outcome:
    rows = [row for own in grid.rows for row in own]
    if grid.functions and (grid.is_quick or any(row.system.definition.rank_only for row in rows)):
        raise InputError(
            "--metric scores the translations of a full run, so it goes with neither --rank-only nor --quick."
        )
    for column in grid.sets if not all(row.system.definition.rank_only for row in rows) else ():
        column.try_metrics(settings)

    with held(folder):
        require_own(folder, _inputs_at_risk(grid))
        outcome = Outcome(grid.cells(), settings)
        if not outcome.findings.sets:
            raise StepError(f"Every cell failed. The first: {outcome.cells[0].error}")
        with replacing_results(folder) as new:
            outcome.write(new)
    return outcome


def _inputs_at_risk(grid: Grid) -> list[Path]:
    """A check of one cell on its own test/ writes that back as it was."""
    [first, *_] = grid.sets
    if grid.is_one_cell and first.path.name == TESTS and not grid.is_quick and not first.test.sampled_from:
        return [*first.photos, grid.cache]
    return [grid.cache, *(path for column in grid.sets for path in [*column.files, *column.photos])]
