"""One sentence pair, with all that an aligner may know of it. Every matrix is [source word, target word].

For a pair that was not in the training text, the dictionary lacks the rare words' links, and SPA would take them for
mistranslations. So a rare word backs off to its stem, and then a few rounds of EM run on the pair itself.
"""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from mmtcheck.alignment.bitext import Bitext
from mmtcheck.alignment.dictionary import Dictionary, stem
from mmtcheck.alignment.hmm import hmm
from mmtcheck.alignment.spa import PairEvidence, pair_evidence
from mmtcheck.alignment.training import SMOOTHING

ROUNDS_ON_PAIR = 2
SHORTEST_FRAGMENT, LONGEST_FRAGMENT = 3, 8
Tables = tuple[np.ndarray, np.ndarray]  # forward and backward


def with_stems(words: Tables, stems: Tables, rarities: Tables) -> Tables:
    """Interpolates between the words' probabilities and their stems'. The rarer word sets the stems' share."""
    share = np.maximum(*rarities)
    return (1 - share) * words[0] + share * stems[0], (1 - share) * words[1] + share * stems[1]


def learn_from_pair(tables: Tables, rarities: Tables, links_under: Callable[[Tables], Tables]) -> Tables:
    """EM on one pair. A word's rarity is the weight that one more link gets among those from training."""
    (forward, backward), learned = tables, tables
    for _ in range(ROUNDS_ON_PAIR):
        links = np.sqrt(np.multiply(*links_under(learned)))
        there, back = rarities[0] * links, rarities[1] * links
        learned = (forward + there) / (1 + there.sum(1, keepdims=True)), (backward + back) / (1 + back.sum(0))
    return learned


class Pair:
    def __init__(
        self, dictionary: Dictionary, source: Sequence[str], target: Sequence[str], links: np.ndarray | None = None
    ) -> None:
        """`links` are another word aligner's, to stand in for the HMM's."""
        self.source, self.target, self.links, self._dictionary = source, target, links, dictionary
        self._source_ids, self._target_ids, slots = dictionary.look_up(source, target)
        tables = dictionary.tables(slots)
        if source and target and not dictionary.has_seen(source, target):
            rarities = dictionary.rarities[0][self._source_ids, None], dictionary.rarities[1][self._target_ids]
            stems = dictionary.of_stems
            _, _, stem_slots = stems.look_up(list(map(stem, source)), list(map(stem, target)))
            tables = with_stems(tables, stems.tables(stem_slots), rarities)
            tables = learn_from_pair(tables, rarities, self._links_under)
        self.forward, self.backward = tables

    def _links_under(self, tables: Tables) -> Tables:
        """Each link's probability by the HMM of each direction, given these translation probabilities."""
        there, back = (
            hmm(
                np.ascontiguousarray(table, np.float32) + SMOOTHING,
                direction.unlinked[ids] + SMOOTHING,
                direction.jumps,
                np.zeros_like(direction.jumps),
            )
            for table, direction, ids in [
                (tables[0].T, self._dictionary.forward, self._target_ids),
                (tables[1], self._dictionary.backward, self._source_ids),
            ]
        )
        return there.T, back

    @cached_property
    def evidence(self) -> PairEvidence:
        return pair_evidence(self.forward, self.backward)

    @cached_property
    def link_probabilities(self) -> np.ndarray:
        """The mean of both directions' HMM posteriors for this pair."""
        return np.add(*self._links_under((self.forward, self.backward))) / 2

    def word_links(self, threshold: float) -> np.ndarray:
        return self.link_probabilities > threshold if self.links is None else self.links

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
