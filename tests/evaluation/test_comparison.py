"""The test of two systems' drops, on outputs whose differences are known."""

from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from mmtcheck.evaluation.evaluate import evaluate
from mmtcheck.evaluation.table import Results
from mmtcheck.outputs.run import Run
from mmtcheck.report.claims import claim, comparison
from mmtcheck.report.overview import Overview
from mmtcheck.settings.provenance import Provenance
from mmtcheck.settings.studies import load_settings
from mmtcheck.testsets.test_set import TestSet
from support.scoring import captions, flipped
from support.seeing import neutral

SETTINGS = load_settings()
REFERENCES = captions(200)
TEST = TestSet(Path(), list(map(neutral, REFERENCES)), REFERENCES, list(map(str, range(200)))).with_rivals(SETTINGS)


def wrong_on(lines):
    return [flipped(text) if line in lines else text for line, text in enumerate(REFERENCES)]


def run(right=(), wrong=()):
    return Run({"right": wrong_on(right), "wrong1": wrong_on(wrong)})


def results_of(**systems):
    runs = {name: dict(enumerate(found if isinstance(found, list) else [found])) for name, found in systems.items()}
    sets = {"captions": evaluate(TEST, runs, SETTINGS)}
    return Results("captions", {name: name for name in systems}, SETTINGS.evaluation, sets, Provenance())


def compared(**systems):
    """The test that leads for the first two, and its sentence."""
    results = results_of(**systems)
    name, pair = results.comparisons[0]
    return pair, comparison(results, name, pair)


def test_drops_of_0_and_53_differ_though_the_scores_are_equal():
    pair, said = compared(recites=run(), looks=run(wrong=range(106)))
    assert (pair.metric, pair.difference.value, pair.difference.p) == ("gender_accuracy", 0, 1)
    assert pair.drop_difference.value == pytest.approx(-53)
    assert pair.drop_difference.p < 1e-9
    assert "looks uses the image more than recites: its drop in gender accuracy" in said
    assert "53.0 points larger (53.0 against 0.0; 95% interval of the difference " in said
    assert -pair.drop_difference.high == pytest.approx(53 - 197 * (0.53 * 0.47 / 199) ** 0.5, abs=0.3)
    assert "With the right photos, its gender accuracy is the same" in said


def test_a_lower_score_is_stated_with_its_interval_the_same_way_round():
    _, said = compared(poor=run(right=range(60), wrong=range(160)), good=run(wrong=range(20)))
    assert "its gender accuracy is 30.0 points lower (95% interval of the difference 23." in said


def test_the_test_is_paired_and_agrees_with_student_s():
    """Each drop has a standard error of 3.5 points, but the two differ on only 22 lines."""
    pair, _ = compared(first=run(wrong=range(100)), second=run(wrong=range(17, 105)))
    by_line = np.r_[np.ones(17), -np.ones(5), np.zeros(178)]
    assert pair.drop_difference.value == pytest.approx(6)
    assert pair.drop_difference.low == pytest.approx(
        100 * stats.ttest_1samp(by_line, 0).confidence_interval().low, abs=0.3
    )
    assert pair.drop_difference.p == pytest.approx(stats.binomtest(5, 22).pvalue, rel=0.25)


def test_further_systems_do_not_weaken_it_and_the_sentence_says_so():
    two = {"first": run(wrong=range(100)), "second": run(wrong=range(17, 105))}
    alone, _ = compared(**two)
    among, said = compared(**two, **{f"other{n}": run(wrong=range(100 + n)) for n in range(4)})
    assert among.drop_difference == alone.drop_difference
    assert "not corrected for being one of 15, which would give p = " in said


def test_only_one_metric_leads_and_the_others_are_corrected():
    pairs = results_of(first=run(wrong=range(100)), second=run(wrong=range(17, 105))).sets["captions"].pairs
    by_metric = {pair.metric: pair for pair in pairs}
    assert [pair.metric for pair in pairs if pair.leads] == ["gender_accuracy"]
    lead, same = (by_metric[name].drop_difference for name in ("gender_accuracy", "output_ranking_accuracy"))
    assert same.value == pytest.approx(lead.value)
    assert same.p > 2 * lead.p


