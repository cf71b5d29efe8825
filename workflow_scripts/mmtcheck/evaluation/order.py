"""Lines that stand in another line's place, as after a sort by length or a lost line, or in no line's."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from mmtcheck.text.scripts import tokens_of

OTHERS, SUSPECTS_FOLLOWED, FEWEST_MISPLACED = 40, 400, 3
CLOSE, MUCH_CLOSER = 0.6, 0.25


class Anchors:
    """Lines in the test set's order. Likeness is the cosine of two lines' words, the rare ones weighing most."""

    def __init__(self, lines: Sequence[str], sources: Sequence[str] = ()) -> None:
        self._sources = sources
        self._numbers: dict[str, int] = {}
        present = self._present(lines, learn=True)
        self._weights = np.log((1 + len(lines)) / (0.5 + present.sum(axis=0)))
        self._vectors = self._weighed(present)

    def _present(self, lines: Sequence[str], learn: bool = False) -> csr_array:
        numbers, columns, starts = self._numbers, list[int](), [0]
        for line in lines:
            tokens = tokens_of(line)
            columns += [numbers.setdefault(t, len(numbers)) for t in tokens if learn or t in numbers]
            starts.append(len(columns))
        return csr_array((np.ones(len(columns), np.float32), columns, starts), (len(lines), len(numbers)))

    def _weighed(self, present: csr_array) -> csr_array:
        vectors = present * self._weights
        return csr_array(vectors / (np.sqrt((vectors * vectors).sum(axis=1))[:, None] + 1e-9))

    def misplaced(self, lines: Sequence[str]) -> tuple[int, int] | None:
        """The first such line and where it belongs, if there are several, counted from 0.

        A line is lost if it fits its own place no better than other places. It is misplaced if it closely
        fits the place of another lost line. A bad translation is seldom both.
        """
        vectors = self._weighed(self._present(lines))
        own = (vectors * self._vectors).sum(axis=1)
        others = (vectors @ self._vectors[_evenly(np.arange(len(lines)), OTHERS)].T).toarray()
        lost = own <= np.quantile(others, 0.9, axis=1) + 0.05
        moves = {}
        for line in _evenly(np.flatnonzero(lost), SUSPECTS_FOLLOWED).tolist():
            likeness = self._vectors @ vectors[[line]].toarray()[0]
            place = int(likeness.argmax())
            if (
                lost[place]
                and not self._may_swap(line, place)
                and likeness[place] >= max(CLOSE, own[line] + MUCH_CLOSER)
            ):
                moves[line] = place
        enough = max(FEWEST_MISPLACED, 0.1 * min(lost.sum(), SUSPECTS_FOLLOWED))
        return next(iter(moves.items())) if len(set(moves.values())) >= enough else None

    def _may_swap(self, line: int, place: int) -> bool:
        """A wrong photo rightly swaps the translations of one source. Without sources, neighbours may share one."""
        return self._sources[line] == self._sources[place] if self._sources else place == line ^ 1


def strangers(references: Sequence[str], outputs: Sequence[Sequence[str]], sources: Sequence[str]) -> list[list[int]]:
    """For each output, its lines that are like neither the reference nor the output that is nearest to it."""
    found: list[list[int]] = [[] for _ in outputs]
    shared = Counter(sources)
    for line, (reference, *texts) in enumerate(zip(references, *outputs, strict=True)):
        if len(set(texts)) == 1 or len(wanted := tokens_of(reference)) < 6 or (sources and shared[sources[line]] > 1):
            continue
        tokens = {text: tokens_of(text) for text in set(texts)}
        nearest = max((tokens[text] for text in texts), key=lambda own: _overlap(own, wanted))
        neighbour = set() if sources else tokens_of(references[min(line ^ 1, len(references) - 1)])  # as in `_may_swap`
        for lines, text in zip(found, texts, strict=True):
            is_own = max(_overlap(tokens[text], own) for own in (wanted, nearest)) >= 0.2
            if not is_own and _overlap(nearest, wanted) >= 0.5 > _overlap(tokens[text], neighbour):
                lines.append(line)
    return found


def _overlap(first: set[str], second: set[str]) -> float:
    return 2 * len(first & second) / max(1, len(first) + len(second))


def _evenly(numbers: np.ndarray, most: int) -> np.ndarray:
    return numbers if len(numbers) <= most else numbers[np.linspace(0, len(numbers) - 1, most).astype(int)]
