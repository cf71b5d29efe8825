import json
import random
from pathlib import Path

import pytest

from mmtcheck.corpora.rows import Row, read_rows, write_rows
from support.files import table, write
from support.scoring import score
from support.seeing import coloured_test, neutral
from support.workflow import planned, snakemake

PEOPLE = [("man", "男人"), ("man", "人"), ("woman", "女人"), ("woman", "女士"), ("boy", "男孩"), ("girl", "女孩")]
DEEDS = {"runs": "跑", "swims": "游泳", "sleeps": "睡觉", "sings": "唱歌", "eats": "吃饭"}
PLACES = {"outside": "在外面", "here": "在这里", "today": "今天", "again": "又"}


def hide(mmtcheck, rows, *flags):
    write_rows(Path("pairs.tsv"), rows)
    mmtcheck("hide", "pairs.tsv", "-o", "hidden.tsv", "--found", "found.json", *flags)
    return read_rows(Path("hidden.tsv")), json.loads(Path("found.json").read_text())


def test_in_chinese_the_whole_noun_goes_marked_or_not_and_a_hint_that_is_left_is_named(mmtcheck):
    rng, rows, expected = random.Random(0), [], []
    for _ in range(600):
        (noun, word), deed, place = (rng.choice(list(choices)) for choices in (PEOPLE, DEEDS, PLACES))
        bearded = noun == "man" and rng.random() < 0.3
        before, after = "胡子" * bearded, PLACES[place] + DEEDS[deed] + "。"
        rows.append(Row(f"{'Bearded ' * bearded}{noun} {place} {deed}.", source=before + word + after))
        expected.append(rows[-1]._replace(source=f"{before}█{after}"))
    hidden, found = hide(mmtcheck, rows, "--words", "gender", "--languages", "zh", "en")
    assert hidden == expected
    assert (found["missed"], found["masked"].keys()) == (0, {word for _, word in PEOPLE})
    assert {word: hint["tells"] for word, hint in found["hints"].items()} == {"胡子": "male"}


def test_in_chinese_no_classifier_is_masked_and_no_part_of_a_word(mmtcheck):
    rng, rows, expected = random.Random(0), [], []
    places = PLACES | {"sidewalk": "在人行道上", "guitar": "拿着吉他"}
    for _ in range(600):
        (noun, word), deed, place = (rng.choice(list(choices)) for choices in (PEOPLE, DEEDS, places))
        after = places[place] + DEEDS[deed] + "。"
        rows.append(Row(f"A {noun} {place} {deed}.", source=f"一个{word}{after}"))
        expected.append(f"一个█{after}")
    hidden, _ = hide(mmtcheck, rows, "--words", "gender", "--languages", "zh", "en")
    assert [row.source for row in hidden] == expected


@pytest.mark.parametrize("words", [["--words", "Colour"], ["--words", "mine.txt"], ["--list", "red", "blue", "green"]])
def test_an_english_source_loses_just_the_words(words, mmtcheck):
    write("mine.txt", "Red", "blue", "", "green")
    rows = [Row("Ein Hut.", source="Red, blue green hats and a reddish one.")]
    [row], _ = hide(mmtcheck, rows, *words, "--languages", "en", "de")
    assert row.source == "█, █ hats and a reddish one."


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["colours", "en", "de"], "Did you mean 'colour'?"),
        (["colour", "fr", "de"], "English"),
        (["colour", "en", "de"], "No source"),
    ],
)
def test_what_would_hide_nothing_is_refused(flags, message, mmtcheck):
    write_rows(Path("pairs.tsv"), [Row("Ein Hut.", source="A hat.")])
    command = ["hide", "pairs.tsv", "-o", "hidden.tsv", "--words", flags[0], "--languages", *flags[1:]]
    assert message in mmtcheck(*command, status=2).err


@pytest.mark.parametrize("line", ["red, blue", "red;blue", "red\tblue", "red blue"])
def test_a_file_with_several_words_on_a_line_is_refused_lest_only_the_first_be_hidden(line, mmtcheck):
    write("mine.txt", "green", line)
    write_rows(Path("pairs.tsv"), [Row("Ein Hut.", source="A red, blue and green hat.")])
    command = ["hide", "pairs.tsv", "-o", "hidden.tsv", "--words", "mine.txt", "--languages", "en", "de"]
    assert "mine.txt, line 2" in mmtcheck(*command, status=2).err
    assert not Path("hidden.tsv").exists()


def test_hidden_word_accuracy_counts_the_references_words(mmtcheck):
    references, output = (
        ["A red and blue kite.", "A green hat.", "A dog."],
        ["A Red kite.", "A green hat.", "A red dog."],
    )
    found = score(mmtcheck, references, output, flags=["--settings", "evaluation: {hidden_words: colour}"])
    assert found["hidden_accuracy"] == pytest.approx(200 / 3)


def test_a_study_hides_before_it_trains_or_tests_and_reports_it():
    references = coloured_test(40)
    write("source.txt", *map(neutral, references))
    write("target.txt", *references)
    write("list.txt", *(f"{number}.png" for number in range(40)))
    split = "{source: source.txt, target: target.txt, images: list.txt}"
    write("others.txt", *(f"other{number}.png" for number in range(40)))
    splits = f"{{train: {split.replace('list', 'others')}, valid: {split}, test: {split}}}"
    corpus = f"{{parallel: {splits}, photos: images, source_language: en, hide: colour}}"
    write("s.yaml", f"corpus_definitions: {{c: {corpus}}}", "system_definitions: {sees: {model: 'models:sees'}}")
    assert planned(".", "results/s/c/data/text/codec.json", "--config", "study=s.yaml")["hide"] == 1
    snakemake(".", "--config", "study=s.yaml", "systems=[sees]")
    assert Path("results/s/c/test/c/source.txt").read_text().count("█") == 40
    assert table("results/table2.tsv")[0]["c_hidden_accuracy"] == "0.0"
    assert "80 sentences have a hidden word, and 0 of them" in Path("results/s/report.html").read_text()
