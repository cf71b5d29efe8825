"""The aligner that came before SPA, which knows only whether two words correspond, and not how likely that is."""

import numpy as np
from numba import njit

from mmtcheck.alignment.pair import within


def heuristic_spans(corresponds: np.ndarray, fragments: np.ndarray) -> np.ndarray:
    """The first and last target word for each fragment. The span is empty where no word anchors it."""
    inside, anywhere = within(fragments, corresponds), corresponds.sum(axis=0)
    # An anchor is the only match of a word in the fragment, and matches no word outside it.
    anchors = (within(fragments, corresponds & (corresponds.sum(axis=1) == 1)[:, None]) > 0) & (inside == anywhere)
    return _best_substrings(corresponds, fragments, anchors, (inside == 0) & (anywhere > 0))


@njit(cache=True)
def _best_substrings(
    corresponds: np.ndarray, fragments: np.ndarray, anchors: np.ndarray, foreign: np.ndarray
) -> np.ndarray:
    """The shortest fragment holds all anchors. The longest reaches up to the words that belong elsewhere."""
    source_words, target_words = corresponds.shape
    spans = np.zeros((len(fragments), 2), np.int64)
    for n in range(len(fragments)):
        a, b, anchored = fragments[n, 0], fragments[n, 1], np.flatnonzero(anchors[n])
        spans[n, 1] = -1
        if not len(anchored):
            continue
        first, last = anchored[0], anchored[-1]
        while first > 0 and not foreign[n, first - 1]:
            first -= 1
        while last + 1 < target_words and not foreign[n, last + 1]:
            last += 1
        expected, best = (b - a + 1) * target_words / source_words, -np.inf
        for c in range(first, anchored[0] + 1):
            for d in range(anchored[-1], last + 1):
                # A point for each word on either side that has a match, less the surprise of the length.
                score = -abs(d - c + 1 - expected)
                for i in range(a, b + 1):
                    score += corresponds[i, c : d + 1].any()
                for j in range(c, d + 1):
                    score += corresponds[a : b + 1, j].any()
                if score > best:
                    best, spans[n, 0], spans[n, 1] = score, c, d
    return spans
