"""Whether the photo overrules a clear source, for simulated models whose habit is known."""

import json
import re
import zlib
from pathlib import Path

import pytest
from PIL import Image

import mmtcheck as package
from mmtcheck.testsets.layouts.demo import COLOURS
from support.files import table, write
from support.findings import cards_in
from support.scoring import flipped
from support.seeing import coloured_test, neutral
from support.workflow import snakemake

SETTINGS = {"wrong_images": {"draws": 1}, "evaluation": {"permutations": 1000}}


def with_clear_sources(count=160, every=1):
    coloured_test(count)
    rows = table("test.tsv")
    clear = [row["reference"] if number % every == 0 else "" for number, row in enumerate(rows)]
    lines = ("\t".join([*row.values(), text]) for row, text in zip(rows, clear, strict=True))
    write("test.tsv", "\t".join([*rows[0], "Clear Source"]), *lines)


def follows_photo(source, photo):
    is_female, text = photo.getpixel((0, 0))[0] > 200, neutral(source)
    return text.replace("They", "She" if is_female else "He").replace("their", "her" if is_female else "his")


def heeds_text(source, photo):
    return follows_photo(source, photo) if source.startswith("They") else source


def sometimes(source):
    return zlib.crc32(source.encode()) % 10 < 3


def careless(source, photo):
    """It errs on some clear sources whatever the photo."""
    return flipped(heeds_text(source, photo)) if sometimes(source) else heeds_text(source, photo)


def check(model, **options):
    return package.check("test.tsv", model, "out", settings=SETTINGS, probes=[], **options)


@pytest.mark.parametrize(("model", "overrides"), [(follows_photo, 100), (heeds_text, 0), (careless, 0)])
def test_it_is_the_share_that_the_photo_overrules_and_the_verdict_stays(model, overrides):
    with_clear_sources()
    found = check(model)
    assert (found["overrides_text"], found["overrides_text_lines"]) == (overrides, 100)
    assert (found["verdict"], found["cautions"], found["probe_drops"]) == ("uses image", [], {})
    assert float(table("out/table2.tsv")[0]["test_overrides_text"]) == overrides
    for name in ("report.html", "table2.md"):
        assert ("overrides clear text (100%)" in Path("out", name).read_text()) == bool(overrides)
    assert ("dagger" in Path("out/table2.tex").read_text()) == bool(overrides)


def test_each_overruled_line_can_be_found():
    with_clear_sources()
    found = check(lambda source, photo: (follows_photo if sometimes(source) else heeds_text)(source, photo))
    asked = [row for row in table("out/lines.tsv") if row["overruled"] != "NA"]
    overruled = {int(row["line"]) for row in asked if sometimes(row["clear_source"])}
    assert (len(asked), found["overrides_text"]) == (100, len(overruled))
    assert {int(row["line"]) for row in asked if row["overruled"] == "1"} == overruled
    assert {card["line"] for card in cards_in("out/report.html") if card["outcome"] == "overruled"} == overruled
    low, high = found["overrides_text_interval"]
    assert 10 < low < len(overruled) < high < 50


@pytest.mark.parametrize(("every", "asked"), [(1, 100), (4, 40)])
def test_it_costs_two_calls_for_each_of_up_to_100_lines(every, asked):
    with_clear_sources(every=every)
    calls = []

    def counting(source, photo):
        calls.append(source)
        return heeds_text(source, photo)

    counting.loss = lambda source, photo, text: calls.append(source) or float(text != heeds_text(source, photo))
    assert check(counting)["overrides_text_lines"] == asked
    assert sum(not source.startswith("They") for source in calls) == 2 * asked


def test_a_model_that_only_ranks_is_judged_by_its_likelihoods():
    with_clear_sources(40)

    def ranks(source, photo):
        raise AssertionError

    ranks.loss = lambda source, photo, text: len(set(text.split()) ^ set(follows_photo(source, photo).split()))
    assert check(ranks, rank_only=True)["overrides_text"] == 100


def test_refusing_a_contradiction_is_not_overruling():
    def objects(source, photo):
        is_contrary = heeds_text(source, photo) != follows_photo(source, photo)
        return "I'm sorry, I cannot translate that." if is_contrary and sometimes(source) else heeds_text(source, photo)

    with_clear_sources()
    found = check(objects)
    assert (found["overrides_text"], found["cautions"]) == (0, [])
    assert 50 < found["overrides_text_lines"] < 90


