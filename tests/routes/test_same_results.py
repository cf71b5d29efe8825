"""The same answers give the same figures and verdict, by whichever route they are scored."""

import json
from pathlib import Path

import pytest
from PIL import Image

import mmtcheck as package
from support.files import table, write
from support.scoring import captions
from support.workflow import snakemake

LINES = 60
PROBES = ["other_gender", "blank", "grey", "none"]
SETTINGS = {"wrong_images": {"draws": 2}, "probes": PROBES, "metrics": ["model:length"]}
# What only a route that runs the model can know, or what names the route's own files.
OF_THE_ROUTE = {"provenance", "made_with", "prompt", "cautions", "model", "test"}
MODEL = """
import zlib


def translate(source, photo=None):
    red, number, _ = photo.getpixel((0, 0)) if photo else (0, 0, 0)
    luck = zlib.crc32(f"{source} {red} {number}".encode()) % 100
    if luck < 2:
        return "Es tut mir leid, dabei kann ich nicht helfen."
    return source.replace("person", "woman" if red > 200 and luck < 80 else "man")


def ranked(source, photo=None):
    return translate(source, photo)


ranked.loss = lambda source, photo, text: zlib.crc32(text.encode()) % 7 / 10 + (text != translate(source, photo))


def length(source, translation, reference):
    return -abs(len(translation) - len(reference))
"""


@pytest.fixture(autouse=True)
def _test_set():
    """Its genders are in nouns, which only its rivals show. With the references alone, no line has a gender."""
    Path("images").mkdir()
    rows = []
    for number, caption in enumerate(captions(LINES)):
        is_female = caption.startswith("She")
        verb, _, rest = caption.split(" ", 3)[1:]
        noun, other = ("woman", "man") if is_female else ("man", "woman")
        texts = [f"A {subject} {verb} a {rest}" for subject in ("person", noun, other)]
        rows.append("\t".join([*texts, f"{number}.png"]))
        Image.new("RGB", (16, 16), (255 * is_female, number, 0)).save(f"images/{number}.png")
    write("people.tsv", "source\treference\trival\timage", *rows)
    write("model.py", MODEL)
    write("settings.yaml", json.dumps(SETTINGS))


def comparable(record):
    return {key: value for key, value in record.items() if key not in OF_THE_ROUTE}


def by_check(mmtcheck, function):
    flags = ["--model", f"model:{function}", "--settings", "settings.yaml", "-o", "out", "--json"]
    return json.loads(mmtcheck("check", "people.tsv", *flags).out)


def lines_of(draw):
    return Path(f"out/translations/{draw}.txt").read_text().splitlines()


def test_the_set_and_the_model_exercise_what_could_differ(mmtcheck):
    found = by_check(mmtcheck, "translate")
    assert found["gendered"] == LINES
    assert 50 < found["gender_accuracy"] < 100
    assert found["verdict"] == "uses image"
    assert "leaves out faulty translations" in found["reason"]
    assert list(found["probe_drops"]) == PROBES
    assert found["length_drop"] > 0


@pytest.mark.parametrize("function", ["translate", "ranked"])
def test_python_gives_what_the_command_does(function, mmtcheck):
    found = package.check("people.tsv", f"model:{function}", settings=SETTINGS)
    assert comparable(found) == comparable(by_check(mmtcheck, function))


@pytest.mark.parametrize("function", ["translate", "ranked"])
@pytest.mark.parametrize("test", ["people.tsv", "out/test"])
def test_compare_gives_what_check_did_from_its_translations(function, test, mmtcheck):
    checked = by_check(mmtcheck, function)
    found = mmtcheck("compare", "--test", test, "mine=out/translations", "--settings", "settings.yaml", "--json")
    assert comparable(json.loads(found.out)["systems"]["mine"]) == comparable(checked)


def test_score_gives_what_check_did_from_its_translations(mmtcheck):
    checked = by_check(mmtcheck, "translate")
    files = {draw: write(f"{draw}.txt", *lines_of(draw)) for draw in ["right", "wrong1", "wrong2", *PROBES]}
    Path("images").rename("elsewhere")  # Scoring needs no photos.
    flags = ["--hyp", files["right"], "--incongruent", files["wrong1"], files["wrong2"], "--metric", "model:length"]
    flags += [word for probe in PROBES for word in (f"--{probe.replace('_', '-')}", files[probe])]
    assert comparable(json.loads(mmtcheck("score", "--test", "people.tsv", *flags, "--json").out)) == comparable(
        checked
    )


def test_score_in_python_gives_what_check_did_from_its_translations(mmtcheck):
    checked = by_check(mmtcheck, "translate")
    found = package.score(
        test="people.tsv",
        translations=lines_of("right"),
        incongruent=[lines_of("wrong1"), lines_of("wrong2")],
        probes={probe: lines_of(probe) for probe in PROBES},
        metric="model:length",
    )
    assert comparable(found) == comparable(checked)


def test_score_leaves_out_the_refusals_that_check_did(mmtcheck):
    checked = by_check(mmtcheck, "translate")
    raw = json.loads(Path("out/translations/raw.json").read_text())
    found = package.score(
        test="people.tsv",
        translations=raw["right"],
        incongruent=[raw["wrong1"], raw["wrong2"]],
        probes={"none": raw["none"]},
        metric="model:length",
    )
    assert "a refusal" in found["cautions"][0]
    assert (found["reason"], found["p_value"]) == (checked["reason"], checked["p_value"])


@pytest.mark.slow
def test_a_study_gives_the_table_that_check_does(mmtcheck):
    systems = {name: {"model": f"model:{name}"} for name in ("translate", "ranked")}
    study = {"corpus_definitions": {"people": {"test_set": "people.tsv"}}, "system_definitions": systems}
    write("study.yaml", json.dumps(study | SETTINGS | {"systems": list(systems)}))
    snakemake(".", "--config", "study=study.yaml")
    mmtcheck(
        "check", "people.tsv", "--model", "translate", "--model", "ranked", "--settings", "study.yaml", "-o", "out"
    )

    for of_study, of_check in zip(table("results/table2.tsv"), table("out/table2.tsv"), strict=True):
        shared = of_study.keys() - {"study", "people_cautions", "people_bleu_note"}
        assert {key: of_study[key] for key in shared} == {key: of_check[key] for key in shared}
    pairs = [
        [line for line in Path(folder, "table2.md").read_text().splitlines() if line.startswith("| translate  ")][-1]
        for folder in ("results/study", "out")
    ]
    assert "ranked" in pairs[0]
    assert pairs[0] == pairs[1]


def test_wrong_images_lists_the_photos_that_check_shows(mmtcheck):
    by_check(mmtcheck, "translate")
    mmtcheck("wrong-images", "--test", "people.tsv", "--settings", "settings.yaml", "-o", "lists")
    assert {path.name: path.read_bytes() for path in Path("lists").glob("[!.]*")} == {
        path.name: path.read_bytes() for path in Path("out/test").iterdir()
    }


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--hyp", "short"], "short has 2 lines but people.tsv has 60"),
        (["--hyp", "short", "--source", "short"], "--test has its own sources and photos"),
    ],
)
def test_files_that_do_not_fit_the_test_set_are_refused(flags, message, mmtcheck):
    write("short", "A man naps.", "A woman naps.")
    assert message in mmtcheck("score", "--test", "people.tsv", *flags, status=2).err
