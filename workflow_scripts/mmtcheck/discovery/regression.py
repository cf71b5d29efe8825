"""Logistic regression for many small problems, each use predicted by a model that saw nothing of its fold."""

import numpy as np
from scipy.sparse import csr_array

from mmtcheck.runtime.compiled import compiled

FOLDS = 4
EPOCHS = 12


def held_out_logits(
    features: csr_array, labels: np.ndarray, offsets: np.ndarray, folds: np.ndarray, learned: int, penalty: float
) -> np.ndarray:
    """[row, label], to add to the `offsets`. Only the first `learned` rows are learned from."""
    order = np.random.default_rng(0).permuted(np.tile(np.arange(learned), (EPOCHS, 1)), axis=1).ravel()
    rows = features.indptr.astype(np.int64), features.indices.astype(np.int64), features.data.astype(np.float32)
    return _cross_fit(*rows, features.shape[1], labels, offsets, folds, order, penalty)


@compiled(fastmath=True)
def _cross_fit(
    starts: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    width: int,
    labels: np.ndarray,
    offsets: np.ndarray,
    folds: np.ndarray,
    order: np.ndarray,
    penalty: float,
) -> np.ndarray:
    """By dual coordinate ascent (Shalev-Shwartz 2016), for all folds in one pass. It needs no learning rate."""
    rows, classes = offsets.shape
    weights, duals = np.zeros((width, FOLDS * classes), np.float32), np.zeros((rows, FOLDS * classes), np.float32)
    logits, steps = np.zeros(FOLDS * classes, np.float32), np.zeros(FOLDS * classes, np.float32)
    held_out = np.zeros((rows, classes))
    for turn in range(len(order) + rows):
        row = order[turn] if turn < len(order) else turn - len(order)
        logits[:], length = 0, 0.0
        for entry in range(starts[row], starts[row + 1]):
            length += values[entry] ** 2
            for k in range(len(logits)):
                logits[k] += values[entry] * weights[columns[entry], k]
        if turn >= len(order):
            for label in range(classes):
                held_out[row, label] = logits[folds[row] * classes + label]
            continue
        steps[:] = 0
        for fold in range(FOLDS):
            if fold == folds[row]:
                continue
            first, total = fold * classes, 0.0
            for label in range(classes):
                logits[first + label] = np.exp(min(logits[first + label] + offsets[row, label], 50))
                total += logits[first + label]
            for label in range(classes):
                error = (label == labels[row]) - logits[first + label] / (total + 1e-30)
                step = (error - duals[row, first + label]) * penalty / (penalty + length / 3)
                duals[row, first + label] += step
                steps[first + label] = step / penalty
        for entry in range(starts[row], starts[row + 1]):
            for k in range(len(steps)):
                weights[columns[entry], k] += values[entry] * steps[k]
    return held_out
