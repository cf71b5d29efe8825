"""How much the photo tells of a choice beyond the source sentence, in bits, and whether that could be chance."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import gammaincc, softmax

from mmtcheck.alignment.bitext import EncodedText
from mmtcheck.alignment.dictionary import stem
from mmtcheck.discovery.choices import Choice
from mmtcheck.discovery.expectation import expectation
from mmtcheck.discovery.photos import Photos, spread
from mmtcheck.discovery.regression import FOLDS, held_out_logits

MOST_USES = 4000
NEIGHBOURS = 2
TEXT_PENALTY, PHOTO_PENALTY = 3.0, 1.0
EXPECTED_WEIGHT = 2.0
# One penalty does not suit every choice, so the logits are scaled by the best of these.
SCALES = (0, 0.25, 0.5, 0.75, 1, 1.5, 2, 3)


class Evidence(NamedTuple):
    """For each use, `open_bits` are what the source leaves open, and `bits` what the photo tells of that."""

    open_bits: float
    bits: float
    p_value: float
    uses: int


class Predictor:
    """Predicts choices from the source, and then with the photo. It learns from the choosing lines alone."""

    def __init__(self, source: EncodedText, photos: Photos) -> None:
        self._source, self._clusters, self._choosing = source, photos.clusters, len(photos.vector_of)
        self._folds = photos.clusters % FOLDS
        stems: dict[str, int] = {}
        stem_of = np.array([stems.setdefault(stem(word), len(stems)) for word in source.words])
        # A word and its stem are terms. Their numbers alternate, so that held-out words change none of them.
        self._terms = np.stack([2 * source.ids, 2 * stem_of[source.ids] + 1], axis=1).astype(np.int32)
        self._bags = self._rows(self._terms, 2 * source.starts[: len(self._folds) + 1])
        self._bags.sum_duplicates()
        self._bags.data[:] = 1
        self._expected, self._unexpected = expectation(self._bags, photos, self._folds)

    def evidence(self, choice: Choice) -> Evidence:
        sample = self._sample(choice)
        lines, labels = choice.uses.lines[sample], choice.labels[sample]
        by_text = self._text_logits(choice, sample, len(sample))
        shown = _standardised(self._unexpected[lines], len(lines))
        by_photo = held_out_logits(
            sparse.csr_array(shown), labels, by_text, self._folds[lines], len(lines), PHOTO_PENALTY
        )
        by_both = _best((text * by_text + photo * by_photo for text in (1, 1.5) for photo in SCALES), labels)
        open_bits, left = (float(_bits(logits, labels).mean()) for logits in (by_text, by_both))
        errors = np.eye(len(choice.translations))[labels] - softmax(by_text, axis=1)
        return Evidence(open_bits, open_bits - left, p_value(errors, shown, self._clusters[lines]), len(lines))

    def likelihoods_by_text(self, choice: Choice) -> np.ndarray:
        """For each use, the probability that the source alone gives to its translation."""
        sample = self._sample(choice)
        order = np.r_[sample, np.setdiff1d(np.arange(len(choice.form_of)), sample)]
        logits = self._text_logits(choice, order, len(sample))[np.argsort(order)]
        return 2 ** -_bits(logits, choice.labels)

    def _sample(self, choice: Choice) -> np.ndarray:
        """The uses to learn from."""
        return np.random.default_rng(0).permutation((choice.uses.lines < self._choosing).sum())[:MOST_USES]

    def _text_logits(self, choice: Choice, chosen: np.ndarray, learned: int) -> np.ndarray:
        """From the sentence's terms, those of the neighbours in their places, and what is expected of the photo."""
        uses, labels = choice.uses.take(chosen), choice.labels[chosen]
        places = [uses.source.starts - 1 - n for n in range(NEIGHBOURS)]
        places += [uses.source.ends + n for n in range(NEIGHBOURS)]
        terms = sparse.hstack([self._bags[uses.lines], *(self._terms_at(p, uses.lines) for p in places)], format="csr")
        columns, counts = np.unique(terms.indices[: terms.indptr[learned]], return_counts=True)
        expected = sparse.csr_array(EXPECTED_WEIGHT * _standardised(self._expected[uses.lines], learned))
        features = sparse.hstack([terms[:, columns[counts > 1]], expected], format="csr")

        smoothed = np.bincount(labels[:learned], minlength=len(choice.translations)) + 0.5
        prior = np.tile(np.log(smoothed / smoothed.sum()), (len(labels), 1))
        logits = held_out_logits(features, labels, prior, self._folds[uses.lines], learned, TEXT_PENALTY)
        return _best((prior + scale * logits for scale in SCALES), labels[:learned])

    def _terms_at(self, places: np.ndarray, lines: np.ndarray) -> sparse.csr_array:
        inside = (self._source.starts[lines] <= places) & (places < self._source.starts[lines + 1])
        return self._rows(self._terms[places[inside]], np.r_[0, np.cumsum(2 * inside)])

    def _rows(self, terms: np.ndarray, starts: np.ndarray) -> sparse.csr_array:
        shape = len(starts) - 1, 2 * len(self._source.words)
        return sparse.csr_array((np.ones(terms.size, np.float32), terms.flatten(), starts), shape)


def _standardised(vectors: np.ndarray, learned: int) -> np.ndarray:
    return (vectors - vectors[:learned].mean(axis=0)) / spread(vectors[:learned])


def _best(candidates: Iterable[np.ndarray], labels: np.ndarray) -> np.ndarray:
    """The logits whose first rows best predict these labels."""
    return min(candidates, key=lambda logits: _bits(logits[: len(labels)], labels).sum())


def _bits(logits: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return (np.logaddexp.reduce(logits, axis=1) - logits[np.arange(len(labels)), labels]) / np.log(2)


def p_value(errors: np.ndarray, shown: np.ndarray, clusters: np.ndarray) -> float:
    """Do the text's errors on each photo go with what it shows, in the way that they do on the other photos?

    The statistic sums that agreement over all pairs of different photos. By chance, each photo's part is as likely to
    have the opposite sign, and a gamma distribution is fitted to the first three moments that this gives.
    """
    contrasts = (errors - errors.mean(axis=0)) @ np.linalg.svd(np.ones((1, errors.shape[1])))[2][1:].T  # They sum to 0.
    products = (contrasts[:, :, None] * shown[:, None, :]).reshape(len(errors), -1)
    numbers = np.unique(clusters, return_inverse=True)[1]
    parts = sparse.csr_array((np.ones(len(numbers)), (numbers, np.arange(len(numbers))))) @ products
    lengths, scatter = (parts**2).sum(axis=1), parts.T @ parts
    variance = 2 * ((scatter**2).sum() - (lengths**2).sum())
    if variance <= 1e-12:
        return 1.0
    cubes = ((scatter @ scatter) * scatter).sum() - 3 * lengths @ ((parts @ scatter) * parts).sum(axis=1)
    skew = max(8 * (cubes + 2 * (lengths**3).sum()) / variance**1.5, 0.01)
    statistic = ((parts.sum(axis=0) ** 2).sum() - lengths.sum()) / np.sqrt(variance)
    shape = 4 / skew**2
    return float(gammaincc(shape, max(shape + statistic * np.sqrt(shape), 0)))
