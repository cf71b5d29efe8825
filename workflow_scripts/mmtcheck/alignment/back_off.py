"""A pair that the dictionary has not learned from lacks its rare words' links, which SPA punishes as mistranslations.

So a rare word borrows from the words of its stem, and then the pair teaches the dictionary, as one more sentence of
its training text would.
"""

from collections.abc import Callable

import numpy as np

ROUNDS = 2
Tables = tuple[np.ndarray, np.ndarray]


def with_stems(words: Tables, stems: Tables, doubts: Tables) -> Tables:
    """Each is [source word, target word], for both directions."""
    share = np.maximum(*doubts)
    return (1 - share) * words[0] + share * stems[0], (1 - share) * words[1] + share * stems[1]


def learn_from_pair(tables: Tables, doubts: Tables, links_under: Callable[[Tables], Tables]) -> Tables:
    """EM on one pair. A word's doubt is the weight that one more link would get among those that it has."""
    (forward, backward), learned = tables, tables
    for _ in range(ROUNDS):
        links = np.sqrt(np.multiply(*links_under(learned)))
        there, back = doubts[0] * links, doubts[1] * links
        learned = (forward + there) / (1 + there.sum(1, keepdims=True)), (backward + back) / (1 + back.sum(0))
    return learned
