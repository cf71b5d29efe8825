"""The quick check, on models that answer from a table."""

from itertools import product
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from mmtcheck.evaluation.evaluate import evaluate
from mmtcheck.outputs.run import Metadata, Run
from mmtcheck.runner.running import run_until_known
from mmtcheck.settings.studies import load_settings
from mmtcheck.stats.significance import wealth
from mmtcheck.testsets.conditions import RIGHT, WRONG, under_conditions
from mmtcheck.testsets.test_set import TestSet
from mmtcheck.verdict.sequential import EARLY_WEALTH
from support.scoring import captions, flipped

SETTINGS = load_settings()


def quick(translate, lines=220, male=0.5, loss=None, metadata=None, seed=1):
    """A model is given a reference, and whether the photo shows that one's gender."""
    references, names = sorted(captions(lines, male)), list(map(str, range(lines)))
    settings = load_settings({"wrong_images": {"seed": seed}}) if seed != 1 else SETTINGS
    test = under_conditions(TestSet(Path(), names, references, names), [RIGHT, WRONG], settings)

    def run_part(part, translates=True, ranks=True):
        assert part.draws["wrong1"] == [test.draws["wrong1"][int(line)] for line in part.sources]
        given = {
            name: [
                (text, text[0] == references[int(shown.photo)][0])
                for text, shown in zip(part.references, draw, strict=True)
            ]
            for name, draw in part.draws.items()
        }
        losses = {name: np.array([loss(*line) for line in draw]) for name, draw in given.items() if loss and ranks}
        translations = {name: [translate(*line) for line in draw] for name, draw in given.items() if translates}
        return Run(translations, losses, metadata=metadata or Metadata(), made_here=True)

    inference = SimpleNamespace(test=test, system=SimpleNamespace(settings=settings), translates=True)
    inference.has_likelihoods, inference.run_part, inference.run_at_once = bool(loss), run_part, run_part
    part, run, sequential = run_until_known(inference)
    found = evaluate(part, {"model": {1: run}}, settings, quick=sequential).systems["model"]
    return found, found.lines_run


def sees(reference, fits):
    return reference if fits else flipped(reference)


def says_he(reference, fits=None):
    return reference if reference.startswith("He") else flipped(reference)


@pytest.mark.parametrize("seed", [1, 2, 3])
@pytest.mark.parametrize("loss", [None, lambda reference, fits: (1, 2) if fits else (2, 1)])
def test_a_model_that_is_always_right_takes_seven_lines(loss, seed):
    found, lines = quick(sees, lines=60, loss=loss, seed=seed)
    assert (found.verdict, lines) == ("uses image", 7)
    assert "not for a paper" in found.cautions[-1]
    assert (found.at_most, "at most" in found.reason) == (100, False)


def test_a_model_that_never_changes_takes_183_lines():
    found, lines = quick(says_he, lines=400)
    assert found.verdict == "ignores image"
    assert lines == 183  # The first power of 0.98 that is under 0.025.
    assert found.at_most <= 2


def test_a_check_that_cannot_stop_early_ends_as_the_full_one(said):
    found, lines = quick(says_he, lines=120)
    assert "goes on as a full check" in said.text
    assert (found.verdict, lines, found.cautions) == ("ignores image", None, [])
    assert {score.condition for score in found.scores} == {"right", *(f"wrong{n}" for n in range(1, 6))}


def recolours(reference, fits):
    return says_he(reference) if fits else says_he(reference).replace("near the", "far from a")


@pytest.mark.parametrize("loss", [lambda line, fits: (1, 2), lambda line, fits: (1, 2) if line[0] == "H" else (2, 1)])
def test_likelihoods_that_never_move_do_not_hide_an_effect_on_the_translations(loss):
    assert quick(recolours, loss=loss)[0].verdict == "uses image"


@pytest.mark.parametrize(
    ("model", "verdict"),
    [
        ({"translate": sees, "male": 1}, "inconclusive"),
        ({"translate": says_he, "metadata": Metadata(photo_in_doubt=True)}, "inconclusive"),
        ({"translate": lambda line, fits: says_he(line, fits) if fits else "I cannot help."}, "inconclusive"),
        ({"translate": lambda line, fits: line if fits else f"He or she {line[3:]}"}, "uses image"),
        ({"translate": says_he, "loss": lambda line, fits: (1, 5 + fits)}, "uses image"),
    ],
)
def test_it_is_no_quicker_to_say_that_the_image_is_ignored_than_the_full_check(model, verdict):
    assert quick(**model)[0].verdict == verdict


def test_of_all_ways_that_twelve_coins_can_fall_at_most_one_in_fifty_ever_wins():
    wins = [wealth(np.array(coins)).max() >= EARLY_WEALTH for coins in product([1, -1], repeat=12)]
    assert 0.005 < np.mean(wins) <= 0.02
