"""Any two conditions can be compared. An accuracy on 20 lines, each with a photo of its own."""

import numpy as np
import pytest

from mmtcheck.metrics.contrast import Contrast, MetricScores
from mmtcheck.metrics.metric import Metric
from mmtcheck.settings.studies import load_settings
from mmtcheck.stats.bootstrap import Clusters
from mmtcheck.testsets.probes import condition_of

LINES = 20
# In each draw, the first so many lines are right: 90%, 70% and 50%, 40%, and 40% again.
RIGHT_LINES = {"right": 18, "wrong1": 14, "wrong2": 10, "blank": 8, "none": 8}


def contrast(first, second):
    counts = {draw: np.c_[np.arange(LINES) < right, np.ones(LINES)] for draw, right in RIGHT_LINES.items()}
    clusters = Clusters(list(map(str, range(LINES))), resamples=5000)
    scores = MetricScores(Metric("accuracy", "accuracy"), [counts], clusters, load_settings().evaluation)
    return Contrast(scores, condition_of(first), condition_of(second)).estimate


@pytest.mark.parametrize(
    ("first", "second", "difference"),
    [
        ("right", "wrong", 90 - 60),
        ("wrong", "right", 60 - 90),
        ("wrong", "blank", 60 - 40),
        ("blank", "wrong", 40 - 60),
        ("blank", "right", 40 - 90),
        ("blank", "none", 0),
    ],
)
def test_the_value_is_the_difference_of_the_means_over_draws(first, second, difference):
    assert contrast(first, second).value == pytest.approx(difference)


@pytest.mark.parametrize(
    ("first", "second", "squares", "step"),
    [
        ("wrong", "blank", 2 * 80**2 + 4 * 30**2 + 14 * 20**2, 3.75),  # Lines gain 100, 50 or 0, and 20 on average.
        ("blank", "right", 20 * 50**2, 5),  # Half the lines lose 100, and the others nothing.
    ],
)
def test_the_interval_is_student_s_over_the_lines_or_wider_towards_a_half(first, second, squares, step):
    found, half_width = contrast(first, second), 2.093 * (squares / (LINES - 1) / LINES) ** 0.5
    # As in Wilson's interval, the half-width h solves h² = half_width² + growth · h.
    growth = 1.645**2 * step * (1 - abs(found.value) / 50)
    assert found.high - found.value == pytest.approx(max(np.roots([1, -growth, -(half_width**2)])), rel=0.03)
    assert found.value - found.low == pytest.approx(half_width, rel=0.03)


@pytest.mark.parametrize(
    ("first", "second", "p"),
    [("wrong", "blank", 2**-5), ("blank", "right", 2**-9), ("blank", "none", 1)],
)
def test_the_p_value_is_two_sided_as_the_interval_is(first, second, p):
    """The blank picture is worse than wrong photos on six lines, and than right ones on ten. No line goes against."""
    assert contrast(first, second).p == pytest.approx(p, rel=0.35)
