"""Precision, recall and F1 over target positions. Answers and gold are masks over the last axis."""

from collections.abc import Sequence

import numpy as np

MEASURES = ("precision", "recall", "f1")


def accuracy(answers: np.ndarray, gold: np.ndarray) -> np.ndarray:
    """The measures, along a new last axis. An empty answer scores 0."""
    right, given, wanted = (answers & gold).sum(-1), answers.sum(-1), gold.sum(-1)
    return np.stack(
        [right / np.maximum(given, 1), right / np.maximum(wanted, 1), 2 * right / np.maximum(given + wanted, 1)], -1
    )


def tally(answers: np.ndarray, gold: np.ndarray) -> np.ndarray:
    """Of one sentence: the sum of each measure over the fragments that have a gold link, then their number."""
    judged = gold.any(-1)
    return np.append(accuracy(answers, gold)[judged].sum(0), judged.sum())


def means(tallies: Sequence[np.ndarray] | np.ndarray) -> dict[str, float]:
    *sums, fragments = np.sum(tallies, axis=0).tolist()
    return {name: total / fragments for name, total in zip(MEASURES, sums, strict=True)}
