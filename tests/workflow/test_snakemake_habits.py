"""What someone who knows Snakemake types."""

import csv
import json
import os
import shutil
import time
from pathlib import Path

import pytest

from support.files import write
from support.workflow import SMOKE, caption, jobs_in, jobs_run, planned, snakemake

ONE_SYSTEM = [*SMOKE, "systems=[gated]"]
RUN = Path("results/smoke/synthetic/gated/seed1")
KEPT = "results/s/c/data/kept.tsv"


@pytest.fixture
def finished(smoke):
    shutil.copytree(smoke, ".", dirs_exist_ok=True)


def own_study(captions):
    corpus = {"captions": captions, "translator": "neutralise"}
    write("s.yaml", json.dumps({"corpus_definitions": {"c": corpus}, "systems": ["transformer"]}))
    return ["--config", "study=s.yaml"]


def contents():
    return {path: path.read_bytes() for path in Path("results").rglob("*") if path.is_file()}


def test_no_job_starts_for_dates_in_any_order_or_for_other_hardware_even_without_snakemake_s_folder(finished):
    shutil.rmtree(".snakemake")
    for age, path in enumerate(sorted(Path("results").rglob("*"), key=os.path.getmtime)):
        os.utime(path, (time.time() + 100 - age,) * 2)
    assert "Nothing to be done" in snakemake(".", "--cores", 7, *SMOKE, "compute={train_threads: 2, device: cpu}")


def test_a_dry_run_says_what_changed_and_changes_nothing(finished):
    before = contents()
    said = snakemake(".", "--dry-run", *SMOKE, "training={max_epochs: 1}")
    assert jobs_in(said)["train"] == 5
    assert f"Changed since {RUN}/model/model.safetensors was made: its settings" in said
    assert contents() == before
    lines = [line for line in snakemake(".", "--summary", *SMOKE).splitlines() if "\t" in line]
    assert {(row["status"], row["plan"]) for row in csv.DictReader(lines, delimiter="\t")} == {("ok", "no update")}


def test_forcerun_does_the_work_and_what_follows_keeps_its_outputs_and_logs(finished):
    log = Path("results/smoke/logs/synthetic.gated.seed1.decode.log")
    decoded = log.read_text()
    Path(".snakemake/backups", RUN, "translations").mkdir(parents=True, exist_ok=True)  # as a kill leaves it
    assert jobs_run(".", RUN / "translations", "--forcerun", "train", *ONE_SYSTEM) == {"train": 1}
    assert log.read_text() == decoded


def test_until_stops_there_and_shows_no_old_table(finished):
    said = snakemake(".", "--until", "features", *SMOKE, "features={image_size: 32}")
    assert "Study smoke: 1 job." in said
    assert "Verdict" not in said
    assert planned(".", *SMOKE, "features={image_size: 32}")["train"] == 4


def test_the_user_s_files_are_inputs_which_may_move_and_may_be_dated_tomorrow():
    write("captions.tsv", *(f"{number}.jpg\t{caption(number)}" for number in range(4)))
    study = own_study("captions.tsv")
    assert "input: captions.tsv," in snakemake(".", "--dry-run", KEPT, *study)
    assert "filter" in snakemake(".", KEPT, "--dag", "dot", *study)
    os.utime("captions.tsv", (time.time() + 86_400,) * 2)
    snakemake(".", KEPT, *study)
    Path("captions.tsv").rename("moved.tsv")
    assert not planned(".", KEPT, *own_study("moved.tsv"))

    write("moved.tsv", "1.jpg\tHe naps.")
    snakemake(".", KEPT, "--touch", *study)
    assert not planned(".", KEPT, *study)
    assert "naps" not in Path(KEPT).read_text()
