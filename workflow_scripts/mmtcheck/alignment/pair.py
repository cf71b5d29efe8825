"""One sentence pair, with all that an aligner may know of it. Every matrix is [source word, target word]."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from mmtcheck.alignment.bitext import Bitext
from mmtcheck.alignment.dictionary import Dictionary
from mmtcheck.alignment.spa import Evidence
from mmtcheck.alignment.training import link_chances

SHORTEST_FRAGMENT, LONGEST_FRAGMENT = 3, 8


class Pair:
    def __init__(
        self, dictionary: Dictionary, source: Sequence[str], target: Sequence[str], links: np.ndarray | None = None
    ) -> None:
        """`links` are another word aligner's, to stand in for the HMM's."""
        self.source, self.target, self.links, self._dictionary = source, target, links, dictionary
        self._source_ids, self._target_ids, self._slots = dictionary.look_up(source, target)
        self.forward = dictionary.forward.translation[self._slots]
        self.backward = dictionary.backward.translation[self._slots]

    @cached_property
    def evidence(self) -> Evidence:
        return Evidence.of(self.forward, self.backward)

    @cached_property
    def link_chances(self) -> np.ndarray:
        """The mean over the HMMs of both directions, which see this very sentence."""
        forward, backward = self._dictionary.forward, self._dictionary.backward
        unused = np.zeros_like(forward.jumps)
        there = link_chances(self._slots.T.copy(), self._target_ids, forward, True, unused)
        return (there.T + link_chances(self._slots, self._source_ids, backward, True, unused)) / 2

    def fragments(self) -> np.ndarray:
        """The first and last word of each source fragment that accuracy is measured on."""
        lengths = range(SHORTEST_FRAGMENT, LONGEST_FRAGMENT + 1) if self.target else ()
        words = len(self.source)
        found = [(first, first + length - 1) for first in range(words) for length in lengths if first + length <= words]
        return np.array(found, np.int64).reshape(-1, 2)


def pairs_of(bitext: Bitext, dictionary: Dictionary, links: Sequence[np.ndarray] | None = None) -> list[Pair]:
    return [Pair(dictionary, *words, links[n] if links else None) for n, words in enumerate(bitext)]


def within(fragments: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """[fragment, target word]: the sum over each fragment's words."""
    running = np.concatenate([np.zeros((1, matrix.shape[1])), np.cumsum(matrix, axis=0, dtype=float)])
    return running[fragments[:, 1] + 1] - running[fragments[:, 0]]


def covered(spans: np.ndarray, words: int) -> np.ndarray:
    """From first and last words to a mask over the target sentence."""
    positions = np.arange(words)
    return (spans[..., :1] <= positions) & (positions <= spans[..., 1:])
