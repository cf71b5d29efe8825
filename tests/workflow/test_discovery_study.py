"""A study whose corpus has `discover`, and one whose captions are tested on line-aligned files."""

import json
import shutil
from pathlib import Path

import pytest

from support import choices
from support.choices import VISIBLE
from support.files import table, write
from support.pins import check_pins
from support.workflow import jobs_run, planned, snakemake

STUDY = ["--config", "study=mine.yaml"]


def write_corpus(photos):
    rows, features = choices.make(photos)
    rows[2:12] = [row._replace(split="valid") for row in rows[2:12]]
    choices.save(rows, features, with_photos=True)
    return rows


def write_study(*lines):
    corpus = [
        "captions: corpus.tsv",
        "columns: {caption: reference, source: source}",
        "source_language: tr",
        "keep: all",
    ]
    write(
        "mine.yaml",
        "corpus_definitions:",
        "  words:",
        *(f"    {line}" for line in [*corpus, "photos: photos", "features: features.npz", *lines]),
        "systems: [transformer, gated]",
        "seeds: [1]",
        "model: {encoder_layers: 1, decoder_layers: 1, heads: 2, width: 32, feed_forward: 64, dropout: 0}",
        "training: {batch_tokens: 512, learning_rate: 0.01, warmup_updates: 10, max_epochs: 2, average_last: 1}",
        "search: {beam: 1, max_length: 12}",
        "wrong_images: {draws: 1}",
        "probes: []",
    )


@pytest.mark.pins
def test_the_set_joins_table_2_and_striking_a_choice_trains_nothing():
    write_corpus(700)
    write_study("discover: true")
    snakemake(".", *STUDY)
    check_pins(".", in_whole=["discover"])
    text_only, gated = table("results/table2.tsv")
    assert 0 <= float(text_only["natural_hidden_accuracy"]) < 70
    assert gated["natural_hidden_accuracy_drop"] != "NA"
    assert gated["natural_leading_metric"] == "ranking_accuracy"
    assert 'href="words/discovery/report.html"' in Path("results/mine/report.html").read_text()
    words = Path("results/mine/words/test/natural/word.txt")
    assert set(words.read_text().split()) == {word for both in VISIBLE.values() for word in both}
    assert not planned(".", *STUDY)

    rows = Path("results/mine/words/discovery/choices.tsv").read_text().splitlines()
    write("kept.tsv", *(row for row in rows if not row.startswith("yol")))
    write_study("discover: kept.tsv")
    jobs = jobs_run(".", *STUDY)
    assert (jobs["discover"], jobs["test_set"], jobs["train"]) == (1, 1, 0)
    assert "road" not in words.read_text()


def test_a_weighted_system_follows_the_choices_and_each_guidance_is_a_row_of_the_same_model():
    write_corpus(700)
    write_study("discover: true")
    study = [*STUDY, "systems=[transformer, gated, gated_cw]"]
    snakemake(".", *study)
    plain = table("results/table2.tsv")
    assert plain[1]["natural_photo_bits"] != plain[2]["natural_photo_bits"]
    groups = {row["value"] for row in table("results/mine/by.tsv") if row["by"] == "frequency"}
    assert groups == {"commonest", "rarer"}

    jobs = jobs_run(".", *study, "search={guidance: [1, 1.5]}")
    assert (jobs["train"], jobs["decode"]) == (0, 2)
    rows = {row["system"]: row for row in table("results/table2.tsv")}
    assert list(rows) == ["transformer", "gated", "gated-guidance1.5", "gated_cw", "gated_cw-guidance1.5"]
    assert [row["guidance"] for row in rows.values()] == ["1.0", "1.0", "1.5", "1.0", "1.5"]
    assert rows["gated"]["natural_photo_bits"] == plain[1]["natural_photo_bits"]
    assert rows["gated-guidance1.5"]["natural_photo_bits"] != plain[1]["natural_photo_bits"]
    assert "What does guidance gain?" in Path("results/mine/report.html").read_text()

    snakemake(".", *STUDY, "search={guidance: 1.5}")
    assert table("results/table2.tsv")[1]["natural_photo_bits"] == rows["gated-guidance1.5"]["natural_photo_bits"]
    assert "Gated Fusion, guidance 1.5" in Path("results/mine/table2.md").read_text()

    models = [f"results/mine/words/{system}/seed1/model/model.safetensors" for system in ("gated", "gated_cw")]
    before = [Path(model).read_bytes() for model in models]
    found = Path("results/mine/words/discovery/choices.tsv").read_text().splitlines()
    write("kept.tsv", *found)
    write_study("discover: kept.tsv")
    jobs = jobs_run(".", *models, *study)
    assert (jobs["discover"], jobs["train"]) == (1, 0)
    write("kept.tsv", *(row for row in found if not row.startswith("yol")))
    assert jobs_run(".", *models, *study)["train"] == 1
    assert [Path(model).read_bytes() == old for model, old in zip(models, before, strict=True)] == [True, False]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (["systems=[gated_cw]"], "the setting `discover: true`"),
        (["systems=[gated_cw]", "engine=fairseq"], "which fairseq cannot train with"),
        (["search={guidance: 2}", "engine=fairseq"], "fairseq runs cannot be guided"),
        (["search={guidance: '1,5'}"], "one number or two"),
        (["search={guidance: [1, 2]}", "system_definitions={gated-guidance2: {fusion: gated}}"], "Rename your system"),
    ],
)
def test_a_remedy_that_cannot_work_is_refused_before_any_job(settings, message):
    write_corpus(70)
    write_study()
    assert message in snakemake(".", *STUDY, *settings, status=2)


def test_a_corpus_that_is_too_small_leaves_the_set_out_and_says_so():
    write_corpus(70)
    write_study("discover: true")
    assert "There is no test set natural" in snakemake(".", *STUDY)
    assert not [column for column in table("results/table2.tsv")[0] if column.startswith("natural")]
    assert "too small to tell" in Path("results/mine/report.html").read_text()


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["discover: true", "hide: colour"], "no `hide`"),
        (["discover: kept.tsv"], "- kept.tsv"),
        (
            ["discover: true", "parallel: {test: {source: corpus.tsv, target: corpus.tsv}}"],
            "`images` of its test split",
        ),
        (["discover: true", "parallel: {natural: {source: a, target: b}}"], "Rename it"),
    ],
)
def test_what_cannot_work_is_refused_before_any_job(lines, message):
    write_corpus(70)
    write_study(*lines)
    assert message in snakemake(".", *STUDY, "systems=[transformer]", status=2)


def test_line_aligned_files_take_the_place_of_the_captions_test_split():
    rows = write_corpus(70)
    shutil.copytree("photos", "more")
    tested = [*rows[:2], *rows[-6:]]
    for ending, field in [("tr", "source"), ("en", "caption"), ("images", "image")]:
        write(f"test.{ending}", *(getattr(row, field) for row in tested))
    write_study("parallel: {test: {source: test.tr, target: test.en, images: test.images, photos: more}}")
    snakemake(".", *STUDY)
    assert Path("results/mine/words/test/words/reference.txt").read_text() == Path("test.en").read_text()
    main = table("results/mine/words/data/main.captions.tsv")
    assert {row["split"] for row in main} == {"train", "valid"}
    assert "0.png" not in {row["image"] for row in main}
    assert json.loads(Path("results/mine/words/evaluation.json").read_text())["sets"]["words"]["sentences"] == 8
    assert "removing -" not in Path("results/mine/report.html").read_text()