def test_a_metric_at_its_ceiling_for_both_gives_way_to_the_next():
    reworded = [text.replace(" near ", " by ") for text in REFERENCES]
    pair, _ = compared(blind=run(), sees_places=Run({"right": REFERENCES, "wrong1": reworded}))
    assert pair.metric == "bleu"
    assert pair.drop_difference.high < 0


def test_a_difference_outside_the_leading_metric_is_pointed_out_and_not_claimed():
    reworded = [text.replace(" near ", " by ") for text in wrong_on(range(100))]
    pair, said = compared(plain=run(wrong=range(100)), sees_places=Run({"right": REFERENCES, "wrong1": reworded}))
    assert (pair.metric, pair.drop_difference.value) == ("gender_accuracy", 0)
    assert "we could not show" in said
    assert "[Outside that test, their drops differ in BLEU and chrF" in said


def test_seeds_that_differ_widely_leave_a_difference_open():
    steady = [run(wrong=range(count)) for count in (78, 80, 82)]
    plain = [run(wrong=range(count)) for count in (39, 40, 41)]
    assert compared(steady=steady, plain=plain)[0].drop_difference.p < 0.001
    pair, said = compared(erratic=[run(wrong=range(count)) for count in (20, 80, 140)], plain=plain)
    assert pair.drop_difference.value == pytest.approx(20)
    assert pair.drop_difference.p > 0.2
    assert "we could not show that erratic uses the image more than plain" in said
    assert "with the spread between seeds" in said


def test_a_drop_s_interval_and_p_value_are_both_of_the_mean_over_seeds():
    results = results_of(erratic=[run(wrong=range(count)) for count in (4, 120, 120)])
    found = results.cell("captions", "erratic")
    drop = found.cells["gender_accuracy"].drop
    assert (found.verdict, found.seeds_using) == ("uses image", 2)
    assert drop.low < 0
    assert drop.p > 0.05
    said = claim(results, Overview(results).cells[0])
    assert "which allows for the spread between seeds" in said
    assert "of each seed with 1 draw of wrong photos (in the clearest" in said


def test_sharper_logits_make_no_difference():
    def ranking(sharpness):
        lead = {
            draw: sharpness * np.where(np.arange(200) < lost, -0.1, 0.1)
            for draw, lost in [("right", 30), ("wrong1", 90)]
        }
        return Run({}, losses={draw: np.c_[2 - found, 2 + found] for draw, found in lead.items()})

    results = results_of(plain=ranking(1), sharp=ranking(4))
    [pair] = results.sets["captions"].pairs
    assert (pair.drop_difference.value, pair.drop_difference.p) == (0, 1)
    assert "could not show" in comparison(results, "captions", pair)


def test_refusals_under_wrong_photos_are_no_larger_drop():
    refusing = Run({"right": REFERENCES, "wrong1": wrong_on(range(60))[:150] + ["I cannot help with that."] * 50})
    pair, said = compared(refusing=refusing, plain=run(wrong=range(60)))
    assert (pair.drop_difference.value, pair.drop_lines) == (0, 150)
    assert " against " not in said
    assert "on the 150 sentences with no fault in either, its drop in gender accuracy" in said
    assert "Read the cautions of refusing" in said


def test_a_system_that_does_not_translate_is_not_said_to_look_more():
    describing = Run({"right": REFERENCES, "wrong1": REFERENCES[1:] + REFERENCES[:1]}, made_here=True)
    _, said = compared(describing=describing, plain=run(wrong=range(20)))
    assert said == "On captions, describing and plain are not compared, since describing does not translate."


def test_a_blind_system_is_not_said_to_look_more_than_one_that_wrong_photos_help():
    _, said = compared(blind=run(range(80), range(80)), swapped=run(right=range(80)))
    assert "blind reacts to the image otherwise than swapped" in said


def test_a_system_without_wrong_photos_has_no_drop_to_compare():
    pairs = results_of(text=Run({"right": REFERENCES}), looks=run(wrong=range(50))).sets["captions"].pairs
    assert {(pair.leads, pair.drop_difference) for pair in pairs} == {(False, None)}
