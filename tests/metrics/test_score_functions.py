"""A user's function as a metric."""

import sys
from pathlib import Path

import pytest

from mmtcheck.errors import InputError
from mmtcheck.metrics.user import score_functions, with_scores
from mmtcheck.outputs.run import Run
from mmtcheck.testsets.test_set import TestSet
from support.files import write

TEST = TestSet(Path(), ["a", "b"], ["one", "two"], {})
RUN = Run({"right": ["one", "two"], "wrong1": ["one", ""]})
MODULE = """
def fails(source, translation, reference):
    return len(reference) / len(translation)
def several(source, translation, reference):
    return [0.5, 0.7]
def no_number(source, translation, reference):
    return float("nan")
def pair(translation, reference):
    return 1
bleu = several
"""


def test_each_distinct_triple_is_scored_once():
    seen = []

    def exact(source, translation, reference):
        seen.append((source, translation, reference))
        return translation == reference

    functions = score_functions([exact])
    for _ in range(2):
        assert with_scores(RUN, TEST, functions).scores == {"exact": {"right": [1, 1], "wrong1": [1, 0]}}
    assert seen == [("a", "one", "one"), ("b", "two", "two"), ("b", "", "two")]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("scores.py", "is written module:function"),
        ("absent:comet", "Put absent.py in the current folder"),
        ("scores:comet", "scores.py has no function comet"),
        ("scores:bleu", "Give the function another"),
        ("scores:pair", "must take three arguments"),
        ("scores:fails", "scores.py, line 3: ZeroDivisionError"),
        ("scores:several", r"gave \[0.5, 0.7\] for the translation 'one'"),
        ("scores:no_number", "one finite number"),
    ],
)
def test_a_mistake_is_named(name, message, monkeypatch):
    monkeypatch.delitem(sys.modules, "scores", raising=False)
    write("scores.py", MODULE)
    with pytest.raises(InputError, match=message):
        with_scores(RUN, TEST, score_functions([name]))
