"""Lines that share a photo or a source are one witness. Where we are not told which do, neighbours may."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from mmtcheck.evaluation.test_sets import TestSet

CAPTIONS_OF_A_PHOTO, LINES_OF_A_SOURCE = 5, 2
NO_VARIANCE = 1e-20


@dataclass(frozen=True)
class Neighbours:
    """Runs of up to `longest` rows, which may start anywhere. Rows are photos, in the test set's order."""

    longest: int = 1
    assumption: str = ""

    @classmethod
    def of(cls, test: TestSet) -> Self:
        if test.partners:
            return cls()
        if not test.images:
            assumed = f"up to {CAPTIONS_OF_A_PHOTO} neighbouring lines are assumed to share one"
            return cls(CAPTIONS_OF_A_PHOTO, f"The lines' photos were not named (--images), so {assumed}.")
        if not test.sources and 2 * len(set(test.photos)) > len(test.photos):
            assumed = "two neighbouring lines are assumed to share one"
            return cls(LINES_OF_A_SOURCE, f"The sources were not given (--source), so {assumed}.")
        return cls()

    def blocks(self, rows: np.ndarray) -> np.ndarray:
        """Sums of `longest` rows each. A run lies in one block, or in two that touch."""
        return np.add.reduceat(rows, np.arange(0, len(rows), self.longest))

    def inflation_of_blocks(self, rows: np.ndarray) -> float:
        """How many times more the blocks' sum varies, under no effect, because runs cross from one to the next."""
        blocks = self.blocks(rows)
        if (variance := float(blocks @ blocks)) < NO_VARIANCE:
            return 1.0
        of_worst_runs = self.longest * float(rows @ rows)
        return min(_inflation(blocks, variance, min(self.longest, 2)), of_worst_runs / variance)

    def inflation_of_rows(self, rows: np.ndarray) -> float:
        """How many times more their sum varies about its mean than if they were independent."""
        return _inflation(rows, float(len(rows) * rows.var()), self.longest)


def _inflation(values: np.ndarray, variance: float, reach: int) -> float:
    if variance < NO_VARIANCE:
        return 1.0
    centred = values - values.mean()
    covariance = sum(centred[:-lag] @ centred[lag:] for lag in range(1, min(reach, len(values))))
    return float(np.clip(1 + 2 * covariance / variance, 1, reach))
