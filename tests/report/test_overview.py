"""What is said of the verdicts: in the terminal's closing lines, and in the sentence for a paper."""

import unicodedata
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mmtcheck.report.claims import claim
from mmtcheck.report.overview import Axis, Overview
from mmtcheck.report.terminal import closing
from mmtcheck.report.wording import mean_count
from support.findings import as_synthetic, crowded, every_state


def changed(results, system, **changes):
    [(name, result)] = results.sets.items()
    systems = result.systems | {system: result.systems[system].model_copy(update=changes)}
    return replace(results, sets={name: result.model_copy(update={"systems": systems})})


def claims(results):
    return {cell.system: claim(results, cell) for cell in Overview(results).cells}


@pytest.mark.parametrize("width", [80, 120, 250])
def test_20_systems_by_6_sets_take_under_25_lines_then_each_caution_once_then_the_path(width, monkeypatch):
    monkeypatch.setenv("COLUMNS", str(width))
    grid, cautions, path = closing(crowded(), "out/report.html").split("\n\n")
    widths = [sum(1 + (unicodedata.east_asian_width(c) == "W") for c in line) for line in grid.splitlines()]
    assert (len(widths) < 25, max(widths) <= width) == (True, True)
    assert (grid.count("failed"), "model 20" in grid) == (1, True)
    said = " ".join(cautions.split())
    assert (said.count("9 lines have an error message"), said.count("answered 503")) == (1, 1)
    assert path == "The report is out/report.html"


def test_a_verdict_never_looks_plainer_than_it_is(monkeypatch):
    results = changed(every_state(), "sees", slight=True, seeds=[1, 2], verdict_metric="chrf")
    monkeypatch.setenv("COLUMNS", "100")
    assert "100.0, slightly, in 1 of 2 seeds, shown by chrF" in closing(results)
    monkeypatch.setenv("COLUMNS", "40")
    assert ("uses image*" in closing(results), "inconclusive!" in closing(results)) == (True, True)


def test_the_terminal_says_how_many_lines_would_settle_an_open_verdict():
    said = closing(changed(every_state(), "noisy", lines_needed=1200), "report.html")
    assert "about 1,200 for noisy on captions" in " ".join(said.split())


def test_a_sample_and_synthetic_data_are_said_in_the_terminal_and_in_the_sentence():
    sample = every_state().sets["captions"].model_copy(update={"sampled_from": 1000})
    results = as_synthetic(replace(every_state(), sets={"captions": sample}))
    assert "A sample: It has 160 of the 1,000 lines of captions." in closing(results)
    assert "Synthetic data:" in closing(results)
    assert claims(results)["sees"].startswith("On the synthetic test set captions (a sample of 160 of its 1,000")


def test_the_sentence_for_a_paper_claims_what_the_verdict_allows():
    said = claims(every_state())
    assert "sees uses the image: wrong photos lower its gender accuracy by 100.0 points" in said["sees"]
    assert "change the gender accuracy of blind by less than 2.0 points (drop 0.0, at most 1.2)" in said["blind"]
    assert "could neither show nor rule out" in said["noisy"]
    assert (said["text"], said["faulty"]) == (None, None)
    assert not any(claims(changed(every_state(), "sees", lines_run=6)).values())


def test_a_mean_of_counts_is_not_rounded_to_a_whole_number():
    assert list(map(mean_count, [0.0, 0.5, 1 / 30, 2.98, 1200.0])) == ["0", "0.5", "0.033", "2.980", "1,200"]


@given(st.lists(st.floats(-100, 100, allow_subnormal=False), max_size=5))
def test_the_axis_holds_every_value_with_a_few_ticks_and_zero(values):
    axis = Axis.of(values)
    assert all(axis.low < value < axis.high for value in values + axis.ticks)
    assert all(axis.ticks[0] <= value <= axis.ticks[-1] for value in values)
    assert (0 in axis.ticks, 2 <= len(axis.ticks) <= 5) == (True, True)


def test_a_text_only_system_is_called_that_and_one_that_lacks_wrong_photos_is_not():
    assert Overview(every_state()).rows["text"][0].state == "text only"
    assert Overview(changed(every_state(), "text", is_text_only=False)).rows["text"][0].state == "no verdict"
