"""Are the outputs under wrong photos translations of their lines, or do they describe the photo?

A description of the right photo resembles the reference, and would pass for a use of the photo. Under a wrong photo it
is no nearer to its own line's reference than to any other's.
"""

import math
import random
from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import cached_property

import numpy as np

from mmtcheck.outputs.extraction.words import ngrams_of, words_in
from mmtcheck.outputs.order import Anchors, word_tables
from mmtcheck.outputs.run import Place, Run
from mmtcheck.testsets.conditions import FIRST_WRONG, RIGHT, WRONG
from mmtcheck.testsets.test_set import TestSet

PASS_MARK = 0.8
BEYOND_CHANCE = 2.4  # standard errors
FEWEST_LINES, MOST_LINES, MOST_OTHERS = 6, 1500, 200
SAME_SENTENCE, OTHER_SENTENCE = 0.95, 0.3  # cosines
FEWEST_NGRAMS = 12  # In a shorter reference, the tested word alone can make another sentence.
ADDED_SHARE, ADDED_NGRAMS = 0.2, 12  # An added text has that share of the reference's n-grams, and so many more.
REPLACING_FOUND, ADDING_FOUND = 0.45, 0.7  # the shares of real captions that are counted


def passes(wins: Sequence[float] | np.ndarray) -> bool | None:
    """The source control's result, from how far each line went to its own source. None if the lines are too few."""
    if len(wins) < FEWEST_LINES:
        return None
    share = float(np.mean(wins))
    if share < PASS_MARK:
        return False
    return True if share >= 0.5 + BEYOND_CHANCE * 0.5 / math.sqrt(len(wins)) else None


class Relatedness:
    """On a seeded sample of the lines. The `faulty` outputs do not count. Arrays are [wrong draw, line]."""

    def __init__(self, test: TestSet, run: Run, faulty: Collection[Place] = ()) -> None:
        self._test = test
        self._draws = list(filter(WRONG.covers, run.translations))
        lines = random.Random(0).sample(range(len(test)), min(len(test), MOST_LINES))
        outputs = [
            ["" if (draw, line) in faulty else run.translations[draw][line] for line in lines]
            for draw in [RIGHT.name, *self._draws]
        ]
        self._is_sound = np.array([list(map(bool, texts)) for texts in outputs[1:]])
        references = [test.references[line] for line in lines]
        self._versions, self._references, self._right, *self._wrong = word_tables(
            [_versions(test, lines), references, *outputs], lambda text: ngrams_of(words_in(text))
        )
        self._anchors = Anchors(self._versions)

    @cached_property
    def _wins(self) -> np.ndarray:
        """The share of other sentences from which an output is farther than from its own. NaN if there are none."""
        own = self._anchors.vectors
        others = own[:MOST_OTHERS].T.toarray()
        differs = own @ others < SAME_SENTENCE
        wins = []
        for vectors in map(self._anchors.weighed, self._wrong):
            lead = (vectors * own).sum(axis=1)[:, None] - vectors @ others
            won = ((1 + np.sign(lead.round(9))) / 2 * differs).sum(axis=1)
            wins.append(won / np.where(differs.any(axis=1), differs.sum(axis=1), np.nan))
        return np.where(self._is_sound, wins, np.nan)

    @property
    def reads_source(self) -> bool | None:
        """A partner's photo fits the sentence too, so its draw can fail a model, and cannot pass it."""
        telling = [not (self._test.partners and draw == FIRST_WRONG) for draw in self._draws]
        if any(telling):
            return passes(_by_line(self._wins[telling]))
        return False if passes(_by_line(self._wins)) is False else None

    @property
    def described(self) -> float:
        """About what share of the outputs under wrong photos have another text, for the translation or beside it.

        Only plain cases are counted, which a poor translation seldom is, and each stands for those that are missed.
        """
        lengths, right = self._references.sum(axis=1), self._anchors.weighed(self._right)
        known, clause, found = self._versions.maximum(self._right), ADDED_SHARE * lengths + ADDED_NGRAMS, []
        for table, wins in zip(self._wrong, self._wins, strict=True):
            sizes, likeness = table.sum(axis=1), (self._anchors.weighed(table) * right).sum(axis=1)
            replaces = (wins <= 0.5) & (likeness < OTHER_SENTENCE) & (abs(table - self._right).sum(axis=1) > 0)
            adds = sizes - np.maximum(lengths, (table * known).sum(axis=1)) > clause
            found.append(np.maximum(replaces / REPLACING_FOUND, adds / ADDING_FOUND) * (lengths >= FEWEST_NGRAMS))
        counted = self._is_sound & (self._right.sum(axis=1) > 0)
        return min(1.0, float(np.array(found)[counted].mean())) if counted.any() else 0.0


def _by_line(wins: np.ndarray) -> np.ndarray:
    return np.nanmean(wins[:, ~np.isnan(wins).all(axis=0)], axis=0)


def _versions(test: TestSet, lines: Sequence[int]) -> list[str]:
    """All that a line's source may mean, in one text. Where sources are not given, neighbours may share one."""
    keys: Sequence[object] = test.sources or [line // 2 for line in range(len(test))]
    texts, wanted = defaultdict[object, dict[str, None]](dict), {keys[line] for line in lines}
    for column in filter(None, [test.references, test.rivals, *test.further_references]):
        for key, text in zip(keys, column, strict=True):
            if key in wanted:
                texts[key][text] = None
    return [" ".join(texts[keys[line]]) for line in lines]
