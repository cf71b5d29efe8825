"""How much of the gender is left in a masked source: a logistic regression on its words and word pairs.

python benchmarks/gender_left.py results/flickr8k_turkish/gender_hidden/data
"""

import sys
from collections.abc import Callable, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
import regex
from scipy.optimize import minimize
from scipy.sparse import csr_array
from scipy.special import expit
from tabulate import tabulate

from mmtcheck.alignment.hiding import MASK, mask
from mmtcheck.corpora.rows import TEST, TRAIN, VALID, Row, read_rows
from mmtcheck.text.gender import Gender, gender_of, words_of
from mmtcheck.text.word_lists import load_nouns, load_pronouns

PENALTIES = [1, 3, 10, 30]
PRONOUNS = load_pronouns()
LEXICON = load_nouns() | PRONOUNS


def tokens(text: str) -> list[str]:
    return regex.findall(rf"{MASK}|\w+", text.lower())


def words_and_pairs(text: str) -> set[str]:
    own = ["^", *tokens(text), "$"]
    return {*own, *map(" ".join, pairwise(own))}


def masks_alone(text: str) -> set[str]:
    """How many there are, and where."""
    places = [place for place, token in enumerate(tokens(text)) if token == MASK]
    return {"^", f"{len(places)} masks", *(f"at {place}" for place in places)}


def masked_english(row: Row) -> str:
    """With the pronouns gone, as they are in Turkish."""
    words = [word for word in words_of(row.caption) if word not in PRONOUNS]
    return mask(" ".join(words), {(word,) for word in words if word in LEXICON})[0]


def balanced_accuracy(is_male: np.ndarray, guessed: np.ndarray) -> float:
    return 50 * float(guessed[is_male].mean() + (~guessed[~is_male]).mean())


def fit(matrix: csr_array, is_male: np.ndarray, penalty: float) -> np.ndarray:
    """Both genders weigh the same."""
    weights = np.where(is_male, 0.5 / is_male.mean(), 0.5 / (~is_male).mean())

    def loss(coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        scores = matrix @ coefficients
        value = weights @ np.logaddexp(0, np.where(is_male, -scores, scores))
        gradient = matrix.T @ (weights * (expit(scores) - is_male))
        return value + penalty * coefficients @ coefficients / 2, gradient + penalty * coefficients

    return minimize(loss, np.zeros(matrix.shape[1]), jac=True, method="L-BFGS-B", options={"maxiter": 100}).x


def accuracies(rows: Sequence[Row], features: Callable[[Row], set[str]]) -> list[float]:
    """On the validation split, which chooses the penalty, and on the test split."""
    columns: dict[str, int] = {}
    cells = [(line, columns.setdefault(own, len(columns))) for line, row in enumerate(rows) for own in features(row)]
    matrix = csr_array((np.ones(len(cells)), tuple(np.array(cells).T)))
    is_male = np.array([gender_of(words_of(row.caption), LEXICON) is Gender.MALE for row in rows])
    splits = np.array([row.split for row in rows])
    found = []
    for penalty in PENALTIES:
        guessed = matrix @ fit(matrix[splits == TRAIN], is_male[splits == TRAIN], penalty) > 0
        found.append([balanced_accuracy(is_male[splits == own], guessed[splits == own]) for own in (VALID, TEST)])
    return max(found, key=lambda both: both[0])


if __name__ == "__main__":
    plain, hidden = (read_rows(Path(sys.argv[1], f"main.{name}.tsv")) for name in ("captions", "hidden"))
    table = [
        ["the source as it is", *accuracies(plain, lambda row: words_and_pairs(row.source))],
        ["the masked source", *accuracies(hidden, lambda row: words_and_pairs(row.source))],
        ["only the number and places of its masks", *accuracies(hidden, lambda row: masks_alone(row.source))],
        [
            "the English without its gendered words",
            *accuracies(plain, lambda row: words_and_pairs(masked_english(row))),
        ],
    ]
    print(tabulate(table, ["balanced accuracy from", "validation", "test"], floatfmt=".1f"))
