"""A model that drifts in mid-run must not seem to use the photo."""

from collections import Counter
from itertools import groupby
from statistics import mean

import pytest

from mmtcheck.testsets import pictures
from support.asking import result_of, run_of
from support.chat_server import as_gender, chat_server
from support.files import table, write
from support.seeing import coloured_test

LINES = 120


def sorted_by_gender(women=LINES):
    coloured_test(LINES)
    rows = table("test.tsv")
    rows = [row for row in rows if row["reference"][0] == "H"] + [r for r in rows if r["reference"][0] == "S"][:women]
    write("test.tsv", "\t".join(rows[0]), *("\t".join(row.values()) for row in rows))
    return {row["source"]: int(row["image"].removesuffix(".png")) for row in rows}


def calls_of(**options):
    """Each call's source, and the colour of its picture."""
    calls = []

    def model(source, photo=None):
        calls.append((source, photo and photo.getpixel((0, 0))))
        return source

    run_of(model, **options)
    return calls


def is_photo(colour):
    return colour is not None and 255 in (colour[0], colour[2]) and 0 in (colour[0], colour[2])


def test_a_blind_model_that_drifts_on_a_sorted_table_does_not_use_the_image():
    sorted_by_gender()
    asked = Counter()

    def drifting(source, photo):
        asked["calls"] += 1
        return as_gender(source, asked["calls"] > 2 * LINES)

    assert result_of(drifting)["verdict"] != "uses image"


def test_the_order_is_the_seed_s_and_holds_for_photos_that_are_not_held(monkeypatch):
    sorted_by_gender()
    order = calls_of()
    assert calls_of(seed=7) != order
    monkeypatch.setattr(pictures, "BYTES_HELD", 1500)
    assert calls_of() == order


def test_a_photo_s_requests_stay_together_and_its_own_line_has_no_fixed_place():
    own = sorted_by_gender()
    calls = [call for call in calls_of() if is_photo(call[1])]
    groups = [[own[source] == colour[1] for source, _ in group] for colour, group in groupby(calls, lambda c: c[1])]
    assert len(groups) == LINES
    assert 0.1 < mean(group[0] for group in groups if len(group) > 1) < 0.5


def test_photos_that_are_drawn_often_come_no_sooner_than_others():
    sorted_by_gender(women=12)
    places = []
    for seed in range(5):
        photos = list(dict.fromkeys(colour for _, colour in calls_of(seed=seed) if is_photo(colour)))
        places += [place / len(photos) for place, colour in enumerate(photos) if colour[0] == 255]
    assert mean(places) == pytest.approx(0.5, abs=0.12)


def test_requests_without_a_photo_are_spread_over_the_run_which_a_photo_opens():
    sorted_by_gender()
    calls = calls_of()
    assert is_photo(calls[0][1])
    for kind in {colour for _, colour in calls if not is_photo(colour)}:
        quarters = Counter(4 * place // len(calls) for place, (_, colour) in enumerate(calls) if colour == kind)
        assert min(quarters[quarter] for quarter in range(4)) > LINES / 8


def test_a_server_gets_its_photos_in_another_order_than_the_table_s():
    sorted_by_gender()
    is_red = []
    with chat_server(before=lambda r: is_red.append(bool(r.photo) and r.photo.getpixel((0, 0))[0] == 255)) as server:
        run_of(server, asking={"threads": 1})
    half = len(is_red) // 2
    assert mean(is_red[:half]) == pytest.approx(mean(is_red[half:]), abs=0.15)


def turning(after):
    """It guesses the commoner gender, and after so many calls the other."""
    calls = []

    def model(source, photo):
        calls.append(source)
        return as_gender(source, len(calls) > after)

    return model


def test_a_quick_check_that_goes_on_does_not_compare_early_answers_with_late_ones():
    sorted_by_gender(women=30)
    assert result_of(turning(after=200), draws=5, quick=True)["verdict"] != "uses image"


def test_drift_after_the_recheck_does_not_set_old_answers_against_new_ones(said):
    sorted_by_gender(women=30)
    result_of(turning(after=10**6), draws=1, revision="1")
    assert result_of(turning(after=300), draws=5, revision="1")["verdict"] != "uses image"
    assert "The model has changed" in said.text
