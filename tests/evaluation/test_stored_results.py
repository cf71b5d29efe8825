"""The stored examples of a result's third format, and of a run's token losses. They are never made anew."""

import math

import pytest

from mmtcheck.evaluation.results import CorpusResult
from mmtcheck.outputs.run import StoredTokens
from support.files import ROOT


def test_evaluation_3_opens_and_the_older_ones_lack_only_its_fields():
    found = CorpusResult.load(ROOT / "tests/stored/3/evaluation.json").sets["test"]
    assert (found.sampled_from, found.systems["seer"].photo_bits) == (60, pytest.approx(1.5 / math.log(2)))
    older = CorpusResult.load(ROOT / "tests/stored/2/evaluation.json").sets["test"].systems["seer"]
    assert (older.verdict, older.at_most, older.photo_words) == ("inconclusive", None, [])


def test_token_losses_open():
    assert StoredTokens.load(ROOT / "tests/stored/1/token_losses.json").by_draw["wrong1"][1][0] == (3, 2)
