"""Text that a model writes for several sentences, and that is not in their references, is its own."""

from collections import defaultdict
from collections.abc import Iterable
from statistics import median
from typing import NamedTuple

from mmtcheck.text.answers.likeness import grams_of, size_of, words_in
from mmtcheck.text.answers.sentence import Line, Sentence

MOST_KEPT = 12  # of the lines that share a text
KNOWN, ALL_KNOWN, GOOD_FIT = 0.5, 0.9, 0.6
# In a large run two sentences share a translation by chance, and several share a short one.
SMALL_RUN, SHORT_SIZE, FEWEST_IF_SHORT = 20, 20, 8


class Standing(NamedTuple):
    share_known: float  # how much of the text the references of its lines have, as a rule
    may_translate: bool


DOES_NOT_RECUR = Standing(1.0, True)


def _key(text: str) -> str:
    return text.strip(' .!?:。！？：*"“”').lower()


class Recurrence:
    def __init__(self, lines: int, one_language: bool) -> None:
        self._fewest = 2 if lines < SMALL_RUN else 3
        self._one_language = one_language
        self._lines: dict[str, list[Line]] = defaultdict(list)
        self._standings: dict[str, Standing] = {}

    def add(self, texts: Iterable[str], line: Line) -> None:
        for key in set(map(_key, texts)):
            lines = self._lines[key]
            if len(lines) < MOST_KEPT and all(other.source != line.source for other in lines):
                lines.append(line)

    def is_wrapping(self, text: str) -> bool:
        """A photo's description is wrapping even on the one line that it fits."""
        return self._standing(text).share_known < KNOWN

    def strays(self, text: str) -> bool:
        """A weaker sign. Where sentences are made from a template, any one of them has much of any other."""
        return self._standing(text).share_known < ALL_KNOWN

    def fits_nowhere(self, text: str) -> bool:
        """Wrapping that translates none of the sentences for which it was written."""
        return self.is_wrapping(text) and not self._standing(text).may_translate

    def _standing(self, text: str) -> Standing:
        key = _key(text)
        lines = self._lines.get(key, [])
        if len(lines) < self._fewest:
            return DOES_NOT_RECUR
        if key not in self._standings:
            words, sentences = words_in(key), [Sentence(line, self._one_language) for line in lines]
            grams = grams_of(words)
            may_be_chance = size_of(words) < SHORT_SIZE and len(lines) < FEWEST_IF_SHORT
            self._standings[key] = Standing(
                share_known=median(sentence.share_known(grams) for sentence in sentences),
                may_translate=may_be_chance or any(sentence.resemblance(grams) >= GOOD_FIT for sentence in sentences),
            )
        return self._standings[key]
