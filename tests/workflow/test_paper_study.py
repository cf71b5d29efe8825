"""The paper's whole graph, shrunk by settings only, against servers on loopback that misbehave."""

import gzip
import json
from pathlib import Path

import pytest

from mmtcheck.corpora.rows import read_rows
from mmtcheck.report.manifest import CorpusManifest, StudyManifest
from mmtcheck.report.study import table1_rows
from mmtcheck.settings.studies import load_settings
from mmtcheck.storage.files import read_lines
from mmtcheck.text.tokens import Moses
from mmtcheck.text.word_lists import load_pronouns
from support.files import photo, table, write
from support.pins import check_pins
from support.servers import Server, photos
from support.translators import service
from support.workflow import caption, planned, snakemake

PAPER = ["--config", "study=paper"]
LINKS = ["ok"] * 12 + ["moved", "busy_once", "gone", "html", "half", "noai", "removed", "loop"]


def lay_out_data(photo_server):
    raw, lists = Path("data/multi30k/data/task1/raw"), Path("data/multi30k/data/task1/image_splits")
    raw.mkdir(parents=True)
    for split, numbers in {"train": range(40), "val": range(40, 48), "test_2016_flickr": range(48, 60)}.items():
        for language, make in [("en", caption), ("de", lambda number: caption(number)[::-1])]:
            (raw / f"{split}.{language}.gz").write_bytes(gzip.compress("\n".join(map(make, numbers)).encode()))
        write(lists / f"{split}.txt", *(f"{number}.jpg" for number in numbers))
    write("data/multisense/multisense.en.txt", *map(caption, range(8)))
    write("data/multisense/multisense.de.txt", *(caption(number)[::-1] for number in range(8)))
    write("data/multisense/images.txt", *(f"{number}.jpg" for number in range(8)))
    for folder, count in [("flickr30k", 60), ("multisense", 8)]:
        Path("data", folder, "images").mkdir(parents=True)
        for number in range(count):
            Path("data", folder, "images", f"{number}.jpg").write_bytes(photo(f"{folder}{number}"))
    rows = [f"{caption(n)}\t{photo_server}/{LINKS[n % len(LINKS)]}/{n}.jpg" for n in range(100)]
    write("data/cc3m/train.tsv", *rows, f"A man and his dog.\t{photo_server}/ok/filtered.jpg")


def unreliable_google(request):
    if request.tries == 1 and "map near a box" in request.key:
        request.reply(status=429, Retry_After=1)
    else:
        service("google")(request)


def test_it_is_75_trainings():
    lay_out_data("http://127.0.0.1:9")
    assert planned(".", *PAPER)["train"] == 75


def test_one_message_lists_all_that_is_missing():
    message = snakemake(".", *PAPER, status=2)
    assert all(part in message for part in ("flickr30k/images", "multisense/images", "release.zip", "cc3m", "37 GB"))


@pytest.mark.pins
def test_every_cell_of_table_2_comes_out(monkeypatch):
    monkeypatch.setenv("CC", "no-such-compiler")  # Models this small train faster than their kernels compile.
    with Server(photos) as web, Server(unreliable_google) as google:
        lay_out_data(web.url)
        shrunk = {
            "seeds": [1],
            "systems": ["transformer", "concat_wd"],  # The smoke study has all five.
            "download": {"allow_private_hosts": True, "timeout": 5, "retries": 1},
            "backtranslation": {"translator": "google", "url": google.url},
            "split": {"valid": 10, "test": 20},
            "features": {"backbone": "test_resnet", "pretrained": False, "image_size": 64},
            "model": {"encoder_layers": 1, "decoder_layers": 1, "width": 16, "feed_forward": 16},
            "training": {"max_epochs": 1},
            "search": {"beam": 1, "max_length": 5},
            "wrong_images": {"draws": 1},
        }
        snakemake(".", "--configfile", write("shrunk.json", json.dumps(shrunk)), *PAPER)
    rows = table("results/table2.tsv")
    assert len(rows) == 2
    cells = ["test2016_bleu", "multisense_bleu"]
    cells += [f"{name}_{metric}" for name in ("multi30k_tr", "ambigcaps") for metric in ("bleu", "gender_accuracy")]
    for row in rows:
        assert "NA" not in [row[cell] for cell in cells]
        assert {row[f"{cell}_drop"] == "NA" for cell in cells} == {row["system"] == "transformer"}
    assert rows[0]["test2016_bleu_paper"] == "40.53"
    assert "not the paper's" in rows[0]["ambigcaps_bleu_note"]
    assert "/ok/filtered.jpg" not in web.seen
    assert sorted(set(google.seen.values())) == [1, 2]  # Only what was refused is asked for twice.
    assert sum(row["status"] == "ok" for row in table("results/paper/ambigcaps/manifest.tsv")) == 70
    check_pins(".", in_whole=["parallel"], in_outline=["download", "manifest"])


def test_multi30k_is_prepared_as_its_authors_did_and_counted_for_table_1(data_dir):
    data = Path("results/multi30k/multi30k/data")
    targets = [data / "text/codec.json", data / "test2016.captions.tsv"]
    snakemake(".", *targets, "--config", "study=multi30k", f"data_dir={data_dir}")
    assert len(json.loads((data / "text/codec.json").read_text())["vocabulary"]) == 9712

    tables = [data / "main.captions.tsv", data / "test2016.captions.tsv"]
    rows = [row for path in tables for row in read_rows(path)]
    for language, side in [("en", "source"), ("de", "caption")]:
        names = (f"{split}.lc.norm.tok.{language}.gz" for split in ("train", "val", "test_2016_flickr"))
        theirs = [line.split() for name in names for line in read_lines(data_dir / "multi30k/data/task1/tok" / name)]
        assert list(map(Moses(language).tokenise, (getattr(row, side) for row in rows))) == theirs

    files = dict.fromkeys(["filter_counts", "link_loss", "audit"])
    corpus = CorpusManifest(description="", evaluation="unused", tables=tables, languages=("en", "de"), **files)
    manifest = StudyManifest(study="paper", labels={}, rules=load_settings().evaluation, corpora={"multi30k": corpus})
    [row] = table1_rows(manifest, load_pronouns())
    assert list(row[1:4]) == [31_014, 369_064, 4_200]
