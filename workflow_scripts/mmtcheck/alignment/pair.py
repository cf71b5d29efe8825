"""One sentence pair, with all that an aligner may know of it. Every matrix is [source word, target word]."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from mmtcheck.alignment.back_off import Tables, learn_from_pair, with_stems
from mmtcheck.alignment.bitext import Bitext
from mmtcheck.alignment.dictionary import Dictionary, stem
from mmtcheck.alignment.hmm import hmm
from mmtcheck.alignment.spa import Evidence
from mmtcheck.alignment.training import SMOOTHING

SHORTEST_FRAGMENT, LONGEST_FRAGMENT = 3, 8


class Pair:
    def __init__(
        self, dictionary: Dictionary, source: Sequence[str], target: Sequence[str], links: np.ndarray | None = None
    ) -> None:
        """`links` are another word aligner's, to stand in for the HMM's."""
        self.source, self.target, self.links, self._dictionary = source, target, links, dictionary
        self._source_ids, self._target_ids, slots = dictionary.look_up(source, target)
        tables = dictionary.tables(slots)
        if source and target and not dictionary.has_seen(source, target):
            doubts = dictionary.doubts[0][self._source_ids, None], dictionary.doubts[1][self._target_ids]
            stems = dictionary.of_stems
            tables = with_stems(
                tables, stems.tables(stems.look_up(*(list(map(stem, own)) for own in (source, target)))[2]), doubts
            )
            tables = learn_from_pair(tables, doubts, self._links_under)
        self.forward, self.backward = tables

    def _links_under(self, tables: Tables) -> Tables:
        """By the HMM of each direction."""
        there, back = (
            hmm(
                np.ascontiguousarray(table, np.float32) + SMOOTHING,
                way.unlinked[ids] + SMOOTHING,
                way.jumps,
                np.zeros_like(way.jumps),
            )
            for table, way, ids in [
                (tables[0].T, self._dictionary.forward, self._target_ids),
                (tables[1], self._dictionary.backward, self._source_ids),
            ]
        )
        return there.T, back

    @cached_property
    def evidence(self) -> Evidence:
        return Evidence.of(self.forward, self.backward)

    @cached_property
    def link_chances(self) -> np.ndarray:
        """The mean over the HMMs of both directions, which see this very sentence."""
        return np.add(*self._links_under((self.forward, self.backward))) / 2

    def word_links(self, threshold: float) -> np.ndarray:
        return self.link_chances > threshold if self.links is None else self.links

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
