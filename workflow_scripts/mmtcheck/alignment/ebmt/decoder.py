"""Beam search for the best row of pieces, left to right. Words are reordered only within a piece."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numba import njit

from mmtcheck.alignment.bitext import Text
from mmtcheck.alignment.ebmt.language_model import LanguageModel, advance
from mmtcheck.alignment.ebmt.pieces import Piece, PieceFeatures

BEAM = 8
# About the middle of what all aligners came to on the French development pairs.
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


class Lattice(NamedTuple):
    """Pieces in the order of their first source word. Piece n says `words[starts[n] : starts[n + 1]]`."""

    firsts: np.ndarray
    ends: np.ndarray
    starts: np.ndarray
    words: np.ndarray


class Decoder:
    def __init__(self, target_text: Text) -> None:
        self._model = LanguageModel.of(target_text)
        self._numbers = {word: number for number, word in enumerate(target_text.words)}

    def search_space(self, by_word: Sequence[Sequence[Piece]]) -> "SearchSpace":
        pieces = [piece for starting in by_word for piece in starting]
        firsts = np.repeat(np.arange(len(by_word)), list(map(len, by_word)) or 0)
        ends = firsts + np.array([len(piece.source) for piece in pieces], np.int64)
        starts = np.cumsum([0, *(len(piece.target) for piece in pieces)])
        words = [self._numbers.get(word.lower(), len(self._numbers)) for piece in pieces for word in piece.target]
        features = np.array([piece.features for piece in pieces]).reshape(len(pieces), len(PieceFeatures._fields))
        return SearchSpace(self._model, pieces, Lattice(firsts, ends, starts, np.array(words, np.int64)), features)


class SearchSpace(NamedTuple):
    """One sentence, ready to be decoded under any weights."""

    model: LanguageModel
    pieces: list[Piece]
    lattice: Lattice
    features: np.ndarray

    def best(self, weights: Mapping[str, float], beam: int = BEAM) -> list[Piece]:
        if not self.pieces:
            return []
        scores = self.features @ np.array([weights[name] for name in PieceFeatures._fields])
        chosen = _search(self.model, self.lattice, scores, float(weights["language_model"]), beam)
        return [self.pieces[number] for number in chosen]


def joined(pieces: Sequence[Piece]) -> str:
    return " ".join(word for piece in pieces for word in piece.target)


@njit(cache=True)
def _search(model: LanguageModel, lattice: Lattice, scores: np.ndarray, fluency: float, beam: int) -> list[int]:
    length, edge = lattice.ends.max(), len(model.unigrams) - 1
    totals = np.full((length + 1, beam), -np.inf)
    # For each hypothesis: the language model's pair and last word, its last piece, and the hypothesis before.
    states = np.full((length + 1, beam, 4), -1)
    totals[0, 0], states[0, 0, 1] = 0, edge
    for piece in range(len(scores)):
        first, end = lattice.firsts[piece], lattice.ends[piece]
        worst = int(np.argmin(totals[end]))
        for before in range(beam):
            total, pair, last = (
                totals[first, before] + scores[piece],
                states[first, before, 0],
                states[first, before, 1],
            )
            for place in range(lattice.starts[piece], lattice.starts[piece + 1]):
                if total <= totals[end, worst]:
                    break
                log_chance, pair = advance(model, pair, last, lattice.words[place])
                total, last = total + fluency * log_chance, lattice.words[place]
            if end == length and total > totals[end, worst]:
                total += fluency * advance(model, pair, last, edge)[0]
            slot = worst
            for other in range(beam):
                if states[end, other, 0] == pair and states[end, other, 1] == last:
                    slot = other  # Two with the same future: only the better can win.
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
