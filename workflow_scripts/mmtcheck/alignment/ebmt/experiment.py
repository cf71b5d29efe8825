"""Kim's experiment: the same translator with each aligner, on ten test sets.

The ablations switch off the features that the decoder adds to the pieces, so that the aligner alone chooses.
"""

from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations, pairwise

import numpy as np
from scipy.stats import t as student
from scipy.stats import ttest_rel

from mmtcheck.alignment.ebmt.pieces import Lattice, Piece
from mmtcheck.alignment.ebmt.translator import CHOICES, WORD_FOR_WORD, Task
from mmtcheck.errors import InputError
from mmtcheck.stats.significance import holm
from mmtcheck.storage.files import Cell

ALIGNERS = (WORD_FOR_WORD, "heuristic", "spa", "spa-links", "word", "comb")
ABLATED_ALIGNERS = ("heuristic", "spa")
SETS = 10


def equal_parts(test: Task) -> list[slice]:
    if len(test.sentences) < SETS:
        raise InputError(f"The test set has {len(test.sentences)} sentences, too few for {SETS} sets.")
    return [slice(*edges) for edges in pairwise(len(test.sentences) * n // SETS for n in range(SETS + 1))]


def _p_value(one: np.ndarray, other: np.ndarray) -> float:
    return 1.0 if np.allclose(one, other) else float(ttest_rel(one, other).pvalue)


def _scores(test: Task, outputs: Mapping[str, Sequence[str]]) -> dict[str, np.ndarray]:
    metrics = [(part, test.metric(part)) for part in equal_parts(test)]
    return {
        name: np.array([metric.corpus_score(lines[part], None).score for part, metric in metrics])
        for name, lines in outputs.items()
    }


def gain_of_spa(test: Task, outputs: Mapping[str, Sequence[str]]) -> dict[str, Cell]:
    """In percent of the heuristic's BLEU, with the 95% interval of the paired t-test."""
    older, newer = _scores(test, {name: outputs[name] for name in ABLATED_ALIGNERS}).values()
    gains = 100 * (newer - older) / (older.mean() or np.nan)
    half_width = student.ppf(0.975, SETS - 1) * gains.std(ddof=1) / SETS**0.5
    found = [older.mean(), newer.mean(), gains.mean(), gains.mean() - half_width, gains.mean() + half_width]
    names = ["heuristic_bleu", "spa_bleu", "percent_gain", "percent_gain_low", "percent_gain_high"]
    return {name: None if np.isnan(value) else round(float(value), 2) for name, value in zip(names, found, strict=True)}


def compare(test: Task, outputs: Mapping[str, Sequence[str]]) -> dict[str, dict[str, Cell]]:
    """For each aligner: BLEU as the mean over the sets, and a paired t-test against each other aligner."""
    scores = _scores(test, outputs)
    pairs = list(combinations(scores, 2))
    corrected = holm([_p_value(scores[one], scores[other]) for one, other in pairs])
    p_values = {frozenset(pair): float(f"{p:.2g}") for pair, p in zip(pairs, corrected, strict=True)}
    older = scores["heuristic"].mean()
    return {
        name: {
            "bleu": round(float(found.mean()), 2),
            "bleu_sd": round(float(found.std(ddof=1)), 2),
            "percent_over_heuristic": round(float(100 * (found.mean() / older - 1)), 1) if older else None,
            **{f"p_against_{other.replace('-', '_')}": p_values.get(frozenset([name, other])) for other in scores},
            **{f"bleu_set{number}": round(float(score), 2) for number, score in enumerate(found, 1)},
        }
        for name, found in scores.items()
    }


def _without_dictionary(pieces: list[Piece]) -> list[Piece]:
    """Removes the dictionary's probabilities from the features of each fragment."""
    return [
        piece._replace(features=piece.features._replace(forward=0, backward=0)) if piece.examples else piece
        for piece in pieces
    ]


def _one_example(pieces: list[Piece]) -> list[Piece]:
    """Also removes the examples' agreement: a fragment keeps only the translation from its first example."""
    first: dict[int, Piece] = {}
    fragments = [piece for piece in _without_dictionary(pieces) if piece.examples]
    for piece in sorted(fragments, key=lambda piece: piece.examples[0]):
        first.setdefault(len(piece.source), piece._replace(features=piece.features._replace(agreement=0)))
    return [piece for piece in pieces if not piece.examples] + list(first.values())


ABLATIONS = {"without dictionary": _without_dictionary, "one example": _one_example}
# Without the dictionary's negative log probabilities, fragments may need a penalty, so tuning tries lower weights.
WIDER_CHOICES = CHOICES | {"from_examples": (-4, -3, -2, -1, 0, 1, 2), "words": (1, 1.5, *CHOICES["words"])}


def ablated(lattices: Iterable[Lattice], ablation: str) -> list[Lattice]:
    return [list(map(ABLATIONS[ablation], lattice)) for lattice in lattices]
