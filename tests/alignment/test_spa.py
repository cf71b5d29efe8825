"""The compiled search against the slides' formulas, read plainly."""

from math import log, sqrt
from statistics import geometric_mean

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.special import softmax

from mmtcheck.alignment.accuracy import accuracy
from mmtcheck.alignment.methods import heuristic_spans
from mmtcheck.alignment.spa import EPSILON, Weights, best_spans, pair_evidence, span_votes


@st.composite
def problems(draw):
    shape = draw(st.tuples(st.integers(1, 7), st.integers(1, 7)))
    chances = arrays(float, shape, elements=st.sampled_from([0, 0.01]) | st.floats(0, 1, allow_subnormal=False))
    a = draw(st.integers(0, shape[0] - 1))
    weights = Weights(
        *(draw(st.floats(0, 4, allow_subnormal=False)) for _ in range(4)), draw(st.sampled_from([0.0, 1.0]))
    )
    return draw(chances), draw(chances), a, draw(st.integers(a, shape[0] - 1)), weights


def brute_force(forward, backward, a, b, weights):
    sources, targets = forward.shape

    def z(i, j):
        if 0 <= i < sources and 0 <= j < targets:
            return sqrt(forward[i, j] * backward[i, j])
        return float(not 0 <= i < sources and not 0 <= j < targets)

    scores = {}
    for c in range(targets):
        for d in range(c, targets):
            there = [max(EPSILON, *forward[i, c : d + 1]) for i in range(a, b + 1)]
            back = [max(EPSILON, *backward[a : b + 1, j]) for j in range(c, d + 1)]
            expected = len(there) * targets / sources
            scores[c, d] = (
                log(geometric_mean(there) * geometric_mean(back) ** weights.backward)
                - weights.untranslated * sum(chance <= 0.01 for chance in there + back)
                + weights.anchor * (z(a - 1, c - 1) + z(b + 1, d + 1))
                - weights.length * (len(back) - expected) ** 2 / (2 * expected)
                - weights.distance * abs((a + len(there) / 2) / sources - (c + len(back) / 2) / targets)
            )
    return scores


@given(problems())
def test_the_best_ten_spans_are_those_of_the_formulas(problem):
    forward, backward, a, b, weights = problem
    expected = brute_force(*problem)
    [spans], [scores] = best_spans(pair_evidence(forward, backward), np.array([[a, b]]), weights, 10)
    best = sorted(expected.values(), reverse=True)[:10]
    assert scores[: len(best)] == pytest.approx(best, abs=1e-9)
    assert [expected[tuple(span)] for span in spans[: len(best)]] == pytest.approx(best, abs=1e-9)


@given(problems())
def test_a_word_s_votes_are_the_chances_of_the_spans_that_hold_it(problem):
    forward, backward, a, b, weights = problem
    bonus, scores = forward[:1] - backward[-1:], brute_force(*problem)
    chances = softmax([0.5 * score + bonus[0, c : d + 1].sum() for (c, d), score in scores.items()])
    expected = [sum(p for (c, d), p in zip(scores, chances, strict=True) if c <= j <= d) for j in range(bonus.size)]
    [votes] = span_votes(pair_evidence(forward, backward), np.array([[a, b]]), weights, 0.5, bonus)
    assert votes == pytest.approx(expected, abs=1e-4)


def test_slide_31():
    """Five words are answered and eight are right, with four in common."""
    positions = np.arange(10)
    assert accuracy(positions < 5, (positions >= 1) & (positions <= 8)) == pytest.approx([0.8, 0.5, 0.615], abs=5e-4)


def test_the_heuristic_grows_from_its_anchors_but_not_over_another_word_s_translation():
    corresponds = np.zeros((5, 5), bool)
    corresponds[[0, 1, 3, 4], [0, 2, 3, 4]] = True
    assert heuristic_spans(corresponds, np.array([[1, 3], [2, 2]])).tolist() == [[1, 3], [0, -1]]
