"""`--probes`, on a model that tells the gender by the photo's colour, so that each drop is known."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import mmtcheck as package
from mmtcheck.models.protocol import Response
from mmtcheck.models.responses import _losses
from mmtcheck.testsets import pictures
from support.chat_server import chat_server
from support.files import table, write
from support.seeing import coloured_test

TRANSFORMS = """
from PIL import Image, ImageOps


def swap(photo):
    return Image.merge("RGB", photo.split()[::-1])


def mirror(photo):
    return ImageOps.mirror(photo)


def forgets(photo):
    photo.rotate(90)


def fails(photo):
    return 1 / 0
"""
ONE_DRAW = ["--settings", "wrong_images: {draws: 1}"]


@pytest.fixture(autouse=True)
def _test_set():
    coloured_test(40)
    write("mine.py", TRANSFORMS)


def check(mmtcheck, *flags, status=0):
    found = mmtcheck("check", "test.tsv", "--model", "models:sees", *ONE_DRAW, "--json", *flags, status=status)
    return found.err if status else json.loads(found.out)


def drops(found):
    return {name: probe["drop"] for name, probe in found["probe_drops"].items()}


def test_the_default_probes_each_have_a_drop(mmtcheck):
    assert drops(check(mmtcheck)) == {"other_gender": 100, "blank": 50, "none": 50}


def test_blur_keeps_the_colour_and_grey_loses_it(mmtcheck):
    found = check(mmtcheck, "--probes", "blur", "grey", "mine:swap", "mine:mirror")
    assert drops(found) == {"blur": 0, "grey": 50, "mine:swap": 100, "mine:mirror": 0}
    assert found["grey"]["ranking_accuracy"] == 50
    [row] = table("mmtcheck-results/table2.tsv")
    assert row["test_mine:swap_drop"] == "100.0"
    assert "blurred image" in Path("mmtcheck-results/report.html").read_text()


def test_a_probe_s_interval_is_that_of_a_share_of_the_photos(mmtcheck):
    """Grey costs 20 of 40 photos. The standard error is 100 * sqrt(0.25 / 39) = 8.0, and Student's t is 2.02."""
    interval = check(mmtcheck, "--probes", "grey")["probe_drops"]["grey"]["interval"]
    assert interval == pytest.approx([50 - 16.2, 50 + 16.2], abs=1)


def test_no_probes_save_three_calls_in_nine_and_leave_the_verdict(mmtcheck):
    def calls(*flags):
        return json.loads(mmtcheck("check", "test.tsv", "--model", "models:sees", "--dry-run", "--json", *flags).out)

    controls, of_a_draw = 30, 40 * 3
    assert calls()["calls"] - calls("--probes")["calls"] == pytest.approx(3 * of_a_draw, rel=0.1)
    assert calls("--probes")["calls"] <= controls + 6 * of_a_draw
    without, usual = check(mmtcheck, "--probes", "-o", "without"), check(mmtcheck)
    assert without["probe_drops"] == {}
    assert {path.stem for path in Path("without/translations").glob("*.txt")} == {"right", "wrong1"}
    assert (without["verdict"], without["p_value"]) == (usual["verdict"], usual["p_value"])


def test_an_edited_transform_is_asked_anew(mmtcheck):
    assert drops(check(mmtcheck, "--probes", "mine:swap")) == {"mine:swap": 100}
    write("mine.py", TRANSFORMS.replace("[::-1]", ""))
    assert drops(check(mmtcheck, "--probes", "mine:swap")) == {"mine:swap": 0}


def test_pictures_that_do_not_fit_in_memory_are_made_again(mmtcheck, monkeypatch):
    monkeypatch.setattr(pictures, "BYTES_HELD", 10_000)
    assert drops(check(mmtcheck, "--probes", "blank", "mine:swap")) == {"blank": 50, "mine:swap": 100}


