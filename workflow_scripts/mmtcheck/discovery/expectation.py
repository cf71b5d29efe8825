"""What a source sentence leads one to expect of its photo, and what the photo shows beyond that.

A photo shows much of what its caption says, so beside a weak model of the text it stands in for the source's meaning.
One choice has too few uses to learn that meaning from, but the whole corpus has enough. So what is expected counts as
text, and only the rest counts as the photo's (Shah and Peters 2020).
"""

from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse

from mmtcheck.discovery.photos import Photos, spread
from mmtcheck.discovery.regression import FOLDS

MOST_TERMS = 3000
RIDGE = 10.0
WIDEST_AXES, SPOKEN_AXES, EXPECTED_AXES = 96, 48, 48
COLOUR_WEIGHT = 0.35
SAMPLE_LINES = 30_000


class Expectation(NamedTuple):
    """`expected` has a row for each line, and `unexpected` for each choosing line."""

    expected: np.ndarray
    unexpected: np.ndarray


def expectation(bags: sparse.csr_array, photos: Photos, folds: np.ndarray) -> Expectation:
    """By ridge regression from the commonest terms, which for each fold is fitted on the others."""
    choosing = len(photos.vector_of)
    counts = np.bincount(bags[:choosing].indices)
    common = np.argsort(-counts, kind="stable")[: min(MOST_TERMS, (counts > 1).sum())]
    terms = sparse.hstack([bags[:, common], np.ones((len(folds), 1), np.float32)], format="csr")
    weights = [_ridge(terms, photos, np.flatnonzero(folds[:choosing] != fold)) for fold in range(FOLDS)]

    def expected(lines: np.ndarray, axes: np.ndarray) -> np.ndarray:
        found = np.empty((len(lines), axes.shape[1]), np.float32)
        for fold in range(FOLDS):
            found[folds[lines] == fold] = terms[lines[folds[lines] == fold]] @ (weights[fold] @ axes)
        return found

    every_axis = np.eye(photos.vectors.shape[1], dtype=np.float32)
    sample = np.arange(0, choosing, -(-choosing // SAMPLE_LINES))
    axes = _axes(photos.vectors[photos.vector_of[sample]], expected(sample, every_axis), photos.colour_axes)
    unexpected = (photos.vectors @ axes)[photos.vector_of] - expected(np.arange(choosing), axes)
    # Of equal length, so that a few odd photos do not outweigh the others.
    unexpected /= np.linalg.norm(unexpected, axis=1, keepdims=True).clip(min=1e-6)
    return Expectation(expected(np.arange(len(folds)), every_axis[:, :EXPECTED_AXES]), unexpected)


def _ridge(terms: sparse.csr_array, photos: Photos, lines: np.ndarray) -> np.ndarray:
    ones = np.ones(len(lines), np.float32)
    photo_of = sparse.csr_array((ones, (np.arange(len(lines)), photos.vector_of[lines])))
    products = (terms[lines].T @ terms[lines]).toarray()
    products[np.diag_indices_from(products)] += RIDGE
    sums = (terms[lines].T @ photo_of) @ photos.vectors[: photo_of.shape[1]]
    return linalg.cho_solve(linalg.cho_factor(products, overwrite_a=True), sums)


def _axes(shown: np.ndarray, expected: np.ndarray, colours: np.ndarray) -> np.ndarray:
    """The axes along which photos differ most, those that captions speak of most, and those of the colours.

    The second, from canonical correlation, have what is small in a photo but matters to a translation, such as gender.
    """
    scatter, spoken_of = (np.atleast_2d(np.cov(vectors.T)) for vectors in (shown, expected))
    shares, canonical = linalg.eigh(spoken_of, scatter + np.eye(len(scatter)) * 0.1 * spread(shown) ** 2 / len(scatter))
    kinds = [
        (1.0, np.eye(len(scatter))[:, :WIDEST_AXES]),
        (1.0, (canonical * shares)[:, -SPOKEN_AXES:]),
        (COLOUR_WEIGHT, colours),
    ]
    return np.hstack([weight * axes / spread((shown - expected) @ axes) for weight, axes in kinds]).astype(np.float32)
