"""The stored examples of results, of a run's token losses, and of a test set. They are never made anew."""

import math

import pytest

from mmtcheck.evaluation.results import CorpusResult
from mmtcheck.outputs.run import StoredTokens
from mmtcheck.testsets.clear_sources import contradicted_lines
from mmtcheck.testsets.saved import load_test
from support.files import ROOT


def test_evaluation_3_opens_and_the_older_ones_lack_only_its_fields():
    found = CorpusResult.load(ROOT / "tests/stored/3/evaluation.json").sets["test"]
    assert (found.sampled_from, found.systems["seer"].photo_bits) == (60, pytest.approx(1.5 / math.log(2)))
    older = CorpusResult.load(ROOT / "tests/stored/2/evaluation.json").sets["test"].systems["seer"]
    assert (older.verdict, older.at_most, older.photo_words) == ("inconclusive", None, [])


def test_token_losses_open():
    assert StoredTokens.load(ROOT / "tests/stored/1/token_losses.json").by_draw["wrong1"][1][0] == (3, 2)


def test_evaluation_5_opens_with_its_lines_groups_and_pairs():
    result = CorpusResult.load(ROOT / "tests/stored/6/evaluation.json").sets["test"]
    found = result.systems["seer"]
    assert [(line.outcome, line.own.is_right, line.wrong.is_right) for line in found.lines] == [
        ("helped", True, False)
    ] * 2
    assert [group.value for group in found.groups["domain"]] == ["news", "sport"]
    assert (found.overrides.estimate.value, found.overrides.lines[0].outcome) == (100, "overruled")
    assert [pair.drop_difference.value for pair in result.pairs if pair.leads] == [0]


def test_a_saved_test_set_opens_with_its_clear_sources_and_groups():
    test = load_test(ROOT / "tests/stored/6/test")
    assert (test.groups, contradicted_lines(test)) == ({"domain": ["news", "sport"]}, [0, 1])
    assert [shown.source for shown in test.draws["contrary"]] == test.clear_sources
