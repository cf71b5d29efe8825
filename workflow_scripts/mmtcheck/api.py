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
from mmtcheck.errors import InputError, suggest
from mmtcheck.evaluation.comparison import of_one_system
from mmtcheck.evaluation.conditions import RIGHT, WRONG
from mmtcheck.evaluation.runs import Run
from mmtcheck.report.single import as_record
from mmtcheck.settings.studies import load_settings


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
    wanted = _as_lines(references, len(references))
    given = {RIGHT.name: translations} | {WRONG.draw(draw): lines for draw, lines in enumerate(incongruent, 1)}
    texts = {condition: _as_lines(lines, len(wanted)) for condition, lines in given.items()}
    photos = None if images is None else _as_lines(images, len(wanted))
    return as_record(of_one_system(wanted, Run(texts), photos, lang, load_settings(settings)))


def _as_lines(given: Sequence[str], count: int) -> list[str]:
    """Arrays and columns of data frames are welcome too."""
    if isinstance(given, str) or len(given) != count or not count:
        raise InputError(
            "Give lists of equal length, with an item for each sentence; `incongruent` is a list of those."
        )
    if absent := [item for item in given if item is None or isinstance(item, float | list | tuple)]:
        raise InputError(f"The lists hold text, and {absent[0]!r} is none.")
    return list(map(str, given))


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
        source_words, target_words = ([word.lower() for word in side] for side in sides)
        pair = Pair(self._dictionary, source_words, target_words)
        positions = np.flatnonzero(METHODS[method](pair, np.array([[first, last]]), self._parameters)[0]).tolist()
        return Fragment(positions, " ".join(sides[1][position] for position in positions))
