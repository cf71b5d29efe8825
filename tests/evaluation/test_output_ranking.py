"""Sharp metrics that need no likelihoods: the nearer of reference and rival, and a named word."""

import random
from pathlib import Path

import pytest

from mmtcheck.corpora.layouts.reading import read_test
from mmtcheck.evaluation.comparison import of_one_system
from mmtcheck.evaluation.runs import Run
from mmtcheck.evaluation.test_sets import TestSet
from mmtcheck.report.single import as_record
from mmtcheck.settings.studies import load_settings
from simulated_translators import translations

SETTINGS = load_settings({"wrong_images": {"draws": 1}, "evaluation": {"resamples": 100, "permutations": 1000}})


def scored(test, language, **by_draw):
    return as_record(of_one_system(test, Run(by_draw), language, SETTINGS))


def test_a_tie_is_wrong_and_a_line_without_a_rival_does_not_count():
    test = TestSet(Path(), [], ["Eine Robbe."] * 5, {}, [["Ein Siegel!"] * 5], ["Ein Siegel."] * 4 + [""])
    found = scored(test, "de", right=["da ist eine ROBBE", "Ein Siegel!", "", "xyz", "Eine Robbe."])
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
    test = TestSet(Path(), [], [reference] * 5, {}, words=[word] * 4 + [""])
    assert scored(test, "de", right=[right, right, right, wrong, right])["hidden_accuracy"] == 75


@pytest.mark.parametrize("path", ["commute/en-de", "dejavu/dataset"])
def test_a_model_that_sees_and_paraphrases_is_found_and_a_blind_one_is_not(path, data_dir):
    found = read_test(data_dir / path, SETTINGS, needs_photos=False)
    test = found.test.take(range(100)).with_draws(found.language, SETTINGS)
    blind, seeing = (scored(test, found.language, **translations(test, sees, random.Random(1))) for sees in (0.0, 0.8))
    assert blind["output_ranking_accuracy"] <= 50
    assert blind["verdict"] != "uses image"
    assert (seeing["verdict"], seeing["verdict_metric"]) == ("uses image", "output_ranking_accuracy")
