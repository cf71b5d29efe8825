"""Sharp metrics that need no likelihoods: the nearer of reference and rival, and a named word."""

import random
from pathlib import Path

import pytest

from mmtcheck.evaluation.table import SYSTEM
from mmtcheck.outputs.run import Run
from mmtcheck.report.single import as_record
from mmtcheck.runner.scoring import score_runs
from mmtcheck.settings.studies import load_settings
from mmtcheck.testsets.conditions import RIGHT, WRONG, under_conditions
from mmtcheck.testsets.reading import read_test
from mmtcheck.testsets.test_set import TestSet
from simulated_translators import translations

SETTINGS = load_settings({"wrong_images": {"draws": 1}, "evaluation": {"resamples": 100, "permutations": 1000}})


def scored(test, **by_draw):
    return as_record(score_runs({"test": (test, {SYSTEM: Run(by_draw)})}, SETTINGS, ""))


def test_a_tie_is_wrong_and_a_line_without_a_rival_does_not_count():
    test = TestSet(
        Path(), [], ["Eine Robbe."] * 5, [], [["Ein Siegel!"] * 5], ["Ein Siegel."] * 4 + [""], language="de"
    )
    found = scored(test, right=["da ist eine ROBBE", "Ein Siegel!", "", "xyz", "Eine Robbe."])
    assert found["output_ranking_accuracy"] == 25


@pytest.mark.parametrize(
    ("reference", "word", "right", "wrong"),
    [
        ("Ein Fuß im Sand.", "Fuß", "EIN FUSS.", "Ein Fußball."),
        ("Auf der Parkbank.", "Bank", "Auf der Sitzbank.", "Am Ufer."),
        ("これはアザラシです。", "アザラシ", "アザラシの写真", "これは印章です。"),
        ("은행에 간다.", "은행", "은행으로 간다.", "강둑에 간다."),
        ("Une pomme de terre.", "pomme de terre", "La pomme de terre.", "La terre de pomme."),
        ("Bir ırmak.", "ırmak", "Irmak akar.", "Bir banka."),
    ],
)
def test_a_named_word_is_found_in_any_language(reference, word, right, wrong):
    test = TestSet(Path(), [], [reference] * 5, words=[word] * 4 + [""], language="de")
    assert scored(test, right=[right, right, right, wrong, right])["hidden_accuracy"] == 75


@pytest.mark.parametrize("path", ["commute/en-de", "dejavu/dataset"])
def test_a_model_that_sees_and_paraphrases_is_found_and_a_blind_one_is_not(path, data_dir):
    found = read_test(data_dir / path, SETTINGS, needs_photos=False)
    test = under_conditions(found.take(range(100)), [RIGHT, WRONG], SETTINGS)
    blind, seeing = (scored(test, **translations(test, sees, random.Random(1))) for sees in (0.0, 0.8))
    assert blind["output_ranking_accuracy"] <= 50
    assert blind["verdict"] != "uses image"
    assert (seeing["verdict"], seeing["verdict_metric"]) == ("uses image", "output_ranking_accuracy")
