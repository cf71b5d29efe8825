"""SPA with the evidence of this very sentence: which words an HMM links.

SPA's best ten spans nearly always hold a good one, so instead of picking one, all spans vote on each target word.
"""

import numpy as np
from numba import njit

from mmtcheck.alignment.spa import Evidence, Weights, score_spans


@njit(cache=True)
def span_votes(
    evidence: Evidence, fragments: np.ndarray, weights: Weights, spa_weight: float, bonus: np.ndarray
) -> np.ndarray:
    """[fragment, target word]: the chance that the span holds the word. A span earns the `bonus` of its words."""
    words = bonus.shape[1]
    votes, scores = np.zeros(bonus.shape), np.empty((words, words))
    for n in range(len(fragments)):
        score_spans(evidence, fragments[n, 0], fragments[n, 1], weights, scores)
        best, total = -np.inf, 0.0
        for c in range(words):
            earned = 0.0
            for d in range(c, words):
                earned += bonus[n, d]
                scores[c, d] = spa_weight * scores[c, d] + earned
                best = max(best, scores[c, d])
        for c in range(words):
            reaching = 0.0
            for d in range(words - 1, c - 1, -1):
                if scores[c, d] > best - 15:
                    reaching += np.exp(scores[c, d] - best)
                votes[n, d] += reaching
            total += reaching
        for j in range(words):
            votes[n, j] /= total
    return votes
