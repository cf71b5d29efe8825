"""Models that are not trained here as rows of Table 2, in a study that has test sets only."""

import json
from pathlib import Path

import pytest

from support.chat_server import blind as blind_model
from support.chat_server import chat_server
from support.files import table, write
from support.seeing import coloured_test, neutral
from support.workflow import examples_in, jobs_run, planned, snakemake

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
    write("documented.yaml", examples_in("studies.md", "yaml")[0])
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
    assert planned(".", *study)["decode"] == 2
    assert "test sets only" in snakemake(".", *study, "systems=[gated]", status=2)


def test_a_model_is_loaded_once_for_all_corpora_each_in_its_own_language():
    references = coloured_test(12)
    write(
        "german.tsv",
        "source\treference\timage",
        *(f"{line}\tEin Mann und ein Hund {n}.\t{n}.png" for n, line in enumerate(references)),
    )
    write(
        "counted.py",
        "print(file=open('loads', 'a'))",
        "def echo(source, photo): return source.partition(':')[0] + ' Text.'",
    )
    settings = {
        "corpus_definitions": {"a": {"test_set": "test.tsv"}, "b": {"test_set": "german.tsv", "target_language": "de"}},
        "system_definitions": {"echo": {"model": "counted:echo", "prompt": "{language}: {source}"}},
        "systems": ["echo"],
    }
    write("s.yaml", json.dumps(settings))
    snakemake(".", "--config", "study=s.yaml")
    assert Path("loads").read_text() == "\n"
    for corpus, language in [("a", "English"), ("b", "German")]:
        raw = json.loads(Path(f"results/s/{corpus}/echo/seed1/translations/{corpus}/raw.json").read_text())
        assert set(raw["right"]) == {f"{language} Text."}
    assert jobs_run(".", "results/s/table2.tsv", "--config", "study=s.yaml") == {"decode": 1}


def test_a_local_model_gets_its_max_memory_and_is_not_run_again_for_another():
    from support.tiny_vlms import save_model

    coloured_test(4)
    save_model("llava")

    def study(shares):
        systems = {"m": {"model": "model", "max_tokens": 2, "precision": "float32", "max_memory": shares}}
        settings = {"corpus_definitions": {"c": {"test_set": "test.tsv"}}, "system_definitions": systems}
        write("s.yaml", json.dumps(settings | {"systems": ["m"], "probes": []}))
        return ["results/s/c/m/seed1/translations", "--config", "study=s.yaml"]

    snakemake(".", *study({"cpu": "150kB"}))
    assert "read from the disk" in Path("results/s/logs/c.m.seed1.decode.log").read_text()
    assert not planned(".", *study({"0": "20GB", "cpu": "30GB"}))
    assert '"0": 20000000000' in snakemake(".", "-npF", *study({"0": "20GB", "cpu": "30GB"}))


def test_a_served_model_is_rechecked_on_every_run_and_its_keys_are_recorded_nowhere():
    coloured_test(40)
    url_key, option_key, keys_seen = "in-the-query", "in-the-options", set()
    study = ["results/s/table2.tsv", "--config", "study=s.yaml"]
    with chat_server(before=lambda request: keys_seen.add((request.query["key"], request.sent["api_key"]))) as server:
        served = {"model": "seer", "url": f"{server.url}/v1?key={url_key}", "options": {"api_key": option_key}}
        settings = {
            "corpus_definitions": {"c": {"test_set": "test.tsv"}},
            "system_definitions": {"served": served},
            "systems": ["served"],
            "wrong_images": {"draws": 1},
        }
        write("s.yaml", json.dumps(settings))
        said = snakemake(".", "results/s/report.html", *study[:1], "--printshellcmds", *study[1:])
        assert table(study[0])[0]["c_gender_accuracy"] == "100.0"
        assert jobs_run(".", *study) == {"decode": 1}
        server.answer.model = blind_model
        snakemake(".", *study)
    assert table(study[0])[0]["c_gender_accuracy"] == "50.0"
    assert keys_seen == {(url_key, option_key)}
    written = [path for folder in ("results", ".snakemake") for path in Path(folder).rglob("*") if path.is_file()]
    assert [path for path in written if b"in-the-" in path.read_bytes()] == []
    assert "in-the-" not in said


@pytest.mark.parametrize("system", ["concat", "transformer"])
def test_check_finds_of_a_trained_model_what_its_study_did(system, smoke, mmtcheck):
    corpus = smoke / "results/smoke/synthetic"
    flags = ["--model", corpus / system / "seed1", "--settings", "search: {beam: 2, max_length: 16}", "--json"]
    found = json.loads(mmtcheck("check", corpus / "test/synthetic", *flags, "-o", "out").out)
    [row] = [row for row in table(smoke / "results/table2.tsv") if row["system"] == system]
    for key in ["bleu", "ranking_accuracy", *["ranking_accuracy_drop"] * (system == "concat")]:
        assert found[key] == pytest.approx(float(row[f"synthetic_{key}"]), abs=1e-3)
