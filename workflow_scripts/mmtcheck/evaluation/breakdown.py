"""Where does a system fail? Its score and drop by gender, by deciding word, and by the user's own columns."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np

from mmtcheck.evaluation.results import GroupScore
from mmtcheck.metrics.contrast import Contrast, MetricScores
from mmtcheck.metrics.hidden import deciding_words
from mmtcheck.stats.bootstrap import MIN_CLUSTERS, Clusters
from mmtcheck.testsets.test_set import References
from mmtcheck.text.gender import words_of

GENDER, WORD = "gender", "word"
MOST_WORDS = 50
OTHER_WORDS = "(other words)"


class Breakdown:
    """The groups of one test set's lines. `columns` has each line's value, which is empty if it is in no group."""

    def __init__(self, references: References, clusters: Clusters) -> None:
        self._clusters = clusters
        self._users = references.test.groups
        built_in = {GENDER: [str(gender or "") for gender in references.genders], WORD: _words(references)}
        self.columns: dict[str, Sequence[str]] = {name: values for name, values in built_in.items() if any(values)}
        self.columns |= self._users

    @cached_property
    def _groups(self) -> dict[str, dict[str, tuple[np.ndarray, Clusters]]]:
        """By column and value, the largest first. The user's are shown even where there is only one."""
        groups = {}
        for name, column in self.columns.items():
            values = np.array(_with_rare_words_pooled(column) if name == WORD and WORD not in self._users else column)
            counts = Counter(filter(None, values.tolist()))
            if len(counts) > 1 or name in self._users:
                order = sorted(counts, key=lambda value: (value == OTHER_WORDS, -counts[value]))
                lines = {value: np.flatnonzero(values == value) for value in order}
                groups[name] = {value: (found, self._clusters.among(found)) for value, found in lines.items()}
        return groups

    def of(self, scores: MetricScores, drop: Contrast | None) -> dict[str, list[GroupScore]]:
        """As for the whole set, the drop leaves out faulty lines."""

        def scored(groups: Mapping[str, tuple[np.ndarray, Clusters]]) -> list[GroupScore]:
            found = []
            for value, group in groups.items():
                if (part := scores.among(*group)).exists:
                    sound = drop and (part if drop.scores is scores else drop.scores.among(*group))
                    its_drop = sound.drop.untested.with_p(None) if sound and sound.exists else None
                    score = part.score.with_p(None)
                    found.append(GroupScore(value=value, lines=part.sentences, score=score, drop=its_drop))
            return found

        return {name: found for name, groups in self._groups.items() if (found := scored(groups))}


def _words(references: References) -> list[str]:
    """The test set's own, or else each reference's first word that states its gender."""
    if any(words := deciding_words(references)):
        return [word.lower() for word in words]
    lexicon = references.lexicon
    return [
        next(word for word in words_of(text) if word in lexicon and lexicon[word].gender is gender) if gender else ""
        for text, gender in zip(references.test.references, references.genders, strict=True)
    ]


def _with_rare_words_pooled(words: Sequence[str]) -> list[str]:
    """Those on too few lines for an interval, and all but the commonest."""
    kept = {word for word, count in Counter(filter(None, words)).most_common(MOST_WORDS) if count >= MIN_CLUSTERS}
    return [word if word in kept or not word else OTHER_WORDS for word in words]
