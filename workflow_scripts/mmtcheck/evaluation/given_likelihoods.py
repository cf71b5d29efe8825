"""Likelihoods that were computed elsewhere, as a run."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from mmtcheck.evaluation.conditions import by_draw
from mmtcheck.evaluation.own_scores import read_numbers
from mmtcheck.evaluation.runs import Notes, Run
from mmtcheck.evaluation.test_sets import TestSet


def read_likelihoods(test: TestSet, files: Sequence[Sequence[Path]], lower_is_likelier: bool) -> Run:
    """`files` has the references' and the rivals' file for the right photos, and then for each draw of wrong ones."""
    right, *wrong = (np.array([read_numbers(path, len(test.references)) for path in pair]).T for pair in files)
    cautions = []
    if (right < 0).all() if lower_is_likelier else (right > 0).all() and right.max() > 1:
        kind, advice = ("log-likelihoods", "leave out") if lower_is_likelier else ("perplexities or losses", "add")
        cautions.append(f"The numbers of {files[0][0]} look like {kind}. If they are, {advice} --perplexity.")
    if test.partners and test.rivals and not wrong:
        wrong = [_with_partners_photos(test, right)]
    has_rival = np.c_[list(map(bool, test.rivals))] if any(test.rivals) else True
    losses = {
        draw: np.where(has_rival, own if lower_is_likelier else -own, np.nan)
        for draw, own in by_draw(right, wrong).items()
    }
    return Run({}, losses=losses, notes=Notes(cautions=cautions))


def _with_partners_photos(test: TestSet, right: np.ndarray) -> np.ndarray:
    """Where a pair swaps its translations, each line has been scored with the other's photo too, as that line.

    Any other line keeps its own numbers, and so shows no effect.
    """
    swapped = right.copy()
    for line, other in test.partners.items():
        if (test.references[line], test.rivals[line]) == (test.rivals[other], test.references[other]):
            swapped[line] = right[other, ::-1]
    return swapped
