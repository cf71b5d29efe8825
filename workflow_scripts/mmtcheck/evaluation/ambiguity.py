"""Is it the count of ambiguous examples that teaches a model to look, or their share? (Li et al. 2021, section 5)"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from mmtcheck.errors import InputError
from mmtcheck.evaluation.evidence import MetricEvidence
from mmtcheck.evaluation.metrics.gender import GENDER_ACCURACY
from mmtcheck.evaluation.metrics.hidden import HIDDEN_ACCURACY
from mmtcheck.evaluation.metrics.interface import Counts, Metric, References
from mmtcheck.evaluation.results import Estimate
from mmtcheck.evaluation.runs import Run
from mmtcheck.evaluation.test_sets import TestSet
from mmtcheck.evaluation.uncertainty import Bootstrap, estimate
from mmtcheck.settings.sections import Settings
from mmtcheck.storage.records import Stored
from mmtcheck.text.word_lists import gender_lexicon, hidden_words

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
    cells: dict[tuple[int, int, int], MetricEvidence]
    of_count: Estimate
    of_share: Estimate
    count_minus_share: Estimate

    @classmethod
    def of(cls, test: TestSet, runs: Mapping[Sample, Run], language: str, settings: Settings) -> Self:
        rules = settings.evaluation
        hidden = hidden_words(rules.hidden_words, settings.words)
        references = References(test, language, gender_lexicon(settings, language), hidden=hidden)
        metric = HIDDEN_ACCURACY if hidden else GENDER_ACCURACY
        assert metric.statistics
        by_cell = defaultdict[tuple[int, int, int], dict[int, Counts]](dict)
        for drawn, counts in zip(runs, metric.statistics(references, list(runs.values())), strict=True):
            by_cell[drawn.count, drawn.share, drawn.sentences][drawn.seed] = counts
        design = np.array([(1, np.log2(count), np.log2(share)) for count, share, _ in sorted(by_cell)])
        if np.linalg.matrix_rank(design) < 3 or len({frozenset(seeds) for seeds in by_cell.values()}) > 1:
            raise InputError("A sweep needs at least two counts and two shares, each with the same seeds.")
        bootstrap = Bootstrap(test.photos, rules.resamples)
        cells = {
            cell: MetricEvidence(metric, [seeds[seed] for seed in sorted(seeds)], bootstrap, rules)
            for cell, seeds in sorted(by_cell.items())
        }
        first = next(iter(cells.values()))
        if not all(evidence.exists and evidence.has_drop for evidence in cells.values()):
            raise InputError(f"On {test.folder}, these runs have no {metric.label} with right and wrong photos.")
        # A slope for each seed and each resample of the photos, so that the interval has the luck of both.
        _, count, share = np.tensordot(np.linalg.pinv(design), [evidence.drops for evidence in cells.values()], 1)
        return cls(metric, cells, *(estimate(slopes, first.units) for slopes in (count, share, count - share)))
