"""Symmetric Probabilistic Alignment: the contiguous target fragment that best translates a source fragment.

The score is log S_st + log S_ts plus four weighted restrictions.
"""

from typing import NamedTuple

import numpy as np

from mmtcheck.runtime.compiled import compiled

EPSILON = 1e-6
UNTRANSLATED = 0.01  # A word whose best probability is no higher has no translation in the fragment.


class Weights(NamedTuple):
    """Of the score's terms. The defaults give SPA without restrictions."""

    untranslated: float = 0.0
    anchor: float = 0.0
    length: float = 0.0
    distance: float = 0.0
    backward: float = 1.0  # of log S_ts


class PairEvidence(NamedTuple):
    """What the dictionary says about one pair, as [source word, target word]."""

    log_forward: np.ndarray
    log_backward: np.ndarray
    anchors: np.ndarray  # the geometric mean of both directions, with a border for the sentences' edges


@compiled()
def pair_evidence(forward: np.ndarray, backward: np.ndarray) -> PairEvidence:
    rows, columns = forward.shape
    evidence = PairEvidence(np.empty((rows, columns)), np.empty((rows, columns)), np.zeros((rows + 2, columns + 2)))
    evidence.anchors[0, 0] = evidence.anchors[-1, -1] = 1
    for i in range(rows):
        for j in range(columns):
            evidence.log_forward[i, j] = np.log(max(forward[i, j], EPSILON))
            evidence.log_backward[i, j] = np.log(max(backward[i, j], EPSILON))
            evidence.anchors[i + 1, j + 1] = np.sqrt(forward[i, j] * backward[i, j])
    return evidence


@compiled()
def score_spans(evidence: PairEvidence, a: int, b: int, weights: Weights, scores: np.ndarray) -> None:
    """Sets `scores[c, d]` to the score of target[c..d] for source[a..b], wherever c <= d."""
    log_forward, log_backward, anchors = evidence
    source_words, target_words = log_forward.shape
    size, low = b - a + 1, np.log(UNTRANSLATED)
    expected, centre = size * target_words / source_words, (a + b + 1) / 2 / source_words
    best_for_source, best_for_target = np.empty(size), np.full(target_words, -np.inf)
    for i in range(a, b + 1):
        for j in range(target_words):
            best_for_target[j] = max(best_for_target[j], log_backward[i, j])
    for c in range(target_words):
        best_for_source[:] = -np.inf
        backward, untranslated_targets = 0.0, 0
        for d in range(c, target_words):
            backward += best_for_target[d]
            untranslated_targets += best_for_target[d] <= low
            forward, untranslated, length = 0.0, untranslated_targets, d - c + 1
            for i in range(size):
                best_for_source[i] = max(best_for_source[i], log_forward[a + i, d])
                forward += best_for_source[i]
                untranslated += best_for_source[i] <= low
            scores[c, d] = (
                forward / size
                + weights.backward * backward / length
                - weights.untranslated * untranslated
                + weights.anchor * (anchors[a, c] + anchors[b + 2, d + 2])
                - weights.length * (length - expected) ** 2 / (2 * expected)
                - weights.distance * abs(centre - (c + d + 1) / 2 / target_words)
            )


@compiled()
def best_spans(
    evidence: PairEvidence, fragments: np.ndarray, weights: Weights, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """For each fragment its best spans [fragment, rank, first and last word], and their scores."""
    words = evidence.log_forward.shape[1]
    spans, best = np.zeros((len(fragments), count, 2), np.int64), np.full((len(fragments), count), -np.inf)
    scores = np.empty((words, words))
    for n in range(len(fragments)):
        score_spans(evidence, fragments[n, 0], fragments[n, 1], weights, scores)
        for reach in range(words):  # Of equals, the shortest wins.
            for c in range(words - reach):
                d, rank = c + reach, count - 1
                if scores[c, d] > best[n, rank]:
                    while rank > 0 and scores[c, d] > best[n, rank - 1]:
                        best[n, rank] = best[n, rank - 1]
                        spans[n, rank, 0], spans[n, rank, 1] = spans[n, rank - 1, 0], spans[n, rank - 1, 1]
                        rank -= 1
                    best[n, rank], spans[n, rank, 0], spans[n, rank, 1] = scores[c, d], c, d
    return spans, best


@compiled()
def span_votes(
    evidence: PairEvidence, fragments: np.ndarray, weights: Weights, spa_weight: float, bonus: np.ndarray
) -> np.ndarray:
    """[fragment, target word]: the probability that the fragment's span holds the word.

    SPA's best ten spans nearly always include a good one, so all spans vote, weighted by a softmax over their scores.
    A span's score also gains the `bonus` of each of its words.
    """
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
