"""Finds the lines of a file that are out of order, as after a sort or a lost line, or that fit no sentence at all."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import count
from typing import TypeAlias

import numpy as np
import scipy

from mmtcheck.text.tokens import tokens_of

OTHERS, SUSPECTS_FOLLOWED, FEWEST_MISPLACED = 40, 400, 3
CLOSE, MUCH_CLOSER = 0.6, 0.25
FEWEST_WORDS = 6
Table: TypeAlias = "scipy.sparse.csr_array"


def word_tables(files: Sequence[Sequence[str]], words_of: Callable[[str], Iterable[str]] = tokens_of) -> list[Table]:
    """For each file, [line, word] is 1 where the line has the word. A line that recurs is read once."""
    texts, words = defaultdict[str, int](count().__next__), defaultdict[str, int](count().__next__)
    rows = [np.fromiter(map(texts.__getitem__, lines), np.int32) for lines in files]
    columns, starts = list[int](), [0]
    for text in texts:
        columns += map(words.__getitem__, words_of(text))
        starts.append(len(columns))
    indices = np.array(columns, np.int32), np.array(starts, np.int32)
    table = scipy.sparse.csr_array((np.ones(len(columns), np.float32), *indices), (len(texts), len(words)))
    table.sort_indices()
    return [table[lines] for lines in rows]


class Anchors:
    """Lines that are known to be in order, to hold others against.

    Likeness is the cosine of two lines' words, the rare ones weighing most.
    """

    def __init__(self, words: Table, sources: Sequence[str] = ()) -> None:
        self._sources = sources
        lines_with = words.sum(axis=0)
        self._weights = np.log((1 + words.shape[0]) / (0.5 + lines_with)) * (lines_with > 0)
        self.vectors = self.weighed(words)

    def weighed(self, words: Table) -> Table:
        lengths = np.sqrt(words @ self._weights**2) + 1e-9
        values = self._weights[words.indices] / np.repeat(lengths, np.diff(words.indptr))
        return scipy.sparse.csr_array((values, words.indices, words.indptr), words.shape)

    def misplaced(self, words: Table) -> tuple[int, int] | None:
        """The first such line and where it belongs, if there are several, counted from 0.

        A line is lost if it fits its own place no better than other places. It is misplaced if it closely
        fits the place of another lost line. A bad translation is seldom both.
        """
        vectors = self.weighed(words)
        fit = (vectors * self.vectors).sum(axis=1)
        others = vectors @ self.vectors[_evenly(np.arange(len(fit)), OTHERS)].T.toarray()
        lost = fit <= np.quantile(others, 0.9, axis=1) + 0.05
        lost_places, moves = self.vectors[lost], {}
        for line in _evenly(np.flatnonzero(lost), SUSPECTS_FOLLOWED).tolist():
            vector = vectors[line : line + 1].toarray()[0]
            if (lost_places @ vector).max() < max(CLOSE, fit[line] + MUCH_CLOSER):
                continue
            place = int((self.vectors @ vector).argmax())
            if lost[place] and not self._may_swap(line, place):
                moves[line] = place
        enough = max(FEWEST_MISPLACED, 0.1 * min(lost.sum(), SUSPECTS_FOLLOWED))
        return next(iter(moves.items())) if len(set(moves.values())) >= enough else None

    def _may_swap(self, line: int, place: int) -> bool:
        """A wrong photo rightly swaps the translations of one source. Without sources, neighbours may share one."""
        return self._sources[line] == self._sources[place] if self._sources else place == line ^ 1


def unrelated_lines(references: Table, outputs: Sequence[Table], sources: Sequence[str]) -> list[np.ndarray]:
    """For each output, marks its lines that are like neither the reference nor the output that is nearest to it."""
    lines = np.arange(references.shape[0])
    fits = np.array([_overlap(output, references) for output in outputs])
    nearest = scipy.sparse.vstack(outputs)[fits.argmax(axis=0) * len(lines) + lines]
    can_tell = (references.sum(axis=1) >= FEWEST_WORDS) & (fits.max(axis=0) >= 0.5)
    found = [
        can_tell & (np.maximum(fit, _overlap(output, nearest)) < 0.2) for output, fit in zip(outputs, fits, strict=True)
    ]
    # As in `_may_swap`, a line may rightly have the translation of another with its source.
    if sources:
        uses = Counter(sources)
        is_alone = np.array([uses[source] == 1 for source in sources])
        return [marks & is_alone for marks in found]
    neighbours = references[np.minimum(lines ^ 1, len(lines) - 1)]
    return [marks & (_overlap(output, neighbours) < 0.5) for marks, output in zip(found, outputs, strict=True)]


def _overlap(first: Table, second: Table) -> np.ndarray:
    sizes = first.sum(axis=1) + second.sum(axis=1)
    return 2 * (first * second).sum(axis=1).astype(float) / np.maximum(1, sizes)


def _evenly(numbers: np.ndarray, most: int) -> np.ndarray:
    return numbers if len(numbers) <= most else numbers[np.linspace(0, len(numbers) - 1, most).astype(int)]
