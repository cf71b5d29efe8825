"""Is it the count of ambiguous examples that teaches a model to look, or their share? (Li et al. 2021, section 5)"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from mmtcheck.errors import InputError
from mmtcheck.metrics.contrast import MetricScores
from mmtcheck.metrics.gender import GENDER_ACCURACY
from mmtcheck.metrics.hidden import HIDDEN_ACCURACY
from mmtcheck.metrics.metric import Counts, Metric
from mmtcheck.outputs.run import Run
from mmtcheck.settings.sections import Settings
from mmtcheck.stats.bootstrap import Clusters, Estimate, estimate
from mmtcheck.storage.records import Stored
from mmtcheck.testsets.conditions import WRONG
from mmtcheck.testsets.pictures import with_photos_renamed
from mmtcheck.testsets.test_set import References, TestSet

SAMPLE_FILE = "sample.json"


class Sample(Stored):
    """`count` of its `sentences` are ambiguous, which is `share` percent."""

    format: int = 1
    count: int
    share: int
    sentences: int
    seed: int


@dataclass(frozen=True)
class Sweep:
    """`cells` are by count, share and sentences. The effects are what a doubling adds to the drop, by least squares."""

    metric: Metric
    cells: dict[tuple[int, int, int], MetricScores]
    of_count: Estimate
    of_share: Estimate
    count_minus_share: Estimate

    @classmethod
    def of(cls, test: TestSet, runs: Mapping[Sample, Run], settings: Settings) -> Self:
        rules, test = settings.evaluation, with_photos_renamed(test, next(iter(runs.values())).metadata.same_photos)
        references = References.of(test, settings)
        metric = HIDDEN_ACCURACY if references.hidden else GENDER_ACCURACY
        assert metric.statistics
        by_cell = defaultdict[tuple[int, int, int], dict[int, Counts]](dict)
        for drawn, counts in zip(runs, metric.statistics(references, list(runs.values())), strict=True):
            by_cell[drawn.count, drawn.share, drawn.sentences][drawn.seed] = counts
        design = np.array([(1, np.log2(count), np.log2(share)) for count, share, _ in sorted(by_cell)])
        if np.linalg.matrix_rank(design) < 3 or len({frozenset(seeds) for seeds in by_cell.values()}) > 1:
            raise InputError("A sweep needs at least two counts and two shares, each with the same seeds.")
        clusters = Clusters(test.whole_photos, rules.resamples)
        cells = {
            cell: MetricScores(metric, [seeds[seed] for seed in sorted(seeds)], clusters, rules)
            for cell, seeds in sorted(by_cell.items())
        }
        first = next(iter(cells.values()))
        if not all(scores.exists and scores.has(WRONG) for scores in cells.values()):
            raise InputError(f"On {test.path}, these runs have no {metric.label} with right and wrong photos.")
        # A slope for each seed and each resample of the photos, so that the interval allows for chance in both.
        _, count, share = np.tensordot(np.linalg.pinv(design), [cell.drop.differences for cell in cells.values()], 1)
        return cls(metric, cells, *(estimate(slopes, first.units) for slopes in (count, share, count - share)))
