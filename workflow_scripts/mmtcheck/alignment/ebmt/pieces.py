"""The pieces that a translation is joined from.

A fragment is looked up in the examples and translated by the aligner. A single word comes from the dictionary.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from mmtcheck.alignment.bitext import MAX_ALIGNED_WORDS, Bitext
from mmtcheck.alignment.dictionary import Dictionary
from mmtcheck.alignment.methods import METHODS, Parameters
from mmtcheck.alignment.pair import LONGEST_FRAGMENT, Pair
from mmtcheck.alignment.spa import EPSILON
from mmtcheck.runtime.progress import progress

MAX_EXAMPLES = 20
PIECES_PER_FRAGMENT = 5
WordSequence = tuple[str, ...]


class Match(NamedTuple):
    """`words` start at `first` in the new sentence. Each of `places` is an example's number and a position in it."""

    first: int
    words: tuple[str, ...]
    places: list[tuple[int, int]]


class Index:
    """Finds where a new sentence's fragments occur in the examples."""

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
        """Each fragment of two or more words that some example has, with up to MAX_EXAMPLES of its occurrences."""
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


class PieceFeatures(NamedTuple):
    """The features of the decoder's linear model, which are the same for every aligner."""

    forward: float  # log p(target word | its best source word), summed
    backward: float
    words: float
    pieces: float = 1
    agreement: float = 0  # log of the share of the fragment's examples that gave this translation
    from_examples: float = 0  # source words
    dropped: float = 0


class Piece(NamedTuple):
    """`examples` is empty for a word that comes from the dictionary, or is copied."""

    source: WordSequence
    target: WordSequence
    features: PieceFeatures
    examples: Sequence[int] = ()


Lattice = list[list[Piece]]  # for each word of a sentence, the pieces that start there


def _lexical(dictionary: Dictionary, source: WordSequence, target: WordSequence) -> PieceFeatures:
    there, back = dictionary.tables(dictionary.look_up(source, target)[2])
    forward, backward = there.max(axis=0).tolist(), back.max(axis=1).tolist()
    sums = (sum(math.log(max(probability, EPSILON)) for probability in best) for best in (forward, backward))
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
    matches: Iterable[Match], examples: Bitext, dictionary: Dictionary, aligner: str, parameters: Parameters
) -> dict[WordSequence, list[Piece]]:
    """Each example is aligned once, for all the fragments that match it."""
    places = {match.words: match.places for match in matches}
    wanted: dict[int, list[tuple[int, WordSequence]]] = defaultdict(list)
    for words, found in places.items():
        for example, first in found:
            wanted[example].append((first, words))
    votes: dict[WordSequence, dict[WordSequence, list[int]]] = {words: defaultdict(list) for words in places}
    for example in progress(sorted(wanted), "aligning examples"):
        pair = Pair(dictionary, examples.source[example], examples.target[example])
        fragments = np.array([(first, first + len(words) - 1) for first, words in wanted[example]])
        masks = METHODS[aligner](pair, fragments, parameters).tolist()
        for (_, words), mask in zip(wanted[example], masks, strict=True):
            if target := tuple(compress(pair.target, mask)):
                votes[words][target].append(example)
    return {words: list(_best_pieces(dictionary, words, votes[words], len(places[words]))) for words in places}


def _best_pieces(
    dictionary: Dictionary, source: WordSequence, votes: dict[WordSequence, list[int]], asked: int
) -> Iterator[Piece]:
    for target in sorted(votes, key=lambda target: -len(votes[target]))[:PIECES_PER_FRAGMENT]:
        # One example alone is weak evidence, hence the 1 in the divisor.
        agreement = math.log(len(votes[target]) / (asked + 1))
        features = _lexical(dictionary, source, target)._replace(agreement=agreement, from_examples=len(source))
        yield Piece(source, target, features, votes[target])
