"""The counts behind BLEU and chrF, as sacrebleu takes them, for many sentences at once.

`references` are by file and line. `translations` are by line, which may have several. Each translation gets a row.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import chain, count
from typing import TypeVar

import numpy as np
import scipy

BLEU_ORDERS, CHRF_ORDERS = 4, 6
LARGEST_CODE = 2**62
Text = TypeVar("Text")
Tokens = Sequence[str]


def bleu(sums: np.ndarray) -> np.ndarray:
    """sacrebleu's corpus BLEU, with its `exp` smoothing, for any number of sums at once."""
    length, reference_length, right, total = sums[..., 0], sums[..., 1], sums[..., 2:6], sums[..., 6:10]
    smoothed = np.where(right > 0, right, 0.5 ** np.cumsum(right == 0, axis=-1))
    with np.errstate(divide="ignore", invalid="ignore"):
        brevity = np.minimum(1 - reference_length / length, 0)
        score = 100 * np.exp(brevity + np.log(smoothed / total).mean(axis=-1))
    return np.where((total > 0).all(axis=-1) & (right > 0).any(axis=-1), score, 0.0)


def chrf(sums: np.ndarray) -> np.ndarray:
    """sacrebleu's chrF2, over the orders of n-grams that both sides have. It rounds as sacrebleu does."""
    given, wanted, right = sums[..., 0::3], sums[..., 1::3], sums[..., 2::3]
    exists = (given > 0) & (wanted > 0)
    with np.errstate(divide="ignore", invalid="ignore"):
        precision, recall = (np.where(exists, right / total, 0).sum(-1) / exists.sum(-1) for total in (given, wanted))
        return np.nan_to_num(100 * (5 * precision * recall / (4 * precision + recall)))


def bleu_counts(references: Sequence[Sequence[Tokens]], translations: Sequence[Sequence[Tokens]]) -> np.ndarray:
    """The length, that of the closest reference, the n-grams that some reference has, and all n-grams."""
    texts, given, wanted = _in_one_list(references, translations)
    numbers = defaultdict[str, int](count().__next__)
    symbols = np.fromiter(map(numbers.__getitem__, chain.from_iterable(texts)), np.int64)
    lengths = np.fromiter(map(len, texts), np.int64)
    right = [
        table[given].minimum(reduce(scipy.sparse.csr_array.maximum, (table[rows] for rows in wanted))).sum(axis=1)
        for table in _tables(symbols, lengths, BLEU_ORDERS)
    ]
    shortest_first = np.sort(lengths[wanted], axis=0)
    closest = np.abs(shortest_first - lengths[given]).argmin(axis=0)
    reference_lengths = shortest_first[closest, np.arange(len(given))]
    return np.column_stack([lengths[given], reference_lengths, *right, _totals(lengths[given], BLEU_ORDERS)])


def chrf_counts(references: Sequence[Sequence[str]], translations: Sequence[Sequence[str]]) -> np.ndarray:
    """For each order: the translation's n-grams, those of the reference that suits it best, and the shared ones."""
    spaced, given, wanted = _in_one_list(references, translations)
    texts = ["".join(text.split()) for text in spaced]
    symbols = np.frombuffer("".join(texts).encode("utf-32-le", "surrogatepass"), "<u4").astype(np.int64)
    lengths = np.fromiter(map(len, texts), np.int64)
    counts = np.empty((len(wanted), len(given), CHRF_ORDERS, 3))
    counts[..., 1] = _totals(lengths[wanted], CHRF_ORDERS)
    counts[..., 0] = _totals(lengths[given], CHRF_ORDERS) * (counts[..., 1] > 0)
    for order, table in enumerate(_tables(symbols, lengths, CHRF_ORDERS)):
        counts[:, :, order, 2] = [table[given].minimum(table[rows]).sum(axis=1) for rows in wanted]
    by_reference = counts.reshape(len(wanted), len(given), -1)
    return by_reference[chrf(by_reference).argmax(axis=0), np.arange(len(given))]


def _in_one_list(
    references: Sequence[Sequence[Text]], translations: Sequence[Sequence[Text]]
) -> tuple[list[Text], np.ndarray, np.ndarray]:
    """All texts, the translations' places among them, and those of their references: [file, translation]."""
    lines = np.repeat(np.arange(len(translations)), list(map(len, translations)))
    starts = len(lines) + len(translations) * np.arange(len(references))
    return [*chain(*translations, *references)], np.arange(len(lines)), starts[:, None] + lines


def _totals(lengths: np.ndarray, orders: int) -> np.ndarray:
    """How many n-grams of each order fit into each length."""
    return np.maximum(lengths[..., None] - np.arange(orders), 0)


def _tables(symbols: np.ndarray, lengths: np.ndarray, orders: int) -> Iterator["scipy.sparse.csr_array"]:
    """For each order, how often each text has each n-gram. An n-gram's column has its symbols as digits."""
    texts = np.repeat(np.arange(len(lengths)), lengths)
    room = lengths.cumsum()[texts] - np.arange(len(symbols))
    digits = (np.bincount(symbols) > 0).cumsum()[symbols]
    base, codes = int(digits.max(initial=0)) + 1, np.zeros_like(digits)
    for offset, totals in enumerate(_totals(lengths, orders).T):
        if codes.max(initial=0) >= LARGEST_CODE // base // len(lengths):
            _, codes = np.unique(codes, return_inverse=True)
        codes = codes * base + np.roll(digits, -offset)
        width, fits = int(codes.max(initial=0)) + 1, room > offset
        # One sort puts every text's columns in order, several times faster than SciPy would.
        rows = texts[fits] * width
        columns, starts = np.sort(rows + codes[fits]) - rows, np.concatenate([[0], totals.cumsum()])
        table = scipy.sparse.csr_array((np.ones(len(columns), np.int32), columns, starts), (len(lengths), width))
        table.sum_duplicates()
        yield table
