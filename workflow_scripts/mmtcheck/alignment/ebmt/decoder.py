"""Beam search for the best sequence of pieces, left to right, and its language model.

Words are reordered only within a piece. The language model is our own, in arrays that compiled code can read: NLTK's
is far too slow for a search, and KenLM's Python package cannot train.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from mmtcheck.alignment.bitext import EncodedText
from mmtcheck.alignment.ebmt.pieces import Lattice, Piece, PieceFeatures
from mmtcheck.runtime.compiled import compiled

# Kneser-Ney takes this from each count, and gives it to the next lower order.
DISCOUNT = 0.75
BEAM = 8
# About the middle of the weights that tuning gave the aligners on the French development pairs.
WEIGHTS = {
    "language_model": 1.0,
    "forward": 0.75,
    "backward": 0.5,
    "words": 4.0,
    "pieces": 0.0,
    "agreement": 1.5,
    "from_examples": 2.0,
    "dropped": -1.0,
}


class NgramTable(NamedTuple):
    """Context c is followed by `words[starts[c] : starts[c + 1]]`, which are sorted."""

    starts: np.ndarray
    words: np.ndarray
    probabilities: np.ndarray  # discounted
    back_off: np.ndarray  # for each context: the weight of the next lower order

    @classmethod
    def of(cls, keys: np.ndarray, counts: np.ndarray, contexts: int, size: int) -> "NgramTable":
        context, words = np.divmod(keys, size)
        totals, kinds = np.bincount(context, counts, contexts), np.bincount(context, minlength=contexts)
        back_off = np.where(totals > 0, DISCOUNT * kinds / np.maximum(totals, 1), 1)
        return cls(np.append(0, kinds.cumsum()), words, (counts - DISCOUNT) / totals[context], back_off)


class LanguageModel(NamedTuple):
    """Trigrams with interpolated Kneser-Ney smoothing. The last two ids are the unknown word and a sentence's edge."""

    unigrams: np.ndarray
    bigrams: NgramTable
    trigrams: NgramTable  # A context is an index into `bigrams`.

    @classmethod
    def of(cls, text: EncodedText) -> "LanguageModel":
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
            NgramTable.of(pairs, pair_counts, size, size),
            NgramTable.of(triples, counts, len(pairs), size),
        )


@compiled()
def _place(order: NgramTable, context: int, word: int) -> int:
    start, end = order.starts[context], order.starts[context + 1]
    place = start + np.searchsorted(order.words[start:end], word)
    return place if place < end and order.words[place] == word else -1


@compiled()
def advance(model: LanguageModel, pair: int, last: int, word: int) -> tuple[float, int]:
    """log p(word), and the next `pair`: the index of the last two words among the bigrams, or -1."""
    probability, next_pair = model.bigrams.back_off[last] * model.unigrams[word], _place(model.bigrams, last, word)
    if next_pair >= 0:
        probability += model.bigrams.probabilities[next_pair]
    if pair >= 0:
        probability *= model.trigrams.back_off[pair]
        triple = _place(model.trigrams, pair, word) if next_pair >= 0 else -1
        if triple >= 0:
            probability += model.trigrams.probabilities[triple]
    return np.log(probability), next_pair


class PackedLattice(NamedTuple):
    """Pieces in the order of their first source word. Piece n's target is `words[starts[n] : starts[n + 1]]`."""

    firsts: np.ndarray
    ends: np.ndarray
    starts: np.ndarray
    words: np.ndarray


class Decoder:
    def __init__(self, target_text: EncodedText) -> None:
        self._model = LanguageModel.of(target_text)
        self._numbers = {word: number for number, word in enumerate(target_text.words)}

    def search_space(self, by_word: Lattice) -> "SearchSpace":
        pieces = [piece for starting in by_word for piece in starting]
        firsts = np.repeat(np.arange(len(by_word)), list(map(len, by_word)) or 0)
        ends = firsts + np.array([len(piece.source) for piece in pieces], np.int64)
        starts = np.cumsum([0, *(len(piece.target) for piece in pieces)])
        words = [self._numbers.get(word.lower(), len(self._numbers)) for piece in pieces for word in piece.target]
        features = np.array([piece.features for piece in pieces]).reshape(len(pieces), len(PieceFeatures._fields))
        lattice = PackedLattice(firsts, ends, starts, np.array(words, np.int64))
        return SearchSpace(self._model, pieces, lattice, features)


class SearchSpace(NamedTuple):
    """One sentence, ready to be decoded under any weights."""

    model: LanguageModel
    pieces: list[Piece]
    lattice: PackedLattice
    features: np.ndarray

    def best(self, weights: Mapping[str, float], beam: int = BEAM) -> list[Piece]:
        if not self.pieces:
            return []
        scores = self.features @ np.array([weights[name] for name in PieceFeatures._fields])
        chosen = _search(self.model, self.lattice, scores, float(weights["language_model"]), beam)
        return [self.pieces[number] for number in chosen]


def joined(pieces: Sequence[Piece]) -> str:
    return " ".join(word for piece in pieces for word in piece.target)


@compiled()
def _search(
    model: LanguageModel, lattice: PackedLattice, scores: np.ndarray, model_weight: float, beam: int
) -> list[int]:
    length, edge = lattice.ends.max(), len(model.unigrams) - 1
    totals = np.full((length + 1, beam), -np.inf)
    # For each hypothesis: the language model's pair and last word, its last piece, and the hypothesis before.
    states = np.full((length + 1, beam, 4), -1)
    totals[0, 0], states[0, 0, 1] = 0, edge
    for piece in range(len(scores)):
        first, end = lattice.firsts[piece], lattice.ends[piece]
        worst = int(np.argmin(totals[end]))
        for before in range(beam):
            total = totals[first, before] + scores[piece]
            pair, last = states[first, before, 0], states[first, before, 1]
            for place in range(lattice.starts[piece], lattice.starts[piece + 1]):
                if total <= totals[end, worst]:
                    break
                log_probability, pair = advance(model, pair, last, lattice.words[place])
                total, last = total + model_weight * log_probability, lattice.words[place]
            if end == length and total > totals[end, worst]:
                total += model_weight * advance(model, pair, last, edge)[0]
            slot = worst
            for other in range(beam):
                if states[end, other, 0] == pair and states[end, other, 1] == last:
                    slot = other  # Recombination: of two hypotheses in the same state, only the better is kept.
            if total > totals[end, slot]:
                totals[end, slot] = total
                for field, value in enumerate((pair, last, piece, before)):
                    states[end, slot, field] = value
                worst = int(np.argmin(totals[end]))
    chosen, slot = [], int(np.argmax(totals[length]))
    while length > 0:
        chosen.append(states[length, slot, 2])
        length, slot = lattice.firsts[chosen[-1]], states[length, slot, 3]
    return chosen[::-1]