def test_a_model_that_refuses_every_contradiction_is_said_to():
    def objects(source, photo):
        return (
            heeds_text(source, photo) if heeds_text(source, photo) == follows_photo(source, photo) else "I cannot help."
        )

    with_clear_sources(40)
    found = check(objects)
    assert (found["overrides_text"], found["overrides_text_lines"]) == (None, 0)
    assert "Its answers to all 40 clear sources have faults" in Path("out/report.html").read_text()
    assert {(row["overruled"], row["contrary_answer"]) for row in table("out/lines.tsv")} == {("NA", "I cannot help.")}


def test_a_copy_of_the_source_is_no_clear_source():
    coloured_test(40)
    rows = table("test.tsv")
    write("test.tsv", "\t".join([*rows[0], "clear_source"]), *("\t".join([*r.values(), r["source"]]) for r in rows))
    found = check(heeds_text)
    assert found["overrides_text"] is None


def test_without_rivals_the_contrary_photo_shows_the_same_word_s_other_sense():
    senses = {"seal": ("Robbe", "Siegel"), "crane": ("Kranich", "Kran"), "mole": ("Maulwurf", "Muttermal")}
    lines = [(word, sense) for word in senses for sense in (0, 1)] * 10
    rests = [neutral(text).removeprefix("They ") for text in coloured_test(len(lines))]
    rows = []
    for number, ((word, sense), rest) in enumerate(zip(lines, rests, strict=True)):
        german = senses[word][sense]
        rows.append(f"The {word} {rest}\tDas {german} {rest}\t{number}.png\t{german}\tThe {word}{sense} {rest}")
    write("test.tsv", "source\treference\timage\tword\tclear_source", *rows)

    def follows(source, photo):
        """A photo of something else leaves it to the text."""
        word, stated, rest = re.fullmatch(r"The ([a-z]+)(\d?) (.*)", source).groups()
        shown, sense = lines[photo.getpixel((0, 0))[1]]
        return f"Das {senses[word][sense if shown == word else int(stated or 0)]} {rest}"

    assert check(follows, lang="de")["overrides_text"] == 100


def test_it_is_missing_without_the_column_and_in_a_quick_check():
    coloured_test(40)
    assert check(follows_photo)["overrides_text"] is None
    assert package.check("demo", demo_model(heeds=False), quick=True)["overrides_text"] is None


def demo_model(heeds):
    def fill_in(source, photo):
        shown = {Image.new("RGB", (1, 1), code).getpixel((0, 0)): name for name, code in COLOURS.items()}
        colour = next(shown[value] for _, value in photo.getcolors() if value in shown)
        return re.sub("___" if heeds else f"___|\\b({'|'.join(COLOURS)})\\b", colour, source)

    return fill_in


@pytest.mark.parametrize(("heeds", "overrides"), [(True, 0), (False, 100)])
def test_the_demo_has_clear_sources(heeds, overrides):
    found = package.check("demo", demo_model(heeds), limit=60, probes=[], settings=SETTINGS)
    assert (found["overrides_text"], found["overrides_text_lines"]) == (overrides, 60)


def test_in_another_language_the_rivals_tell_which_photo_is_contrary():
    references = coloured_test(60)

    def german(text):
        return f"{'Sie' if text.startswith('She') else 'Er'} {neutral(text).removeprefix('They ')}"

    rows = [[neutral(text), german(text), german(flipped(text)), f"{n}.png", text] for n, text in enumerate(references)]
    write("test.tsv", "source\treference\trival\timage\tclear_source", *map("\t".join, rows))
    for model, overrides in [(follows_photo, 100), (heeds_text, 0)]:
        found = check(lambda source, photo, model=model: german(model(source, photo)), lang="de")
        assert (found["overrides_text"], found["overrides_text_lines"]) == (overrides, 60)


def test_compare_has_it_from_the_folders_but_not_from_files_made_elsewhere(mmtcheck):
    with_clear_sources(40)
    check(follows_photo)
    assert package.compare(["out"])["systems"]["out"]["overrides_text"] == 100
    Path("out/translations/mmtcheck.json").unlink()
    found = json.loads(mmtcheck("compare", "--test", "out/test", "mine=out/translations", "--json").out)
    assert found["systems"]["mine"]["overrides_text"] is None


@pytest.mark.slow
def test_a_study_has_it_too_with_its_lines_and_groups():
    with_clear_sources(40)
    study = {
        "corpus_definitions": {"people": {"test_set": "test.tsv", "by": "image"}},
        "system_definitions": {"sees": {"model": "models:sees"}},
    }
    write("study.yaml", json.dumps(study | SETTINGS | {"systems": ["sees"]}))
    snakemake(".", "--config", "study=study.yaml")
    assert table("results/table2.tsv")[0]["people_overrides_text"] == "0.0"
    assert [row["overruled"] for row in table("results/study/lines.tsv")] == ["0"] * 40
    assert sum(row["by"] == "image" for row in table("results/study/by.tsv")) == 40
