"""Ordinary actions that must not leave an old table in place, or lose results. test_edits.py has the rest."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from mmtcheck.errors import InputError
from mmtcheck.settings.studies import read_yaml
from mmtcheck.workflow import checksums
from mmtcheck.workflow.receipts import Receipts
from support.files import ROOT, archive, photo, table, write
from support.servers import Server, photos
from support.workflow import RUN, SMOKE, caption, from_copy, jobs_run, planned, snakemake

STUDY = ["--config", "study=s.yaml"]
OUTPUTS_ONLY = {"systems": ["theirs"], "system_definitions": {"theirs": {"outputs": "out{put}"}}}


def study(name="s.yaml", captions="captions.tsv", corpus=None, **settings):
    corpus = corpus or {"captions": captions, "translator": "neutralise"}
    write(name, json.dumps({"corpus_definitions": {"c": corpus}, "split": {"valid": 4, "test": 8}} | settings))
    return ["--config", f"study={name}"]


def test_outputs_made_elsewhere_count_by_their_content_and_only_for_their_own_test_set():
    write("cap{tions}.tsv", *(f"{number}.jpg\t{caption(number)}" for number in range(30)))
    snakemake(".", "test_sets", *study(captions="cap{tions}.tsv", **OUTPUTS_ONLY))
    references, output = Path("results/s/c/test/c/reference.txt").read_text(), Path("out{put}/c/right.txt")
    write(output, references.strip())
    write("results/table2.tsv", "another study's")
    snakemake(".", *STUDY)
    assert table("results/table2.tsv")[0]["c_gender_accuracy"] == "100.0"

    write(output, references.strip().replace("She", "He").replace(" her ", " his "))
    os.utime(output, (10**9, 10**9))
    snakemake(".", "results/s/table2.tsv", *STUDY)
    assert float(table("results/s/table2.tsv")[0]["c_gender_accuracy"]) == 100 * references.count("He ") / 8 < 100
    assert "right.txt was made for another test set" in snakemake(".", *STUDY, "split={seed: 2}", status=1)


def test_a_wildcard_where_there_may_be_none_is_refused_though_a_table_exists():
    write("results/table2.tsv", "another study's")
    write("a.en", "He naps.")
    splits = {name: {"source": "a.en", "target": "*.en"} for name in ("train", "valid", "test")}
    assert "There is no *.en" in snakemake(".", *study(corpus={"parallel": splits}, systems=["transformer"]), status=2)


def test_another_study_of_the_same_name_is_refused_but_a_moved_one_goes_on():
    write("captions.tsv", "1.jpg\tHe naps.")
    snakemake(".", "results/s/c/data/kept.tsv", *study(systems=["transformer"]))
    other = study("other/s.yaml", systems=["transformer"], seeds=[2])
    assert "other/s.yaml would overwrite them" in snakemake(".", *other, status=2)
    Path("s.yaml").unlink()
    assert not planned(".", "results/s/c/data/kept.tsv", *other)


def test_downloaded_photos_that_were_deleted_are_fetched_again_once_they_are_needed():
    index, small = "results/cache/features/s.c.main.json", {"backbone": "test_resnet", "pretrained": False}
    with Server(photos) as web:
        write("captions.tsv", *(f"{caption(number)}\t{web.url}/ok/{number}.jpg" for number in range(20)))
        corpus = {"captions": "captions.tsv", "photos": "download", "translator": "neutralise"}
        snakemake(".", index, *study(corpus=corpus, features=small, download={"allow_private_hosts": True}))
        first = Path(index).read_bytes()
        shutil.rmtree("results/cache")
        assert not planned(".", "results/s/c/data/main.captions.tsv", *STUDY)
        assert jobs_run(".", index, *STUDY).keys() == {"download", "features"}
    assert (set(web.seen.values()), Path(index).read_bytes()) == ({2}, first)


def test_settings_in_config_yaml_itself_reach_the_jobs_and_a_study_can_reset_them():
    Path("source").mkdir()
    parts = ["workflow_scripts", "rules", "studies", "profiles", "envs", "Snakefile", "config.yaml"]
    subprocess.run(["cp", "-a", *(ROOT / name for name in parts), "source"], check=True)
    text = Path("source/config.yaml").read_text().replace("source_characters: false", "source_characters: true")
    write(
        "source/config.yaml",
        text.replace("study: demo", "study: smoke").replace("corpora: null", "corpora: [synthetic]"),
    )
    codec = Path("results/smoke/synthetic/data/text/codec.json")
    snakemake(".", codec, command=[*from_copy("source"), *RUN])
    assert "source_characters" in codec.read_text()
    snakemake(".", codec, "--config", "text={source_characters: false}", command=[*from_copy("source"), *RUN])
    assert "source_characters" not in codec.read_text()


def test_thousands_of_shards_reach_the_report():
    for number in range(2176):
        archive(f"{'shards-' * 8}/{number}.tar", {"0.jpg": photo(size=(4, 4)), "0.txt": caption(number).encode()})
    write("out{put}/c/right.txt", *["He naps."] * 9)
    snakemake(".", *study(captions="shards-*/*.tar", split={"valid": 1, "test": 1}, **OUTPUTS_ONLY))
    assert Path("results/s/report.html").exists()


def test_a_store_that_has_lost_a_file_is_filled_again_and_nothing_is_trained(smoke):
    copy = Path(shutil.copytree(smoke, "copy"))
    next(copy.glob("results/cache/features/*/*.grid.npy")).unlink()
    assert jobs_run(copy, *SMOKE).keys() <= {"features", "all"}
    assert list(copy.glob("results/cache/features/*/*.grid.npy"))


def test_a_large_file_is_read_again_only_if_it_was_written_to_or_on_request(monkeypatch):
    monkeypatch.setattr(checksums, "CLOCK_TICK_NANOSECONDS", 0)

    def digest(reread=False):
        return Receipts("results/s", reread).content("photos")

    status, read = write("photos/1.jpg", "a" * 2**21).stat(), []
    first = digest()
    monkeypatch.setattr(checksums, "file_sha256", lambda path: read.append(path) or "new")
    assert (digest(), read) == (first, [])
    os.utime(write("photos/1.jpg", "b" * 2**21), ns=(status.st_atime_ns, status.st_mtime_ns))
    assert digest() != first
    digest(reread=True)
    assert len(read) == 2


def test_a_huge_study_file_is_refused_unread():
    with pytest.raises(InputError, match="over 200,000 bytes"):
        read_yaml(write("s.yaml", *(f"key{number}: 1" for number in range(300_000))))
