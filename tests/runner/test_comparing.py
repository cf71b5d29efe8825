"""From the folders of earlier checks to the sentence and the plots."""

import json
import shutil
import zlib
from pathlib import Path

import pytest
from PIL import Image

import mmtcheck as package
from mmtcheck.runner.comparing import compare_checks
from support.files import ROOT, table, write
from support.seeing import coloured_test

SETTINGS = {"wrong_images": {"draws": 2}, "evaluation": {"permutations": 1000}}


@pytest.fixture(autouse=True)
def _test_set():
    coloured_test(80)


def looking(share):
    """A model that looks on that share of the sources, and else says "he"."""

    def translate(source, photo):
        is_female = zlib.crc32(source.encode()) % 100 < 100 * share and photo.getpixel((0, 0))[0] > 200
        return source.replace("They", "She" if is_female else "He").replace("their", "her" if is_female else "his")

    return translate


def check(folder, share=1, test="test.tsv", settings=SETTINGS, **options):
    return package.check(test, looking(share), folder, settings=settings, probes=[], **options)


def test_two_folders_give_the_sentence_the_plot_and_the_checks_own_figures(mmtcheck):
    base, tuned = check("base", 0.2), check("runs/tuned")
    shutil.rmtree("images")
    said = " ".join(mmtcheck("compare", "base", "runs/tuned/", "-o", "out").out.split())
    assert "On test (80 sentences), tuned uses the image more than base" in said
    for name in ("report.html", "table2.md"):
        assert "tuned uses the image more than base" in Path("out", name).read_text()
    assert f"{tuned['gender_accuracy_drop']:.1f}: uses image" in Path("out/awareness.svg").read_text()
    assert len(table("out/lines.tsv")) == 2 * 80

    found = package.compare(["base", "runs/tuned"])
    assert found["pairs"] == json.loads(mmtcheck("compare", "base", "runs/tuned", "--json").out)["pairs"]
    assert found["systems"]["base"] | {"provenance": None} == base | {"provenance": None}
    [pair] = (pair for pair in found["pairs"] if pair["leads"])
    assert pair["drop_difference"].keys() == pair["difference"].keys()
    assert pair["drop_difference"]["value"] == pytest.approx(
        base["gender_accuracy_drop"] - tuned["gender_accuracy_drop"]
    )
    assert pair["sentence"] in said


def test_a_check_of_several_models_has_each_one_s_pairs_and_can_be_compared_with_a_later_one(mmtcheck):
    flags = ["--model", "models:sees", "--model", "models:blind", "--settings", json.dumps(SETTINGS)]
    said = mmtcheck("check", "test.tsv", *flags, "-o", "both").out
    assert "models:sees uses the image more than models:blind" in " ".join(said.split())
    for record in json.loads(Path("both/result.json").read_text()):
        [pair] = (pair for pair in record["pairs"] if pair["leads"])
        assert (pair["metric"], record["system"] in (pair["first"], pair["second"])) == ("ranking_accuracy", True)

    check("later", 0.5)
    found = package.compare({"old": "both", "new": "later"})
    assert list(found["systems"]) == ["old/models_blind", "old/models_sees", "new"]
    assert [pair["metric"] for pair in found["pairs"] if pair["leads"]] == [
        "ranking_accuracy",
        *["gender_accuracy"] * 2,
    ]


def test_checks_of_several_test_sets_are_compared_on_those_that_they_share(mmtcheck):
    coloured_test(40, Path("small"))
    coloured_test(20, Path("tiny"))
    check("first", test=["test.tsv", "small", "tiny"])
    check("second", 0.3, test=["small/test.tsv", "test.tsv"])
    found = mmtcheck("compare", "first", "second", "--json")
    assert [record["systems"]["second"]["sentences"] for record in json.loads(found.out)] == [40, 80]
    assert "Left out, as not every check has the same lines and draws: tiny of first" in found.err


