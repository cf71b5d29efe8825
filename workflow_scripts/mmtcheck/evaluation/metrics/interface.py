"""What a metric is: a row of counts for each sentence, and a formula from their sum to the score."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from mmtcheck.evaluation.runs import Run
from mmtcheck.evaluation.test_sets import TestSet
from mmtcheck.settings.sections import Evaluation
from mmtcheck.text.gender import Entry, Gender, gender_of, is_hedge, words_of

TEXTS_AT_ONCE = 4000


@dataclass(frozen=True)
class References:
    """What translations are judged by. `leaks` says of each sentence whether its source tells the gender."""

    test: TestSet
    language: str
    lexicon: Mapping[str, Entry]
    leaks: Sequence[bool] | None = None
    hidden: Collection[str] = ()

    @cached_property
    def files(self) -> list[Sequence[str]]:
        return [self.test.references, *self.test.further_references]

    def of(self, line: int) -> list[str]:
        return [texts[line] for texts in self.files]

    def gender(self, sentence: str) -> Gender | None:
        return gender_of(words_of(sentence), self.lexicon)

    @cached_property
    def genders(self) -> list[Gender | None]:
        return self.test.genders(self.lexicon)

    @cached_property
    def rivals_swap_gender(self) -> bool:
        """Whether most rivals state the other gender than their reference."""
        stated = [
            {own, self.gender(rival)} for own, rival in zip(self.genders, self.test.rivals, strict=False) if rival
        ]
        return 2 * stated.count(set(Gender)) > len(stated)

    def is_hedge(self, sentence: str) -> bool:
        return is_hedge(sentence, self.lexicon)


# [sentence, count] for each draw of a run in which the metric exists.
Counts = dict[str, np.ndarray]
Statistics = Callable[[References, Sequence[Run]], list[Counts]]
Formula = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Metric:
    """`formula` takes sums of any shape [..., count]. A metric that systems measure themselves has no `statistics`.

    Its `place` is among the paper's columns of Table 2, among its further ones, or in the report's details. One
    with a `margin` is asked for the verdict. `leads` says whether it may lead on a test set where it bears on so many
    sentences, and `tests_gender` whether it then stands or falls with the genders. `balanced` is the same metric with
    both genders weighing alike. One that `counts_hedges` scores "he or she" itself, and the others leave such lines
    out of the test. One that is no `quality` can show that the photo is used, but not that it helps.
    """

    name: str
    label: str
    statistics: Statistics | None = None
    formula: Formula = lambda sums: percent(sums[..., 0], sums[..., 1])
    place: Literal["paper", "table", "details"] = "table"
    digits: int = 1
    unit: str = "%"
    meaning: str = ""
    margin: Callable[[Evaluation], float] | None = None
    leads: Callable[[References, int, Evaluation], bool] = lambda references, bearing, rules: False
    tests_gender: Callable[[References], bool] = lambda references: False
    balanced: "Metric | None" = None
    counts_hedges: bool = False
    quality: bool = True
    is_percent: bool = True
    reads_translations: bool = True
    signature: Callable[[References], str] | None = None


def bears_on_enough(references: References, bearing: int, rules: Evaluation) -> bool:
    """On as many sentences as gender accuracy needs to lead, or on all."""
    return bearing >= min(rules.min_gendered, len(references.test.references))


def percent(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """NaN where there is nothing to count."""
    return 100 * part / np.where(whole > 0, whole, np.nan)


def mean(sums: np.ndarray) -> np.ndarray:
    """Of rows that hold a value and a 1. NaN where there is nothing to count."""
    return sums[..., 0] / np.where(sums[..., 1] > 0, sums[..., 1], np.nan)


def in_bulk(count_lines: Callable[[References, slice, list[list[str]]], ArrayLike]) -> Statistics:
    """From a function that is given some lines and each one's translations, and has a row for every translation.

    Runs and draws mostly agree, so it sees each translation of a line once.
    """

    def statistics(references: References, runs: Sequence[Run]) -> list[Counts]:
        if not (outputs := [lines for run in runs for lines in run.translations.values() if lines]):
            return [{} for _ in runs]
        parts, step = [], max(100, TEXTS_AT_ONCE // len(outputs))
        for start in range(0, len(outputs[0]), step):
            lines = slice(start, start + step)
            distinct, places = _distinct([texts[lines] for texts in outputs])
            parts.append(np.asarray(count_lines(references, lines, distinct), np.float32)[places])
        arrays = iter(np.concatenate(parts, axis=1))
        return [{draw: next(arrays) for draw in run.translations} for run in runs]

    return statistics


def _distinct(outputs: Sequence[Sequence[str]]) -> tuple[list[list[str]], np.ndarray]:
    """Each line's different translations, and where each output's stand among all of those: [output, line]."""
    distinct, places, rows = [], list[int](), count()
    for translations in zip(*outputs, strict=True):
        own = dict(zip(dict.fromkeys(translations), rows, strict=False))
        distinct.append(list(own))
        places += map(own.__getitem__, translations)
    return distinct, np.reshape(places, (-1, len(outputs))).T


def by_sentence(count_line: Callable[[References, int, list[str]], Sequence[Sequence[float]]]) -> Statistics:
    """From a function of a line's number and its different translations."""

    def count_lines(references: References, lines: slice, translations: list[list[str]]) -> ArrayLike:
        return [
            row for line, texts in enumerate(translations, lines.start) for row in count_line(references, line, texts)
        ]

    return in_bulk(count_lines)
