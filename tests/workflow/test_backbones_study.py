"""Systems with backbones and features of their own in one table, with case kept."""

import json
import os
from pathlib import Path

import numpy as np
import timm

from support.files import table, write
from support.hub import NAME, serving
from support.servers import Server
from support.workflow import RUN, own_corpus, planned, snakemake

STUDY = """
corpus_definitions:
  mine: {captions: captions.csv, photos: photos, translator: neutralise}
systems: [brought, looking, looking_too]
system_definitions:
  brought: {fusion: gated, features: own.npz}
  looking: {fusion: selective, backbone: ./models/vit}
  looking_too: {fusion: concat, backbone: ./models/vit}
seeds: [1]
split: {valid: 10, test: 20}
text: {cased: true}
model: {encoder_layers: 1, decoder_layers: 1, width: 32, feed_forward: 32, dropout: 0}
training: {batch_tokens: 128, learning_rate: 0.01, warmup_updates: 10, max_epochs: 12, average_last: 1}
search: {beam: 1, max_length: 12}
wrong_images: {draws: 1}
"""
CONFIG = ["--config", "study=s.yaml"]


def test_fetched_weights_that_are_cut_off_are_fetched_again():
    own_corpus(Path(), 40)
    write("s.yaml", STUDY.replace("./models/vit", NAME))
    timm.models.save_for_hf(timm.create_model("test_vit"), "published", safe_serialization=True)
    folder = Path("results/cache/backbones", NAME, "model")
    with Server(serving("published")) as hub:
        run = ["env", f"HF_ENDPOINT={hub.url}", "HF_HUB_CACHE=hub", *RUN]
        snakemake(".", folder, *CONFIG, "systems=looking", command=run)
        os.truncate(folder / "model.safetensors", 1000)
        snakemake(".", folder, *CONFIG, "systems=looking", command=run)
    assert (folder / "model.safetensors").read_bytes() == Path("published/model.safetensors").read_bytes()


def test_each_system_reads_its_own_features_which_are_made_once(mmtcheck):
    own_corpus(Path(), 120)
    write("s.yaml", STUDY)
    assert "- own.npz\n    - ./models/vit" in snakemake(".", *CONFIG, status=2)
    timm.models.save_for_hf(timm.create_model("test_vit"), "./models/vit", safe_serialization=True)
    np.savez("own.npz", **{f"{number}.jpg": np.eye(5)[number % 2] * 4 for number in range(120)})
    jobs = planned(".", *CONFIG)
    assert (jobs["features"], jobs["fetch_backbone"]) == (2, 0)

    snakemake(".", *CONFIG, "systems=brought,looking")
    brought, _ = table("results/table2.tsv")
    assert float(brought["mine_gender_accuracy"]) > 90
    assert float(brought["mine_gender_accuracy_drop"]) > 20
    assert Path("results/s/mine/brought/seed1/translations/mine/right.txt").read_text().startswith(("He ", "She "))
    looking = json.loads(Path("results/s/mine/evaluation.json").read_text())["sets"]["mine"]["systems"]["looking"]
    assert {len(line["own"]["gaze"]["percent"]) for line in looking["lines"] if "gaze" in line["own"]} == {100}
    assert "bright where the model looked" in Path("results/s/report.html").read_text()

    translate = ["translate", "They hold their kite.", "--image", "photos/0.jpg", "--model"]
    assert mmtcheck(*translate, "results/s/mine/looking/seed1/model").out[0].isupper()
    assert "the file own.npz" in mmtcheck(*translate, "results/s/mine/brought/seed1/model", status=2).err
    np.savez("own.npz", **{f"{number}.jpg": np.ones(3) for number in range(120)})
    jobs = planned(".", *CONFIG, "systems=brought,looking")
    assert (jobs["features"], jobs["train"]) == (1, 1)
