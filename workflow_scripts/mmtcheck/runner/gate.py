"""What every cell must reach for a build to pass."""

import math
import re
from dataclasses import dataclass
from typing import Self, get_args

from mmtcheck.errors import InputError, RequirementError, suggest
from mmtcheck.evaluation.table import Results
from mmtcheck.report.overview import Overview, VerdictCell
from mmtcheck.verdict.decision import Verdict
from mmtcheck.verdict.evidence import NOT_OF_TRANSLATIONS


@dataclass(frozen=True)
class Gate:
    """`min_drop` is in points of a cell's leading metric."""

    verdict: str | None = None
    min_drop: float | None = None

    @classmethod
    def of(cls, verdict: str | None, min_drop: float | None, is_quick: bool = False) -> Self:
        """The verdict may be spelt for a shell, as uses-image or uses."""
        if verdict is not None:
            words = re.sub(r"[\s_-]+", " ", verdict.lower()).strip()
            if not (named := [known for known in get_args(Verdict) if words in (known, known.split()[0])]):
                raise InputError(f"There is no verdict '{verdict}' to require. {suggest(words, get_args(Verdict))}")
            [verdict] = named
        if min_drop is not None and not (isinstance(min_drop, int | float) and math.isfinite(min_drop)):
            raise InputError(f"The least drop is {min_drop!r}, but it must be a number of points, such as 10.")
        if min_drop is not None and is_quick:
            raise InputError("--quick chooses the lines that mislead most, so its drop is no measure for --min-drop.")
        return cls(verdict, min_drop)

    def enforce(self, results: Results, records: object = None, baseline: str | None = None) -> None:
        """The `baseline` has no verdict to judge. The error carries the `records`, for a caller that goes on."""
        if self == Gate():
            return
        overview = Overview(results)
        cells = [cell for cell in overview.cells if cell.system != baseline]
        short = [f"{overview.place_of(cell)} {why}." for cell in cells if (why := self._shortfall(cell))]
        if short:
            raise RequirementError("\n".join(short), records)

    def _shortfall(self, cell: VerdictCell) -> str:
        if self.verdict and cell.state != self.verdict:
            return f"is '{cell.state}', but '{self.verdict}' is required"
        if self.min_drop is None:
            return ""
        if not (cell.found and cell.metric and cell.drop) or cell.drop.p is None:
            return f"has no drop that could be tested, but one of {self.min_drop:g} is required"
        if cell.found.reason_code in NOT_OF_TRANSLATIONS:
            return f"{cell.qualifiers[0]}, so its drop does not count"
        if cell.drop.value < self.min_drop:
            return f"has a drop of {cell.drop.value:z.4g} in {cell.metric.label}, but {self.min_drop:g} is required"
        return ""
