"""What `import mmtcheck` offers. See docs/python.md."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from mmtcheck.alignment.bitext import MAX_ALIGNED_WORDS, Bitext, split_words
from mmtcheck.alignment.dictionary import Dictionary
from mmtcheck.alignment.methods import METHODS
from mmtcheck.alignment.pair import Pair
from mmtcheck.alignment.parameters import Parameters
from mmtcheck.alignment.training import train_dictionary
from mmtcheck.conditions import RIGHT, WRONG
from mmtcheck.errors import InputError, suggest
from mmtcheck.evaluation.comparison import Comparison, Output
from mmtcheck.evaluation.metrics import Scorer
from mmtcheck.gender import gender_lexicon
from mmtcheck.report.single import as_record
from mmtcheck.studies import load_settings


def score(
    references: Sequence[str],
    translations: Sequence[str],
    incongruent: Sequence[Sequence[str]] = (),
    *,
    images: Sequence[str] | None = None,
    lang: str = "en",
    settings: dict[str, Any] | None = None,
) -> dict[str, Any]:
    """What `mmtcheck score --json` prints. `incongruent` holds the translations under each draw of wrong images."""
    texts = {RIGHT: translations} | {f"{WRONG}{draw}": lines for draw, lines in enumerate(incongruent, 1)}
    given = [references, *texts.values(), references if images is None else images]
    if any(isinstance(lines, str) for lines in given) or len({len(lines) for lines in given}) > 1 or not references:
        raise InputError(
            "Give lists of equal length, with an item for each sentence; `incongruent` is a list of those."
        )
    chosen = load_settings(settings)
    comparison = Comparison(Scorer(references, lang, gender_lexicon(chosen, lang)), images, chosen.evaluation)
    return as_record(comparison.of({"system": [Output(0, texts)]}))


class Fragment(NamedTuple):
    positions: list[int]
    text: str


@dataclass(frozen=True)
class Aligner:
    """Finds the translation of a fragment. Words are what stands between spaces."""

    _dictionary: Dictionary
    _parameters: Parameters = field(default_factory=Parameters)

    @classmethod
    def train(cls, sources: Iterable[str], targets: Iterable[str]) -> Self:
        return cls(train_dictionary(Bitext.of(sources, targets)))

    @classmethod
    def load(cls, dictionary: str | Path, weights: str | Path | None = None) -> Self:
        """From the files of `save` or `mmtcheck dictionary`, and of `mmtcheck tune-aligner`."""
        return cls(Dictionary.load(Path(dictionary)), Parameters.load(Path(weights)) if weights else Parameters())

    def save(self, dictionary: str | Path) -> None:
        self._dictionary.save(Path(dictionary))

    def align(self, source: str, target: str, first: int, last: int, method: str = "spa") -> Fragment:
        """The target words that translate the source words `first` to `last`, counted from 0."""
        sides = [split_words(sentence, "The sentence", 1, MAX_ALIGNED_WORDS) for sentence in (source, target)]
        if method not in METHODS:
            raise InputError(f"There is no method '{method}'. {suggest(method, METHODS)}")
        if not 0 <= first <= last < len(sides[0]):
            raise InputError(f"Words {first} to {last} are no fragment of a sentence of {len(sides[0])} words.")
        if not sides[1]:
            return Fragment([], "")
        pair = Pair(self._dictionary, source.lower().split(), target.lower().split())
        positions = np.flatnonzero(METHODS[method](pair, np.array([[first, last]]), self._parameters)[0]).tolist()
        return Fragment(positions, " ".join(sides[1][position] for position in positions))
