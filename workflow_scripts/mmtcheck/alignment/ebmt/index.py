"""Where a new sentence's fragments occur in the examples."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from mmtcheck.alignment.bitext import MAX_ALIGNED_WORDS, Bitext
from mmtcheck.alignment.pair import LONGEST_FRAGMENT

MAX_EXAMPLES = 20


class Match(NamedTuple):
    """`words` start at `first` in the new sentence. `places` has some examples' numbers, and where in them."""

    first: int
    words: tuple[str, ...]
    places: list[tuple[int, int]]


class Index:
    def __init__(self, examples: Bitext) -> None:
        text, lengths = examples.source, examples.shapes()[:, 0]
        self._numbers = {word: number for number, word in enumerate(text.words)}
        self._example_of, self._starts = np.repeat(np.arange(len(text)), lengths), text.starts
        # The word that follows each position, but none after a sentence's last.
        self._following = np.append(np.where(np.diff(self._example_of) == 0, text.ids[1:], -1), -1)
        usable = np.flatnonzero(np.repeat(examples.within(MAX_ALIGNED_WORDS), lengths))
        self._by_word = usable[np.argsort(text.ids[usable], kind="stable")]
        self._word_starts = np.searchsorted(text.ids[self._by_word], np.arange(len(text.words) + 1))

    def matches(self, words: Sequence[str]) -> Iterator[Match]:
        """From each word on, the longest fragment that an example has, and its beginnings down to two words."""
        ids = [self._numbers.get(word, -2) for word in words]
        for first, word in enumerate(ids):
            ends = self._by_word[slice(*self._word_starts[word : word + 2]) if word >= 0 else slice(0)]
            for last in range(first + 1, min(first + LONGEST_FRAGMENT, len(words))):
                if not len(ends := ends[self._following[ends] == ids[last]] + 1):
                    break
                starts = ends[:: -(-len(ends) // MAX_EXAMPLES)] - (last - first)
                examples = self._example_of[starts]
                places = zip(examples.tolist(), (starts - self._starts[examples]).tolist(), strict=True)
                yield Match(first, tuple(words[first : last + 1]), list(places))