@pytest.mark.parametrize(
    ("names", "has_curve"),
    [
        (["step100", "step20", "step5"], True),
        (["run/checkpoint-1000", "run/checkpoint-500", "run/checkpoint-250"], True),
        (["epoch=2-step=90", "epoch=1-step=60", "epoch=0-step=30"], True),
        (["step10k", "step1k", "step500"], True),
        (["epoch2", "epoch1.5", "epoch0.5"], True),
        (["run/1000", "run/200", "run/30"], True),
        (["seed3", "seed2", "seed1"], False),
    ],
)
def test_checkpoints_give_a_curve_in_the_order_of_their_steps(names, has_curve, mmtcheck, monkeypatch):
    from mmtcheck.report import plots

    drops = [check(name, share)["gender_accuracy_drop"] for name, share in zip(names, [1, 0.5, 0], strict=True)]
    figures = {}
    monkeypatch.setattr(
        plots, "as_files", lambda name, figure, real=plots.as_files: real(name, figures.setdefault(name, figure))
    )
    mmtcheck("compare", *names, "-o", "out")
    assert (
        Path("out/curve.pdf").exists()
        == ('alt="The drop and the score' in Path("out/report.html").read_text())
        == has_curve
    )
    if has_curve:
        assert list(figures["curve"].axes[0].lines[0].get_ydata()) == pytest.approx(drops[::-1])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"limit": 40}, "they have 80 and 40 lines"),
        ({"settings": {"wrong_images": {"draws": 3}}}, "they have 2 and 3 draws of wrong photos"),
        ({"settings": {"wrong_images": {"draws": 2, "seed": 7}}}, "has another photo in the draw wrong1"),
        ({"test": "edited.tsv"}, "line 3 has another source"),
        ({"quick": True}, "is a quick check"),
        ({"gender_words": "pronouns_and_nouns"}, "different values of evaluation.gender_words"),
    ],
)
def test_checks_that_differ_in_more_than_the_model_are_refused(changes, message, mmtcheck):
    rows = Path("test.tsv").read_text().splitlines()
    write("edited.tsv", *rows[:3], rows[3].replace("They", "They also"), *rows[4:])
    check("first")
    check("second", **changes)
    assert message in mmtcheck("compare", "first", "second", "-o", "out", status=2).err
    assert not Path("out").exists()


def test_other_photos_under_the_same_names_are_refused(mmtcheck):
    check("first")
    Image.new("RGB", (32, 32), "green").save("images/7.png")
    check("second")
    assert "their photos called 7.png differ" in mmtcheck("compare", "first", "second", status=2).err


def test_the_rivals_that_a_check_made_do_not_change_which_words_count():
    """They swap the nouns too, which in a test set's own rivals would make the nouns count."""
    rows = [
        f"A person says: {row['source']}\tA {'man' if row['reference'][0] == 'H' else 'woman'} says: {row['reference']}"
        f"\t{row['image']}"
        for row in table("test.tsv")
    ]
    write("test.tsv", "source\treference\timage", *rows)
    checked = package.check("test.tsv", lambda source, photo: looking(1)(source, photo).replace("person", "man"), "out")
    assert checked["gender_accuracy"] == 100
    assert package.compare(["out"])["systems"]["out"] | {"provenance": None} == checked | {"provenance": None}


def test_systems_that_share_no_metric_are_said_not_to_be_compared(mmtcheck):
    check("writes")
    package.check("test.tsv", "models:sees", "ranks", settings=SETTINGS, rank_only=True)
    said = " ".join(mmtcheck("compare", "writes", "ranks").out.split())
    assert "writes and ranks are not compared, since no metric scores both" in said


def test_the_checks_own_settings_hold_unless_others_are_given():
    strict = SETTINGS | {"evaluation": {"min_photos": 50}}
    assert [check(name, 0, settings=strict)["verdict"] for name in "ab"] == ["ignores image"] * 2
    assert package.compare(["a", "b"])["systems"]["a"]["verdict"] == "ignores image"
    assert (
        package.compare(["a", "b"], settings={"evaluation": {"min_photos": 90}})["systems"]["a"]["verdict"]
        == "inconclusive"
    )


def test_what_is_no_check_is_named(mmtcheck):
    check("first")
    assert "images is not the output folder of a check" in mmtcheck("compare", "first", "images", status=2).err
    assert "frist does not exist" in mmtcheck("compare", "first", "frist", status=2).err
    assert "Give each system once" in mmtcheck("compare", "first", "first/", status=2).err


def test_folders_of_one_name_are_told_apart_by_their_paths():
    check("a/out")
    check("b/out", 0)
    assert list(package.compare(["a/out", "b/out"])["systems"]) == ["a/out", "b/out"]


def test_folders_of_release_0_3_are_compared_as_they_are():
    """They hold a sample of a German test set, which only their result.json tells."""
    stored = ROOT / "tests/stored/3/compared"
    found = package.compare([stored / "sees", stored / "blind"])
    then = json.loads((stored / "sees/result.json").read_text())
    for key in ("bleu", "bleu_drop", "sampled_from"):
        assert found["systems"]["sees"][key] == pytest.approx(then[key])
    assert "Moses tokens (de)" in found["systems"]["sees"]["signatures"]["bleu"]
    assert "sees uses the image more than blind" in next(pair["sentence"] for pair in found["pairs"] if pair["leads"])


def test_a_guided_checkpoint_takes_no_other_s_place_in_the_curve():
    made = {"a": ("step1", "1"), "b": ("step2", "1"), "c": ("step3", "1"), "d": ("step3", "2")}
    for name, (model, guidance) in made.items():
        check(name, 0.5)
        path = Path(name, "translations/mmtcheck.json")
        write(path, json.dumps(json.loads(path.read_text()) | {"made_with": {"model": model, "guidance": guidance}}))
    results = compare_checks({name: Path(name) for name in made}, {}, "compare")
    assert [curve.systems for curve in results.curves] == [{1: "a", 2: "b", 3: "c"}]
    assert results.labels["d"] == "d, guidance 2"
