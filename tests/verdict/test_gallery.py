"""A seeded slice of benchmarks/gallery.py: each model by each route, on the kinds of test set in turn."""

from itertools import cycle, product

import pytest

from gallery import ROUTES, Cell
from gallery_models import BEHAVIOURS
from gallery_sets import KINDS
from simulations import remembering

CELLS = [Cell(model, kind, route) for (model, route), kind in zip(product(BEHAVIOURS, ROUTES), cycle(KINDS))]


@pytest.mark.parametrize("model", BEHAVIOURS)
def test_no_verdict_is_wrong_but_by_chance(model, data_dir):
    with remembering():
        found = [cell.measured(data_dir, range(2)) for cell in CELLS if cell.model == model]
    assert sum(len(cell["wrong"]) for cell in found) <= (1 if BEHAVIOURS[model].is_noisy else 0)


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize(
    ("model", "verdict"), [("blind", "ignores image"), ("seeing", "uses image"), ("drafting", "uses image")]
)
def test_inconclusive_is_no_way_out(model, verdict, route, data_dir):
    with remembering():
        assert Cell(model, "partners", route).judged(data_dir, seed=1)[0].verdict == verdict


@pytest.mark.parametrize(("kind", "seed"), list(product(["gender", "colours", "partners", "Chinese"], [0, 1])))
def test_a_quick_check_settles_a_model_that_is_always_right_in_48_calls(kind, seed, data_dir):
    found, calls = Cell("seeing", kind, "quick").judged(data_dir, seed)
    assert found.verdict == "uses image"
    assert calls <= 48
