"""What `import mmtcheck` offers. See docs/python.md."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from mmtcheck.alignment.bitext import MAX_ALIGNED_WORDS, Bitext, split_words
from mmtcheck.alignment.dictionary import Dictionary
from mmtcheck.alignment.methods import METHODS, Parameters
from mmtcheck.alignment.pair import Pair
from mmtcheck.alignment.training import train_dictionary
from mmtcheck.errors import InputError, suggest
from mmtcheck.evaluation.comparison import of_one_system
from mmtcheck.evaluation.conditions import RIGHT, by_draw
from mmtcheck.evaluation.own_scores import own_name
from mmtcheck.evaluation.runs import Run, require_text
from mmtcheck.evaluation.score_functions import score_functions
from mmtcheck.evaluation.test_sets import TestSet
from mmtcheck.report.single import as_record
from mmtcheck.runtime.progress import logging_to_terminal
from mmtcheck.settings.studies import load_settings

if TYPE_CHECKING:
    from mmtcheck.checking.rows import GivenModel


def score(
    references: Sequence[str],
    translations: Sequence[str],
    incongruent: Sequence[Sequence[str]] = (),
    *,
    images: Sequence[str] | None = None,
    lang: str = "en",
    settings: dict[str, Any] | None = None,
    further_references: Sequence[Sequence[str]] = (),
    sources: Sequence[str] | None = None,
    baseline: Sequence[str] | None = None,
    scores: Mapping[str, Sequence[Sequence[float]]] | None = None,
) -> dict[str, Any]:
    """What `mmtcheck score --json` prints. `incongruent` holds the translations under each draw of wrong images."""
    count = len(references)

    def text(lines: Sequence[str], origin: str) -> list[str]:
        return require_text(_as_lines(lines, count), origin)

    first, *further = (text(lines, "`references`") for lines in [references, *further_references])
    photos = {} if images is None else {RIGHT.name: _as_lines(images, count)}
    test = TestSet(Path(), [] if sources is None else text(sources, "`sources`"), first, photos, further)
    origins = by_draw("`translations`", (f"`incongruent[{number}]`" for number in range(len(incongruent))))
    texts = {draw: text(lines, origins[draw]) for draw, lines in by_draw(translations, incongruent).items()}
    own = {own_name(name): _as_numbers(name, lists, count) for name, lists in (scores or {}).items()}
    without = (
        None
        if baseline is None
        else Run({RIGHT.name: text(baseline, "`baseline`")}, origins={RIGHT.name: "`baseline`"})
    )
    return as_record(
        of_one_system(test, Run(texts, scores=own, origins=origins), lang, load_settings(settings), without)
    )


def check(
    test: str | Path | Sequence[str | Path],
    model: "GivenModel | Sequence[GivenModel]",
    output: str | Path | None = None,
    *,
    photos: str | Path | Sequence[str | Path] = (),
    lang: str | None = None,
    columns: Mapping[str, str] | None = None,
    limit: int | None = None,
    quick: bool = False,
    dry_run: bool = False,
    prompt: str | Sequence[str] | None = None,
    metric: str | Callable[..., float] | Sequence[str | Callable[..., float]] = (),
    cache: str | Path | None = None,
    device: str = "auto",
    settings: dict[str, Any] | None = None,
    **of_the_model: Any,
) -> Any:
    """What `mmtcheck check --json` prints. `of_the_model` are its further flags, such as `url` and `max_tokens`.

    A model or a metric may be the function itself. Without an `output` folder, nothing is kept.
    """
    from mmtcheck.checking.cells import Grid
    from mmtcheck.checking.outcome import run_check
    from mmtcheck.checking.rows import rows_by_model
    from mmtcheck.checking.sets import read_sets

    if limit is not None and limit < 2:
        raise InputError(f"The limit is {limit}, but it takes two lines to have a wrong photo.")
    chosen = load_settings(settings)
    rows = rows_by_model(_listed(model), _listed(prompt or ()), of_the_model, chosen)
    places = list(map(Path, _listed(photos)))
    with TemporaryDirectory() as scratch, logging_to_terminal():
        sets = read_sets(list(map(Path, _listed(test))), chosen, lang, columns, places, limit)
        folder = Path(output or scratch)
        grid = Grid(rows, sets, Path(cache or folder / "cache"), device, None, quick, score_functions(_listed(metric)))
        return grid.call_records() if dry_run else run_check(grid, folder, chosen).records


def _listed(given: Any) -> list[Any]:
    return [given] if isinstance(given, str | Path) or callable(given) else list(given)


def _as_numbers(name: str, lists: Sequence[Sequence[float]], count: int) -> dict[str, list[float]]:
    with suppress(ValueError, TypeError):
        numbers = np.array(lists, float)
        if numbers.shape[1:] == (count,) and np.isfinite(numbers).all():
            return by_draw(numbers[0].tolist(), numbers[1:].tolist())
    raise InputError(
        f"The scores '{name}' are lists of {count:,} numbers: the right photos', and then each wrong draw's."
    )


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
