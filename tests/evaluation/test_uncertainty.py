import numpy as np
import pytest

from mmtcheck.evaluation.metrics.registry import METRICS
from mmtcheck.evaluation.results import Estimate
from mmtcheck.evaluation.uncertainty import estimate
from mmtcheck.evaluation.verdict import verdict
from mmtcheck.settings.studies import load_settings
from simulations import Scenario, simulate


def test_a_model_that_ignores_the_image_is_seldom_said_to_use_it():
    found = simulate(Scenario(drop=0, photos=100, captions_each=3, seeds=2, seed_sd=1.5), 500)
    assert found["uses image"] <= 6
    assert min(found["drop covered"], found["score covered"]) >= 93


def test_a_ten_point_drop_is_found():
    assert simulate(Scenario(drop=10, photos=1000, captions_each=1, seeds=1), 100)["uses image"] >= 95


def test_where_only_seeds_vary_the_interval_is_students():
    found = estimate(np.array([1.0, 2, 3, 4, 5])[:, None].repeat(101, axis=1), photos=1000)
    assert (found.value, found.high - found.value) == pytest.approx((3, 2.7764 * 2.5**0.5 / 5**0.5), abs=1e-3)


@pytest.mark.parametrize(
    ("low", "high", "metric", "photos", "expected"),
    [
        (0.1, 5, "gender_accuracy", 500, "uses image"),
        (0.1, 1.9, "gender_accuracy", 100, "ignores image"),
        (0.1, 1.9, "gender_accuracy", 99, "uses image"),
        (0.1, 1.9, "bleu", 100, "uses image"),
        (-0.4, 0.4, "bleu", 100, "ignores image"),
        (-3, 1, "gender_accuracy", 500, "inconclusive"),
    ],
)
def test_the_verdict(low, high, metric, photos, expected):
    drop = Estimate(value=(low + high) / 2, sd=None, low=low, high=high, p=None)
    assert verdict(drop, METRICS[metric], photos, load_settings().evaluation) == expected
