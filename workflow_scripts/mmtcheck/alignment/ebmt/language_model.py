"""A trigram model with interpolated Kneser-Ney smoothing, in arrays that the compiled decoder can read.

NLTK's is far too slow for a search, and KenLM's Python package cannot train.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from mmtcheck.alignment.bitext import Text

DISCOUNT = 0.75


class Order(NamedTuple):
    """Context c is followed by `words[starts[c] : starts[c + 1]]`, which are sorted."""

    starts: np.ndarray
    words: np.ndarray
    chances: np.ndarray  # discounted
    left_over: np.ndarray  # for each context: what it hands to the next lower order

    @classmethod
    def of(cls, keys: np.ndarray, counts: np.ndarray, contexts: int, size: int) -> "Order":
        context, words = np.divmod(keys, size)
        totals, kinds = np.bincount(context, counts, contexts), np.bincount(context, minlength=contexts)
        left_over = np.where(totals > 0, DISCOUNT * kinds / np.maximum(totals, 1), 1)
        return cls(np.append(0, kinds.cumsum()), words, (counts - DISCOUNT) / totals[context], left_over)


class LanguageModel(NamedTuple):
    """After the text's own words come two more: an unknown word, and the edge of a sentence."""

    unigrams: np.ndarray
    bigrams: Order
    trigrams: Order  # A context is a place in `bigrams`.

    @classmethod
    def of(cls, text: Text) -> "LanguageModel":
        size = len(text.words) + 2
        edge = size - 1
        ids = np.insert(text.ids.astype(np.int64), np.unique(text.starts), edge)
        pairs, pair_at = np.unique(ids[:-1] * size + ids[1:], return_inverse=True)
        within_sentence = ids[1:-1] != edge
        triples, first_seen, counts = np.unique(
            (pair_at[:-1] * size + ids[2:])[within_sentence], return_index=True, return_counts=True
        )
        # A lower order counts in how many contexts it was seen. Nothing comes before a sentence's first pair.
        seen_after = np.bincount(pair_at[1:][within_sentence][first_seen], minlength=len(pairs))
        pair_counts = np.where(pairs // size == edge, np.bincount(pair_at), seen_after)
        unigrams = np.bincount(pairs % size, minlength=size) + 0.5
        return cls(
            unigrams / unigrams.sum(),
            Order.of(pairs, pair_counts, size, size),
            Order.of(triples, counts, len(pairs), size),
        )


@njit(cache=True)
def _place(order: Order, context: int, word: int) -> int:
    low, high = order.starts[context], order.starts[context + 1]
    end = high
    while low < high:
        middle = (low + high) >> 1
        if order.words[middle] < word:
            low = middle + 1
        else:
            high = middle
    return low if low < end and order.words[low] == word else -1


@njit(cache=True)
def advance(model: LanguageModel, pair: int, last: int, word: int) -> tuple[float, int]:
    """log p(word), and the next `pair`: the place of the last two words among the bigrams, or -1."""
    chance, next_pair = model.bigrams.left_over[last] * model.unigrams[word], _place(model.bigrams, last, word)
    if next_pair >= 0:
        chance += model.bigrams.chances[next_pair]
    if pair >= 0:
        chance *= model.trigrams.left_over[pair]
        triple = _place(model.trigrams, pair, word) if next_pair >= 0 else -1
        if triple >= 0:
            chance += model.trigrams.chances[triple]
    return np.log(chance), next_pair
