"""What a finished study holds, and what a change to it reruns."""

import shutil
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest

from support.files import table
from support.pins import check_pins
from support.workflow import AFTER_DECODING, SMOKE, jobs_in, planned, snakemake

SYSTEMS = ["transformer", "gated", "gated_wd", "concat", "concat_wd"]


def test_table_2_has_a_row_for_each_system_and_is_printed(smoke):
    rows = table(smoke / "results/table2.tsv")
    assert [(row["study"], row["system"], row["seeds"]) for row in rows] == [("smoke", name, "1") for name in SYSTEMS]
    metrics = ["bleu", "bleu_drop", "gender_accuracy", "gender_accuracy_drop"]
    assert list(rows[0])[3:7] == [f"synthetic_{metric}" for metric in metrics]
    assert [row["synthetic_bleu_drop"] == "NA" for row in rows] == [True, False, False, False, False]
    output = (smoke / "output.txt").read_text()
    assert "\nConcatenation + Word Dropout  " in output
    assert "Synthetic data: These results say nothing" in output
    assert "The report is results/smoke/report.html" in output


def test_the_terminal_shows_stages_and_time_left_and_the_log_has_the_rest(smoke):
    output = (smoke / "output.txt").read_text()
    assert "  Train until early stopping (5 jobs)\n" in output
    assert jobs_in(min((smoke / ".snakemake/log").iterdir()).read_text())["train"] == 5
    assert not jobs_in(output)


def test_a_drop_is_the_right_image_s_score_less_the_mean_of_the_wrong_ones(smoke):
    scores = table(smoke / "results/smoke/scores.tsv")
    for row in table(smoke / "results/table2.tsv")[1:]:
        bleu = {
            s["condition"]: float(s["value"]) for s in scores if (s["system"], s["metric"]) == (row["system"], "bleu")
        }
        drop = bleu["right"] - (bleu["wrong1"] + bleu["wrong2"]) / 2
        assert float(row["synthetic_bleu_drop"]) == pytest.approx(drop, abs=1e-3)


def test_each_job_leaves_its_time_and_memory(smoke):
    logs = list((smoke / "results/smoke/logs").glob("*.log"))
    assert len(logs) > 15
    assert all({"s", "max_rss"} <= set(table(log.with_suffix(".usage.tsv"))[0]) for log in logs)


def test_the_closing_line_says_how_to_remake_a_deleted_report(smoke):
    copy, report = shutil.copytree(smoke, "copy"), "results/smoke/report.html"
    Path(copy, report).unlink()
    assert f"ask snakemake for {report}." in snakemake(copy, *SMOKE)
    assert planned(copy, report, *SMOKE) == {"report": 1}


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ("seeds=[1,2]", {"train": 5, "decode": 5}),
        ("search={beam: 3}", {"decode": 5}),
        ("model={gate: authors_code}", {"train": 2, "decode": 2}),
        ("evaluation={resamples: 200}", {}),
    ],
)
def test_a_change_reruns_only_what_it_bears_on(smoke, change, expected):
    assert planned(smoke, *SMOKE, change) == expected | AFTER_DECODING


def test_dropping_leaks_trains_again_but_encodes_no_photo(smoke):
    jobs = planned(smoke, *SMOKE, "audit={drop_leaking: true}")
    assert (jobs["drop_leaks"], jobs["train"], jobs["audit"], jobs["features"]) == (1, 5, 0, 0)


def test_a_saved_model_is_all_that_translate_needs(smoke, mmtcheck):
    corpus = smoke / "results/smoke/synthetic"
    shutil.copy(corpus / "concat/seed1/model/model.safetensors", ".")
    source, photo, expected = (
        (corpus / name).read_text().splitlines()[0]
        for name in (
            "test/synthetic/source.txt",
            "test/synthetic/images.right.txt",
            "concat/seed1/translations/synthetic/right.txt",
        )
    )
    with tarfile.open(corpus / "data/photos.tar") as tar:
        Path(photo).write_bytes(tar.extractfile(photo).read())
    options = ["--model", ".", "--settings", "search: {beam: 2, max_length: 16}"]
    assert mmtcheck("translate", *options, "--image", photo, source).out == expected + "\n"
    assert "--image" in mmtcheck("translate", *options, source, status=2).err


def test_snakemake_s_own_report_holds_the_tables(smoke, tmp_path):
    snakemake(smoke, "--report", tmp_path / "report.zip", *SMOKE)
    names = {Path(name).name for name in zipfile.ZipFile(tmp_path / "report.zip").namelist()}
    assert {"table2.tsv", "awareness.svg"} <= names


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (["study=smoke", "training={warmup_update: 5}"], "Did you mean 'warmup_updates'?"),
        (["study=smok"], "Did you mean 'smoke'?"),
        (["study=flickr8k"], "data/flickr8k/captions.tsv"),
        (["study=smoke", "engine=fairseq"], "conda create"),
    ],
)
def test_wrong_settings_are_refused_before_any_job(settings, message):
    output = snakemake(".", "--config", *settings, status=2)
    assert message in output
    assert "Traceback" not in output
    assert not Path("results").exists()


def test_planning_a_study_or_reading_a_commands_flags_imports_nothing_heavy():
    check = "import sys; from mmtcheck.workflow import launch, manifests, params; "
    check += "from mmtcheck.commands import check, scoring, testsets; "
    check += "print(*sys.modules.keys() & {'torch', 'numba', 'matplotlib', 'scipy.sparse', 'scipy.special'})"
    assert subprocess.check_output([sys.executable, "-c", check], text=True).split() == []


@pytest.mark.pins
def test_the_sweep_and_the_controls_run_on_any_corpus(smoke):
    sweep = "ambiguity={counts: [20, 40], shares: [50, 100], updates: 5, seeds: [1]}"
    copy, targets = Path(shutil.copytree(smoke, "copy")), ["results/ambiguity.tsv", "results/table2.tsv"]
    said = snakemake(copy, *targets, *SMOKE, sweep, "systems=[gated,gated_wd,gated_noise]")
    assert "twice the count of ambiguous examples adds" in said
    cells = [(row["count"], row["share"], row["sentences"]) for row in table(copy / "results/ambiguity.tsv")]
    assert cells == [("20", "50", "40"), ("20", "100", "20"), ("40", "50", "80"), ("40", "100", "40")]
    assert table(copy / "results/smoke/synthetic/ambiguity/40-50/seed1/model/history.tsv")[-1]["updates"] == "5"
    assert {row["twin"] for row in table(copy / "results/smoke/controls.tsv")} == {"gated", "gated_noise"}
    page = (copy / "results/smoke/report.html").read_text()
    assert all(text in page for text in ("against Gated Fusion on Noise", "Word Dropout, against Gated", "male bias"))
    check_pins(copy, in_whole=["sample"], in_outline=["sweep"])
