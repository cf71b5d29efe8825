import tracemalloc
from itertools import product

import numpy as np
import pytest

from mmtcheck.stats.bootstrap import Clusters, estimate
from mmtcheck.stats.significance import influences, permutation_p
from simulated_models import Scenario
from simulations import STEADY, Pair, simulate, simulate_pairs


def test_a_model_that_any_photo_disturbs_is_seldom_said_to_use_it():
    assert simulate(Scenario("blind", photos=100), 60)["uses image"] <= 6


def test_photos_that_push_runs_of_captions_are_seldom_said_to_be_used_though_nobody_names_them():
    pushed = Scenario("pushed", photos=30, captions=5, ragged=True, photos_known=False, pushes=0.8, language="de")
    assert simulate(pushed, 60)["uses image"] <= 7


def test_a_drop_at_the_margin_is_seldom_said_to_be_none():
    assert simulate(Scenario("margin", photos=150, drop=2, **STEADY), 100)["ignores image"] <= 6


def test_seeds_that_differ_widely_still_give_a_verdict():
    assert simulate(Scenario("seeds", photos=200, seeds=5, drop=15, seed_sd=9), 10)["uses image"] == 100


def test_equal_drops_are_seldom_said_to_differ_though_the_scores_do():
    found = simulate_pairs(Pair("equal", (20, 20), photos=100), 100)
    assert found["difference in score"] < -10
    assert found["found, %"] <= 6


def test_drops_that_differ_by_10_points_are_told_apart_on_300_lines():
    assert simulate_pairs(Pair("unequal", (30, 20)), 40)["found, %"] >= 80


def test_where_only_seeds_vary_the_interval_is_students():
    found = estimate(np.array([1.0, 2, 3, 4, 5])[:, None].repeat(101, axis=1), clusters=1000)
    assert (found.value, found.high - found.value) == pytest.approx((3, 2.7764 * 2.5**0.5 / 5**0.5), abs=1e-3)


@pytest.mark.parametrize("draws", [1, 3])
def test_the_permutation_p_is_that_of_trying_every_choice(draws):
    outcomes = np.random.default_rng(draws).random((6, 1 + draws)) + np.eye(1 + draws)[0] * 0.2
    gains = influences(np.stack([outcomes, np.ones_like(outcomes)], axis=-1), lambda sums: sums[..., 0] / sums[..., 1])
    picks = np.array([gains[range(6), choice] for choice in product(range(1 + draws), repeat=6)])
    both = [picks.sum(1), picks.sum(1) / np.linalg.norm(picks, axis=1)]
    assert gains[:, 0].sum() == pytest.approx(outcomes[:, 0].mean() - outcomes.mean())
    assert permutation_p(gains, 100_000) == pytest.approx(max((v >= v[0] - 1e-12).mean() for v in both), rel=0.2)


def test_memory_stays_bounded_however_many_resamples():
    tracemalloc.start()
    clusters = Clusters(list(map(str, range(5000))), 10_000)
    scores = clusters.bootstrap(clusters.sums([np.ones((5000, 2))]), lambda sums: sums[..., 0])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (scores.shape, set(scores[0])) == ((1, 10_001), {5000})
    assert peak < 200e6  # All the weights at once would be 400 MB.
