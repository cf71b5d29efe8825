"""The whole translator, and its tuning for BLEU."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import chain
from pathlib import Path
from typing import Self

from sacrebleu.metrics import BLEU

from mmtcheck.alignment.accuracy import coordinate_ascent
from mmtcheck.alignment.bitext import MAX_ALIGNED_WORDS, Bitext, split_words
from mmtcheck.alignment.dictionary import Dictionary
from mmtcheck.alignment.ebmt.decoder import WEIGHTS, Decoder, SearchSpace, joined
from mmtcheck.alignment.ebmt.pieces import Index, Lattice, fragment_pieces, word_pieces
from mmtcheck.alignment.methods import Parameters
from mmtcheck.errors import InputError
from mmtcheck.storage.files import read_parallel

WORD_FOR_WORD = "word-for-word"
CHOICES = {
    "words": (2, 2.5, 3, 3.5, 4, 5, 6),
    "from_examples": (0, 0.5, 1, 2, 3, 5),
    "agreement": (0, 0.5, 1, 1.5, 2, 3),
    "backward": (0, 0.25, 0.5, 0.75, 1, 1.5),
    "forward": (0, 0.25, 0.5, 0.75, 1, 1.5),
    "pieces": (-2, -1, 0, 1, 2),
    "dropped": (-4, -2, -1, 0, 1, 2),
}


def sentences_of(lines: Sequence[str], origin: Path) -> list[list[str]]:
    return [split_words(line, origin, number, MAX_ALIGNED_WORDS) for number, line in enumerate(lines, 1)]


@dataclass(frozen=True)
class Task:
    """Sentences to translate, with one or more references for each."""

    sentences: list[list[str]]
    references: list[list[str]]

    @classmethod
    def read(cls, paths: Sequence[Path]) -> Self:
        if len(paths) < 2:
            raise InputError(f"Give at least one file of references after {paths[0]}.")
        source, *references = read_parallel(paths)
        if not any(sentences := sentences_of(source, paths[0])):
            raise InputError(f"{paths[0]} holds no text.")
        return cls(sentences, references)

    def metric(self, part: slice = slice(None)) -> BLEU:
        """On the words as given, in lower case."""
        references = [lines[part] for lines in self.references]
        return BLEU(lowercase=True, tokenize="none", force=True, references=references)


class ExampleTranslator:
    def __init__(self, examples: Bitext, dictionary: Dictionary, parameters: Parameters) -> None:
        self.examples = examples
        self.dictionary = dictionary
        self._parameters = parameters
        self._index = Index(examples)
        self._decoder = Decoder(examples.target)
        self._word_pieces = cache(partial(word_pieces, dictionary))

    def lattices(self, sentences: Sequence[Sequence[str]], aligner: str) -> list[Lattice]:
        lattices = [[list(self._word_pieces(word)) for word in words] for words in sentences]
        if aligner == WORD_FOR_WORD:
            return lattices
        matches = [list(self._index.matches([word.lower() for word in words])) for words in sentences]
        pieces = fragment_pieces(chain(*matches), self.examples, self.dictionary, aligner, self._parameters)
        for lattice, found in zip(lattices, matches, strict=True):
            for match in found:
                lattice[match.first] += pieces[match.words]
        return lattices

    def search_spaces(self, lattices: Iterable[Lattice]) -> list[SearchSpace]:
        return list(map(self._decoder.search_space, lattices))


def tune(
    spaces: Sequence[SearchSpace], development: Task, choices: Mapping[str, Sequence[float]] = CHOICES
) -> tuple[dict[str, float], float]:
    """The best weights and their BLEU. Every aligner starts from the same ones, and has the same choices."""
    metric = development.metric()

    def bleu(weights: dict[str, float]) -> float:
        return float(metric.corpus_score(translations(spaces, weights), None).score)

    best = coordinate_ascent(bleu, WEIGHTS, choices)
    return best, bleu(best)


def translations(spaces: Sequence[SearchSpace], weights: Mapping[str, float]) -> list[str]:
    return [joined(space.best(weights)) for space in spaces]
