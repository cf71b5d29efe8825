"""Which words are linked in one sentence pair? IBM Model 1, and the HMM of Vogel et al. (1996).

Each word of one sentence comes from a word of the other, or from none. In the HMM it mostly comes from near
where the last one did: `jumps` weighs each distance.
"""

import numpy as np
from numba import njit

MAX_JUMP = 7  # Longer ones share one weight.
FROM_NO_WORD = 0.2


def first_jumps() -> np.ndarray:
    """Before any training: one step forward is the likeliest."""
    return 0.6 ** np.abs(np.arange(-MAX_JUMP, MAX_JUMP + 1) - 1.0)


@njit(cache=True, fastmath=True)
def model1(emissions: np.ndarray, unlinked: np.ndarray) -> np.ndarray:
    """[word, origin]: the chance of each link, from p(word | origin) and p(word | no word)."""
    words, origins = emissions.shape
    links = np.empty((words, origins), np.float32)
    for j in range(words):
        total = unlinked[j] + emissions[j].sum()
        for i in range(origins):
            links[j, i] = emissions[j, i] / total
    return links


@njit(cache=True, inline="always")
def _kind(jump: int) -> int:
    return min(max(jump, -MAX_JUMP), MAX_JUMP) + MAX_JUMP


@njit(cache=True, fastmath=True)
def _transitions(origins: int, jumps: np.ndarray) -> np.ndarray:
    """[from, to], where 0 is the sentence's start and `origins + 1` its end."""
    moves = np.zeros((origins + 1, origins + 2), np.float32)
    for last in range(origins + 1):
        for to in range(1, origins + 2):
            sharing = 1
            if to - last >= MAX_JUMP:
                sharing = origins + 2 - last - MAX_JUMP
            elif last - to >= MAX_JUMP:
                sharing = last - MAX_JUMP
            moves[last, to] = jumps[_kind(to - last)] / sharing
        scale = (1 - FROM_NO_WORD) / moves[last].sum()
        for to in range(origins + 2):
            moves[last, to] *= scale
    return moves


@njit(cache=True, fastmath=True)
def hmm(emissions: np.ndarray, unlinked: np.ndarray, jumps: np.ndarray, jump_counts: np.ndarray) -> np.ndarray:
    """As `model1`, by the forward-backward algorithm. Adds the expected jumps to `jump_counts`."""
    words, origins = emissions.shape
    moves = _transitions(origins, jumps)
    # A word that comes from no word stays where the last one was.
    standing, arriving = np.zeros((words + 1, origins + 1), np.float32), np.zeros((words, origins + 2), np.float32)
    totals = np.empty(words, np.float32)
    standing[0, 0] = 1
    for j in range(words):
        for last in range(origins + 1):
            weight = standing[j, last]
            for to in range(origins + 2):
                arriving[j, to] += weight * moves[last, to]
        for i in range(origins + 1):
            arriving[j, i] *= emissions[j, i - 1]  # Nothing arrives at the start.
            standing[j + 1, i] = arriving[j, i] + standing[j, i] * FROM_NO_WORD * unlinked[j]
        totals[j] = standing[j + 1].sum()
        for i in range(origins + 1):
            standing[j + 1, i] = standing[j + 1, i] / totals[j] + 1e-12  # Denormal numbers are slow.

    links, taken = np.empty((words, origins), np.float32), np.zeros_like(moves)
    rest, ahead = moves[:, -1].copy(), np.zeros(origins + 2, np.float32)
    rest /= (rest * standing[words]).sum()
    for j in range(words - 1, -1, -1):
        for i in range(origins):
            links[j, i] = arriving[j, i + 1] * rest[i + 1] / totals[j]
            ahead[i + 1] = emissions[j, i] * rest[i + 1] / totals[j]
        for last in range(origins + 1):
            weight, onward = standing[j, last], np.float32(1e-10)
            for to in range(origins + 2):
                onward += moves[last, to] * ahead[to]
                taken[last, to] += weight * ahead[to]
            rest[last] = onward + rest[last] * FROM_NO_WORD * unlinked[j] / totals[j]
    for last in range(origins + 1):
        for to in range(1, origins + 1):
            jump_counts[_kind(to - last)] += taken[last, to] * moves[last, to]
    return links