def test_a_saved_test_set_and_its_translations_keep_their_probes(mmtcheck):
    expected = drops(check(mmtcheck, "--probes", "grey", "mine:swap", "-o", "out"))
    flags = ["--model", "models:sees", "--photos", "images", "--probes", "grey,mine:swap", "--json"]
    assert drops(json.loads(mmtcheck("check", "out/test", *flags).out)) == expected
    Path("mine.py").unlink()
    compared = json.loads(mmtcheck("compare", "--test", "out/test", "again=out/translations", "--json").out)
    assert drops(compared["systems"]["again"]) == expected


def test_from_python_a_probe_may_be_the_function_itself():
    def all_red(photo):
        return Image.new("RGBA", photo.size, "red")

    found = package.check("test.tsv", "models:sees", probes=["blur", all_red])
    assert drops(found) == {"blur": 0, f"{__name__}:all_red": 50}


def test_an_endpoint_gets_the_transformed_picture():
    with chat_server() as server:
        found = package.check("test.tsv", "seer", url=f"{server.url}/v1", probes=["blur", "mine:swap"])
    assert drops(found) == {"blur": 0, "mine:swap": 100}


@pytest.mark.parametrize(
    ("probe", "message"),
    [
        ("gray", "Did you mean 'grey'?"),
        ("wrong", "There is no probe 'wrong'"),
        ("absent:swap", "Put absent.py in the current folder"),
        ("mine:absent", "mine.py has no function absent"),
        ("mine:forgets", "The probe mine:forgets gave None"),
        ("mine:fails", "mine.py, line 18: ZeroDivisionError"),
    ],
)
def test_a_bad_probe_is_refused_before_any_call(probe, message, mmtcheck):
    assert message in check(mmtcheck, "--probes", probe, status=2)
    assert not Path("calls").exists()


def test_a_quick_check_has_no_probes(mmtcheck):
    assert "takes no --probes" in check(mmtcheck, "--quick", "--probes", "blur", status=2)
    assert check(mmtcheck, "--quick", "--probes")["probe_drops"] == {}


def test_a_text_that_a_probe_repeats_is_no_fault_with_right_or_wrong_photos():
    references = [row["reference"] for row in table("test.tsv")]
    canned = "Bild ohne Farbe erhalten"
    right = [canned, *references[1:]]
    plain = package.score(references, right, [right])
    probed = package.score(references, right, [right], probes={"grey": [canned] * 40})
    assert (probed["verdict"], probed["reason"]) == (plain["verdict"], plain["reason"])
    assert "In `probes['grey']`, 40 lines have one text" in probed["cautions"][0]


def test_a_server_that_refuses_a_probe_s_pictures_loses_only_that_probe():
    def refuses_grey(request):
        if request.photo and len(set(request.photo.convert("RGB").getpixel((0, 0)))) == 1:
            request.reply({"error": {"message": "The image is not in colour.", "code": "invalid_image"}}, status=400)
            return True
        return None

    with chat_server(before=refuses_grey) as server:
        served = {"url": f"{server.url}/v1", "settings": {"wrong_images": {"draws": 1}}}
        plain, probed = (package.check("test.tsv", "seer", probes=probes, **served) for probes in ([], ["grey"]))
    assert (probed["reason"], probed["probe_drops"]) == (plain["reason"], {})
    assert "does not take a grey picture" in probed["cautions"][0]


def test_a_probe_without_likelihoods_leaves_the_others_theirs():
    scored, unscored = Response(loss=1.0), Response()
    responses = {"right": [scored] * 3, "wrong1": [unscored, scored, scored], "grey": [scored, scored, unscored]}
    losses = _losses(*[responses | {"blur": [unscored] * 3}] * 2)
    lacking = {draw: np.isnan(found[:, 0]).tolist() for draw, found in losses.items()}
    assert lacking == {"right": [True, False, False], "wrong1": [True, False, False], "grey": [True, False, True]}


def test_a_named_probe_that_has_no_photos_is_reported(mmtcheck):
    rows = [row for row in table("test.tsv") if row["reference"].startswith("She")]
    write("test.tsv", "\t".join(rows[0]), *("\t".join(row.values()) for row in rows))
    said = mmtcheck("check", "test.tsv", "--model", "models:sees", "--probes", "other_gender").err
    assert "The probe other_gender is left out" in said
