"""The pieces that a translation is joined from: fragments through the aligner, single words from the dictionary."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, cached_property, partial
from itertools import chain, compress
from typing import NamedTuple

import numpy as np

from mmtcheck.alignment.bitext import Bitext
from mmtcheck.alignment.dictionary import Dictionary
from mmtcheck.alignment.ebmt.index import Index, Match
from mmtcheck.alignment.pair import Pair
from mmtcheck.alignment.spa import EPSILON
from mmtcheck.runtime.progress import progress

PIECES_PER_FRAGMENT = 5
Words = tuple[str, ...]
Align = Callable[[Pair, np.ndarray], np.ndarray]


class PieceFeatures(NamedTuple):
    """What the decoder weighs. It sees the same of every aligner."""

    forward: float  # log p(target word | its best source word), summed
    backward: float
    words: float
    pieces: float = 1
    agreement: float = 0  # log of the share of the fragment's examples that gave this translation
    from_examples: float = 0  # source words
    dropped: float = 0


class Piece(NamedTuple):
    """`examples` is empty for a word that comes from the dictionary, or is copied."""

    source: Words
    target: Words
    features: PieceFeatures
    examples: Sequence[int] = ()


def _lexical(dictionary: Dictionary, source: Words, target: Words) -> PieceFeatures:
    there, back = dictionary.tables(dictionary.look_up(source, target)[2])
    forward, backward = there.max(axis=0).tolist(), back.max(axis=1).tolist()
    sums = (sum(math.log(max(chance, EPSILON)) for chance in best) for best in (forward, backward))
    return PieceFeatures(next(sums), next(sums), len(target))


def word_pieces(dictionary: Dictionary, word: str) -> list[Piece]:
    """A known word's translations, and leaving it out. An unknown word is copied as it was written."""
    source = (word.lower(),)
    if not (translations := dictionary.translations(source[0], PIECES_PER_FRAGMENT)):
        return [Piece(source, (word,), PieceFeatures(0, 0, 1))]
    pieces = [Piece(source, (target,), _lexical(dictionary, source, (target,))) for target in translations]
    unlinked = dictionary.backward.unlinked[dictionary.look_up(source, ())[0][0]]
    return [*pieces, Piece(source, (), PieceFeatures(0, math.log(max(unlinked, EPSILON)), 0, dropped=1))]


def fragment_pieces(
    matches: Iterable[Match], examples: Bitext, dictionary: Dictionary, align: Align
) -> dict[Words, list[Piece]]:
    """Each example is aligned once, for all the fragments that are wanted of it."""
    places = {match.words: match.places for match in matches}
    wanted: dict[int, list[tuple[int, Words]]] = defaultdict(list)
    for words, found in places.items():
        for example, first in found:
            wanted[example].append((first, words))
    votes: dict[Words, dict[Words, list[int]]] = {words: defaultdict(list) for words in places}
    for example in progress(sorted(wanted), "aligning examples"):
        pair = Pair(dictionary, examples.source[example], examples.target[example])
        fragments = np.array([(first, first + len(words) - 1) for first, words in wanted[example]])
        for (_, words), mask in zip(wanted[example], align(pair, fragments).tolist(), strict=True):
            if target := tuple(compress(pair.target, mask)):
                votes[words][target].append(example)
    return {words: list(_best_pieces(dictionary, words, votes[words], len(places[words]))) for words in places}


def _best_pieces(dictionary: Dictionary, source: Words, votes: dict[Words, list[int]], asked: int) -> Iterator[Piece]:
    for target in sorted(votes, key=lambda target: -len(votes[target]))[:PIECES_PER_FRAGMENT]:
        # One example alone is weak evidence, hence the 1 in the divisor.
        agreement = math.log(len(votes[target]) / (asked + 1))
        features = _lexical(dictionary, source, target)._replace(agreement=agreement, from_examples=len(source))
        yield Piece(source, target, features, votes[target])


class Supply:
    """The pieces that some examples and their dictionary offer."""

    def __init__(self, examples: Bitext, dictionary: Dictionary) -> None:
        self._examples, self._dictionary = examples, dictionary
        self._word_pieces = cache(partial(word_pieces, dictionary))

    @cached_property
    def _index(self) -> Index:
        return Index(self._examples)

    def lattices(self, sentences: Sequence[Sequence[str]], align: Align | None) -> list[list[list[Piece]]]:
        """For each word of each sentence, the pieces that start there. Without an aligner, single words only."""
        lattices = [[list(self._word_pieces(word)) for word in words] for words in sentences]
        if align:
            matches = [list(self._index.matches([word.lower() for word in words])) for words in sentences]
            pieces = fragment_pieces(chain(*matches), self._examples, self._dictionary, align)
            for lattice, found in zip(lattices, matches, strict=True):
                for match in found:
                    lattice[match.first] += pieces[match.words]
        return lattices
