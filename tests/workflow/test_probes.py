"""The probes of a study, from photos to scores, on a model whose answers are known."""

from pathlib import Path

import pytest
from PIL import Image

from support.files import table, write
from support.workflow import caption, jobs_run, snakemake

# The men's photos are the blank picture's own grey, and the women's are red.
STUDY = """
corpus_definitions:
  plain: {captions: captions.csv, photos: photos, translator: neutralise}
systems: [gated]
seeds: [1]
features: {backbone: test_resnet, pretrained: false, image_size: 32}
model: {encoder_layers: 1, decoder_layers: 1, heads: 2, width: 32, feed_forward: 32, dropout: 0}
training: {batch_tokens: 128, learning_rate: 0.01, warmup_updates: 20, max_epochs: 15, average_last: 1}
search: {beam: 1, max_length: 16}
wrong_images: {draws: 1}
"""


def test_the_other_gender_s_photo_gives_the_other_gender_and_a_blank_one_the_gender_that_it_looks_like():
    Path("photos").mkdir()
    rows = []
    for number in range(240):
        split = "train" if number < 200 else "val" if number < 210 else "test"
        Image.new("RGB", (40, 40), "red" if number % 2 else (128, 128, 128)).save(f"photos/{number}.png")
        if split != "test" or number % 2 == 0 or number < 220:  # 15 men and 5 women
            rows.append(f"{number}.png,{caption(number)},{split}")
    write("captions.csv", "image,caption,split", *rows)
    snakemake(".", "results/probes/scores.tsv", "--config", f"study={write('probes.yaml', STUDY)}")

    scores = {(row["condition"], row["metric"]): row["value"] for row in table("results/probes/scores.tsv")}
    expected = {
        ("right", "gender_accuracy"): 100,
        ("other_gender", "gender_accuracy"): 0,
        ("other_gender", "changed"): 100,
        ("blank", "male_accuracy"): 100,
        ("blank", "female_accuracy"): 0,
        ("blank", "gender_accuracy"): 75,
        ("blank", "changed"): 25,
        ("right", "ranking_accuracy"): 100,
        ("other_gender", "ranking_accuracy"): 0,
        ("blank", "ranking_accuracy"): 75,
    }
    assert {key: float(scores[key]) for key in expected} == pytest.approx(expected)

    write("mine.py", "from PIL import Image", "def paint(photo): return Image.new('RGB', photo.size, 'red')")
    study = ["results/probes/scores.tsv", "--config", "study=probes.yaml", "probes=[blur,mine:paint]"]
    assert jobs_run(".", *study) == {"test_set": 1, "decode": 1, "evaluate": 1, "tables": 1}
    [row] = table("results/probes/table2.tsv")
    assert (row["plain_blur_drop"], row["plain_mine:paint_drop"]) == ("0.0", "75.0")
    assert "plain_blank_drop" not in row

    write("mine.py", "def paint(photo): return photo")
    assert jobs_run(".", *study) == {"decode": 1, "evaluate": 1, "tables": 1}
    assert table("results/probes/table2.tsv")[0]["plain_mine:paint_drop"] == "0.0"
