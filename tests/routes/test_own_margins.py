"""A system's result is the same alone as beside others."""

import pytest

from mmtcheck.evaluation.evaluate import evaluate
from mmtcheck.outputs.run import Run
from mmtcheck.settings.studies import load_settings
from mmtcheck.testsets.test_set import TestSet
from support.scoring import captions


def test_the_margin_of_a_user_s_metric_is_a_share_of_each_system_s_own_spread():
    references = captions(40)
    test = TestSet("test", [], references, list(map(str, range(40))))

    def run(spread):
        scores = {"right": [spread, -spread] * 20, "wrong1": [spread - 1, -spread - 1] * 20}
        return {1: Run(dict.fromkeys(scores, references), scores={"mine": scores})}

    alone = evaluate(test, {"steady": run(2)}, load_settings())
    both = evaluate(test, {"steady": run(2), "erratic": run(200)}, load_settings())
    assert [both.margin(system, "mine") for system in both.systems] == pytest.approx([0.1, 10])
    assert both.systems["steady"] == alone.systems["steady"]
    assert [system.slight for system in both.systems.values()] == [False, True]
