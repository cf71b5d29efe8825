"""Models that are not trained here as rows of Table 2, in a study that has test sets only."""

import json
from pathlib import Path

import pytest

from support.files import table, write
from support.seeing import coloured_test, neutral
from support.workflow import example_in, planned, snakemake

STUDY = """
extends: documented.yaml
systems: [sees, blind]
system_definitions:
  sees: {model: "models:sees"}
  blind: {model: "models:blind"}
corpora: [ready, lines]
corpus_definitions:
  ready: {test_set: test.tsv}
  lines: {parallel: {test: {source: source.txt, target: target.txt, images: list.txt}}, photos: images}
"""


def test_a_study_of_test_sets_alone():
    references = coloured_test(40)
    write("source.txt", *map(neutral, references))
    write("target.txt", *references)
    write("list.txt", *(f"{number}.png" for number in range(40)))
    write("documented.yaml", example_in("check.md", "yaml"))
    study = ["--config", f"study={write('models.yaml', STUDY)}"]
    snakemake(".", *study)
    sees, blind = table("results/table2.tsv")
    for name in ("ready", "lines"):
        assert (sees[f"{name}_ranking_accuracy"], sees[f"{name}_benefit"]) == ("100.0", "helps")
        assert (sees[f"{name}_gender_accuracy_drop_verdict"], blind[f"{name}_ranking_accuracy_drop"]) == (
            "uses image",
            "0.0",
        )
    assert "Learning curves" not in Path("results/models/report.html").read_text()
    assert not planned(".", *study, "asking={threads: 1}")
    write("models.py", Path("models.py").read_text(), "# edited")
    assert planned(".", *study)["decode"] == 4
    assert "test sets only" in snakemake(".", *study, "systems=[gated]", status=2)


@pytest.mark.parametrize("system", ["concat", "transformer"])
def test_check_finds_of_a_trained_model_what_its_study_did(system, smoke, mmtcheck):
    corpus = smoke / "results/smoke/synthetic"
    flags = ["--model", corpus / system / "seed1", "--settings", "search: {beam: 2, max_length: 16}", "--json"]
    found = json.loads(mmtcheck("check", corpus / "test/synthetic", *flags, "-o", "out").out)
    [row] = [row for row in table(smoke / "results/table2.tsv") if row["system"] == system]
    for key in ["bleu", "ranking_accuracy", *["ranking_accuracy_drop"] * (system == "concat")]:
        assert found[key] == pytest.approx(float(row[f"synthetic_{key}"]), abs=1e-3)
