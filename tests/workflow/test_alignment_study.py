"""results/alignment.tsv and results/ebmt.tsv, on the generated languages."""

from pathlib import Path

import pytest

from support.files import table
from support.pins import check_pins
from support.workflow import planned, snakemake

TARGETS = ["results/alignment.tsv", "results/ebmt.tsv"]


@pytest.mark.pins
def test_both_tables_come_out_labelled_synthetic_and_only_once():
    snakemake(".", *TARGETS)
    rows = table("results/alignment.tsv")
    assert {row["bitext"] for row in rows} == {"synthetic"}
    f1 = {row["method"]: float(row["f1"]) for row in rows if row["weights"] in ("NA", "tuned")}
    assert f1["random"] < f1["positional"] < f1["spa"] <= f1["spa-top10"] <= f1["oracle"]
    assert sum(row["weights"].startswith(("only", "without")) for row in rows) == 8
    assert {row["links"] for row in rows if row["method"] in ("word", "comb")} == {"hmm"}
    strict, generous = (row for row in rows if row["method"] == "gold")
    assert (strict["precision"], generous["recall"]) == ("1.0", "1.0")
    assert "The data is synthetic" in Path("results/alignment.html").read_text()
    overview = {(row["text"], row["method"]): row for row in table("results/alignment_overview.tsv")}
    assert float(overview["seen", "spa"]["f1"]) == next(
        float(r["f1"]) for r in rows if (r["method"], r["weights"]) == ("spa", "tuned")
    )
    assert 0 < float(overview["unseen", "word"]["alignment_error_rate"]) < 0.5

    translated = {row["aligner"]: row for row in table("results/ebmt.tsv")}
    assert float(translated["spa"]["bleu"]) > float(translated["word-for-word"]["bleu"])
    assert float(translated["spa"]["p_against_word_for_word"]) < 0.05
    whole, *ablated = table("results/alignment/synthetic/ebmt/ablation.tsv")
    assert float(whole["percent_gain"]) == pytest.approx(float(translated["spa"]["percent_over_heuristic"]), abs=0.06)
    assert all(row["heuristic_bleu"] != whole["heuristic_bleu"] for row in ablated)
    assert not planned(".", *TARGETS)
    aligning = ["dictionary", "tune_aligner", "compare_aligners", "alignment_report", "compare_ebmt"]
    check_pins(".", in_whole=["generate_bitext"], in_outline=aligning)


def test_real_sets_are_taken_from_data_dir(data_dir):
    jobs = planned(".", *TARGETS, "--config", f"data_dir={data_dir}")
    assert (jobs["compare_aligners"], jobs["compare_ebmt"], jobs["generate_bitext"]) == (2, 1, 0)


def test_a_missing_set_is_named():
    assert "fr-en/train20k.fr.xz" in snakemake(".", *TARGETS, "--config", "bitexts=[fr-en]", status=2)
