"""Lines that stand in another line's place, as after a sort by length or a lost line."""

from collections.abc import Sequence

import numpy as np
import regex
from scipy.sparse import csr_array

UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
TOKEN = regex.compile(rf"[{UNSPACED}]|[^\W{UNSPACED}]+")
STRANGERS, SUSPECTS_FOLLOWED, FEWEST_MISPLACED = 40, 400, 3
CLOSE, MUCH_CLOSER = 0.6, 0.25


def tokens_of(line: str) -> set[str]:
    return set(TOKEN.findall(line.lower()))


class Anchors:
    """Lines in the test set's order. Likeness is the cosine of two lines' words, the rare ones weighing most."""

    def __init__(self, lines: Sequence[str]) -> None:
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

        A line is lost if it fits its own place no better than strangers' places. It is misplaced if it closely
        fits the place of another lost line. A bad translation is seldom both.
        """
        vectors = self._weighed(self._present(lines))
        own = (vectors * self._vectors).sum(axis=1)
        strangers = (vectors @ self._vectors[_evenly(np.arange(len(lines)), STRANGERS)].T).toarray()
        lost = own <= np.quantile(strangers, 0.9, axis=1) + 0.05
        moves = {}
        for line in _evenly(np.flatnonzero(lost), SUSPECTS_FOLLOWED).tolist():
            likeness = self._vectors @ vectors[[line]].toarray()[0]
            place = int(likeness.argmax())
            # Two lines in a row may share a source, and then a wrong photo rightly swaps their translations.
            if lost[place] and place != line ^ 1 and likeness[place] >= max(CLOSE, own[line] + MUCH_CLOSER):
                moves[line] = place
        enough = max(FEWEST_MISPLACED, 0.1 * min(lost.sum(), SUSPECTS_FOLLOWED))
        return next(iter(moves.items())) if len(set(moves.values())) >= enough else None


def _evenly(numbers: np.ndarray, most: int) -> np.ndarray:
    return numbers if len(numbers) <= most else numbers[np.linspace(0, len(numbers) - 1, most).astype(int)]
