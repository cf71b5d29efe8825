"""The files that `discover` writes, and what a user does with them next."""

import json
from collections import Counter
from pathlib import Path

import pytest

from mmtcheck.discovery.lines import with_word
from mmtcheck.discovery.results import Summary
from support import choices
from support.choices import VISIBLE
from support.files import ROOT, table, write

SEES = f"""
import numpy as np
from support.choices import COIN, FIXED, VISIBLE

def translate(source, photo):
    shown = np.asarray(photo.resize((4, 2)), float).ravel() if photo else np.zeros({choices.WIDTH})
    for place, (word, translations) in enumerate(VISIBLE.items()):
        source = source.replace(word, translations[shown[3 * place : 3 * place + len(translations)].argmax()])
    words = FIXED | {{word: both[0] for word, both in COIN.items()}}
    return " ".join(words.get(word, word) for word in source.split())
"""


@pytest.fixture
def arguments():
    return [*choices.save(*choices.make(), with_photos=True), "--lang", "en"]


def test_each_test_line_is_held_out_and_has_its_word_and_a_rival(mmtcheck, arguments):
    mmtcheck(*arguments)
    lines = table("found/test/test.tsv")
    held_out = {
        (row["source"], row["reference"], row["image"]) for row in table("corpus.tsv") if row["split"] == "test"
    }
    assert len(lines) > 150
    for line in lines:
        name = Path(line["image"]).name
        assert (line["source"], line["reference"], name) in held_out
        assert Path("found/test", line["image"]).read_bytes() == Path("photos", name).read_bytes()
        [(right, wrong)] = [
            (a, b) for a, b in zip(line["reference"].split(), line["rival"].split(), strict=True) if a != b
        ]
        assert right == line["word"]
        assert {right, wrong} <= set(VISIBLE[line["choice"]])


def test_no_translation_has_over_two_lines_in_three(mmtcheck):
    rows, features = choices.make(photos=2000)
    rare = {"train": "wall", "test": "fence"}
    rows = [row for number, row in enumerate(rows) if rare[row.split] not in row.caption or number % 5 == 0]
    mmtcheck(*choices.save(rows, features))
    words = Counter(line["word"] for line in table("found/test/test.tsv"))
    assert 0 < words["wall"] == 2 * words["fence"]


def test_check_and_score_take_the_test_set_as_it_is(mmtcheck, arguments):
    mmtcheck(*arguments)
    write("sees.py", SEES)
    found = json.loads(mmtcheck("check", "found/test", "--model", "sees:translate", "--probes", "--json").out)
    assert found["verdict"] == "uses image"
    assert found["hidden_accuracy"] > 90
    assert found["hidden_accuracy_drop"] > 35
    write("rivals.txt", *(line["rival"] for line in table("found/test/test.tsv")))
    assert (
        json.loads(mmtcheck("score", "--test", "found/test", "--hyp", "rivals.txt", "--json").out)["hidden_accuracy"]
        == 0
    )


def test_the_test_set_keeps_its_language(mmtcheck, arguments):
    assert "--lang LANGUAGE" not in mmtcheck(*arguments[:-1], "de").out
    mmtcheck("wrong-images", "--test", "found/test", "-o", "lists")
    assert json.loads(Path("lists/test.json").read_text())["language"] == "de"


@pytest.mark.parametrize("separator", ["\t", ";"])
def test_struck_rows_stay_struck_until_the_list_is_deleted(mmtcheck, arguments, separator):
    mmtcheck(*arguments)
    header, *rows = Path("found/choices.tsv").read_text().replace("\t", separator).splitlines()
    edited = write(
        "found/choices.tsv", header.title(), "", *(row for row in rows if not row.startswith("yol"))
    ).read_text()
    for _ in range(2):
        assert "Struck from the list of choices, and not counted: yol." in mmtcheck(*arguments).out
        assert {line["choice"] for line in table("found/test/test.tsv")} == VISIBLE.keys() - {"yol"}
        assert Path("found/choices.tsv").read_text() == edited
    Path("found/choices.tsv").unlink()
    mmtcheck(*arguments)
    assert {line["choice"] for line in table("found/test/test.tsv")} == VISIBLE.keys()


def test_with_every_row_struck_no_old_test_set_is_left(mmtcheck, arguments):
    mmtcheck(*arguments)
    mmtcheck(*arguments, "--choices", write("none.tsv", Path("found/choices.tsv").read_text().partition("\n")[0]))
    assert not Path("found/test").exists()


def test_a_list_from_another_corpus_is_refused(mmtcheck, arguments):
    mine = write("mine.tsv", "source\ttranslations", "Duvar\twall | fence", "kapı\tdoor | gate")
    assert "'kapı' is from a list of other finds" in mmtcheck(*arguments, "--choices", mine, status=2).err
    assert not Path("found").exists()


def test_an_edited_list_strikes_no_find_that_its_user_never_saw(mmtcheck):
    rows, features = choices.make()
    mmtcheck(*choices.save(rows, {name: vector[:6] for name, vector in features.items()}))
    write("found/choices.tsv", *Path("found/choices.tsv").read_text().splitlines()[:2])
    assert "from a list of other finds" in mmtcheck(*choices.save(rows, features), status=2).err


def test_a_single_translation_cannot_be_struck(mmtcheck, arguments):
    mmtcheck(*arguments)
    write("found/choices.tsv", Path("found/choices.tsv").read_text().replace("track | ", ""))
    assert "Only whole rows can be struck" in mmtcheck(*arguments, status=2).err


@pytest.mark.parametrize(
    ("language", "before", "word", "rival"),
    [("en", "In a ", "area", "In an area."), ("en", "An ", "field", "A field."), ("de", "an ", "Land", "an Land.")],
)
def test_an_english_rival_has_the_right_article(language, before, word, rival):
    assert with_word(f"{before}x.", slice(len(before), -1), word, language) == rival


def test_turkish_capitals_make_no_third_translation_and_no_wrong_rival(mmtcheck):
    rows, features = choices.make()
    for line, row in enumerate(rows):
        caption = row.caption.replace("wall", "iskele").replace("fence", "ırmak")
        rows[line] = row._replace(caption=caption[0].replace("i", "İ").upper() + caption[1:])
    mmtcheck(*choices.save(rows, features), "--lang", "tr")
    assert "iskele | ırmak" in [row["translations"] for row in table("found/choices.tsv")]
    starts = {line["rival"].split()[0] for line in table("found/test/test.tsv")}
    assert {"İskele", "Irmak"} <= starts
    assert "Iskele" not in starts


def test_a_user_s_file_is_not_replaced(mmtcheck, arguments):
    write("found/choices.tsv", "mine")
    assert "not ours" in mmtcheck(*arguments, status=2).err


def test_the_report_shows_photos_of_each_translation_and_keeps_text_as_text(mmtcheck):
    rows, features = choices.make()
    rows = [row._replace(caption=f"=<script>{row.caption}") for row in rows]
    mmtcheck(*choices.save(rows, features, with_photos=True))
    page = Path("found/report.html").read_text()
    assert page.count('<img src="data:image/jpeg') == 6 * sum(map(len, VISIBLE.values()))
    assert "<mark>freezer</mark>" in page
    assert "<script" not in page
    assert "\t=" not in Path("found/test/test.tsv").read_text()


def test_the_first_version_of_the_summary_opens():
    found = Summary.load(ROOT / "tests/stored/5/discovery.json")
    assert {choice.source for choice in found.choices} == VISIBLE.keys()
