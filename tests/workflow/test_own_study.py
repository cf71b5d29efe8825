"""A user's captions, photos, fusion module and outputs, from their own folder, by the manual's examples."""

import shutil
from pathlib import Path

import pytest

from support.files import table, write
from support.workflow import AFTER_DECODING, examples_in, own_corpus, planned, snakemake

SHRUNK = """
extends: pets.yaml
seeds: [1]
systems: [attentive, theirs]
corpus_definitions:
  other: {captions: other.csv, photos: photos, translator: neutralise}
split: {valid: 10, test: 12}
features: {backbone: test_resnet, pretrained: false, image_size: 64}
model: {encoder_layers: 1, decoder_layers: 1, width: 16, feed_forward: 16}
training: {max_epochs: 1}
search: {beam: 1, max_length: 8}
wrong_images: {draws: 1}
system_definitions:
  attentive: {fusion: "my_fusion:AttendToImage"}
  theirs: {outputs: outputs, label: "<b>R&D_1</b>"}
"""
STUDY = ["--config", "study=small.yaml"]


@pytest.fixture(scope="module")
def own_study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("my study")
    own_corpus(folder)
    shutil.copy(folder / "captions.csv", folder / "other.csv")
    write(folder / "pets.yaml", examples_in("tutorial.md", "yaml")[1])
    write(folder / "my_fusion.py", examples_in("studies.md", "python")[0])
    write(folder / "small.yaml", SHRUNK)
    snakemake(folder, "test_sets", *STUDY)
    assert (folder / "results/small/pets/test/pets/mmtcheck-blank.bmp").exists()
    references = (folder / "results/small/pets/test/pets/reference.txt").read_text()
    write(folder / "outputs/pets/right.txt", references.strip())
    write(folder / "outputs/pets/wrong1.txt", references.strip().replace("She", "He").replace(" her ", " his "))
    snakemake(folder, *STUDY)
    return folder


@pytest.fixture
def copy(own_study):
    return Path(shutil.copytree(own_study, "a copy"))


def test_an_own_fusion_and_outputs_made_elsewhere_are_rows_of_table_2(own_study):
    attentive, theirs = table(own_study / "results/table2.tsv")
    assert "NA" not in (attentive["pets_bleu_drop"], attentive["other_gender_accuracy"])
    female = (own_study / "outputs/pets/right.txt").read_text().count("She")
    assert float(theirs["pets_gender_accuracy_drop"]) == pytest.approx(100 * female / 12, abs=1e-3)
    assert (theirs["pets_bleu"], theirs["other_bleu"]) == ("100.0", "NA")


def test_a_label_stays_text_in_the_page_and_in_latex(own_study):
    assert "&lt;b&gt;R&amp;D_1" in (own_study / "results/small/report.html").read_text()
    assert r"\textless{}b\textgreater{}R\&D\_1" in (own_study / "results/small/table2.tex").read_text()


def test_an_output_under_a_mistyped_name_is_named(copy, mmtcheck):
    (copy / "outputs/pets/wrong1.txt").rename(copy / "outputs/pets/wrong_1.txt")
    run = ["--run", "theirs", 1, copy / "outputs"]
    said = mmtcheck("evaluate", "--test", copy / "results/small/pets/test/pets", *run, "-o", "scores.json").err
    assert "wrong_1.txt is not scored: no image list has that name. Did you mean 'wrong1'?" in said


def test_an_edited_caption_reruns_its_own_corpus_and_encodes_no_photo(copy):
    def dates(pattern):
        return {path: path.stat().st_mtime_ns for path in copy.glob(pattern)}

    features, models = dates("results/cache/features/**/*.npy"), dates("results/**/model.safetensors")
    write(copy / "other.csv", (copy / "other.csv").read_text().replace("ball near a ball", "ball near a goal"))
    snakemake(copy, *STUDY)
    assert features
    assert dates("results/cache/features/**/*.npy") == features
    assert [path.parts[3] for path, date in dates("results/**/model.safetensors").items() if date != models[path]] == [
        "other"
    ]


def test_touched_captions_and_photos_rerun_nothing_but_an_edited_fusion_retrains(copy):
    for name in ("captions.csv", "photos/3.jpg", "my_fusion.py"):
        (copy / name).touch()
    assert not planned(copy, *STUDY)
    write(copy / "my_fusion.py", (copy / "my_fusion.py").read_text(), "# edited")
    assert planned(copy, *STUDY) == AFTER_DECODING | {"train": 2, "decode": 2, "evaluate": 2}


def test_a_broken_photo_is_named(copy):
    (copy / "photos/7.jpg").write_bytes(b"<html>")
    cause, log = snakemake(copy, *STUDY, status=1).splitlines()[-2:]
    assert (cause.startswith("error:"), "7.jpg" in cause) == (True, True)
    assert "7.jpg" in (copy / log.removeprefix("The log is ")).read_text()
