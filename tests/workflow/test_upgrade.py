"""A study that a release finished, by that release's own code, goes on under today's."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from support.files import ROOT, table, unpack, write
from support.seeing import FUNCTIONS
from support.workflow import AFTER_DECODING, RUN, SMOKE, caption, from_copy, jobs_run, planned, snakemake

STUDY = [*SMOKE, "systems=[transformer,concat]"]
TRANSLATIONS = Path("results/smoke/synthetic/concat/seed1/translations")
MODEL = TRANSLATIONS.with_name("model") / "model.safetensors"


def contents(pattern):
    return {path: path.read_bytes() for path in Path("results").glob(pattern)}


def dates(*patterns):
    return {path: path.stat().st_mtime_ns for pattern in patterns for path in Path("results").glob(pattern)}


def run_release(release, *arguments):
    tar = Path("release.tar").absolute()
    if subprocess.run(["git", "-C", ROOT, "archive", "-o", tar, release], capture_output=True).returncode:
        pytest.skip(f"needs a clone with the commit {release}")
    unpack(tar, "release")
    snakemake(".", *arguments, command=[*from_copy("release"), *RUN])


def test_a_study_of_the_first_release_trains_and_encodes_nothing_and_translates_as_it_did():
    run_release("0fc13fe", *STUDY)
    costly = ["**/model.safetensors", "cache/features/**/*.*", "**/subwords.tsv"]
    made, translations, [*_, row] = dates(*costly), contents("**/translations/*/*.txt"), table("results/table2.tsv")
    assert len(translations) == 1 + 5

    bare, emptied, changed = (Path(shutil.copytree(".", f"../{Path.cwd().name}-{name}")) for name in "abc")
    shutil.rmtree(bare / ".snakemake")
    shutil.rmtree(emptied / "results/cache")
    for copy in (bare, emptied):
        assert "train" not in jobs_run(copy, TRANSLATIONS, *STUDY, "search={beam: 1}")
    for _ in ("with .snakemake/", "without"):
        assert planned(changed, MODEL, *STUDY, "training={max_epochs: 1}")["train"] == 1
        shutil.rmtree(changed / ".snakemake")
    assert "train" in jobs_run(changed, MODEL, *STUDY, "training={max_epochs: 1}")

    ran = jobs_run(".", *STUDY)
    assert ran.keys().isdisjoint(["train", "features", "prepare"])
    assert ran["decode"] == 2
    assert dates(*costly) == made
    assert contents("**/translations/*/*.txt") == translations
    upgraded = table("results/table2.tsv")[-1]
    assert row.keys() <= upgraded.keys()
    assert list(upgraded.items())[:7] == list(row.items())[:7]


def test_a_model_of_the_second_release_stays_until_its_settings_change():
    run_release("32e31a8", MODEL, *STUDY)
    shutil.rmtree(".snakemake")
    assert planned(".", MODEL, *STUDY, "training={max_epochs: 1}") == {"train": 1}
    assert "Nothing to be done" in snakemake(".", MODEL, *STUDY)
    assert MODEL.with_name(".model.safetensors.receipt.json").exists()


def test_a_study_of_the_third_release_is_only_decoded_and_evaluated_again():
    write("models.py", FUNCTIONS)
    function = "system_definitions: {sees: {model: 'models:sees'}}"
    write("s.yaml", "extends: smoke", "systems: [transformer, concat, sees]", function)
    study = ["--config", "study=s.yaml"]
    run_release("db72ae5", *study)
    costly = ["**/model.safetensors", "cache/features/**/*.*"]
    made, translations, rows = dates(*costly), contents("**/translations/*/*.txt"), table("results/table2.tsv")
    assert len(translations) == 1 + 5 + 6
    Path("calls").unlink()

    assert jobs_run(".", *study) == {"test_set": 1, "decode": 3, **AFTER_DECODING}
    assert 0 < len(Path("calls").read_text().splitlines()) <= 2 * 180  # the function's recheck
    assert dates(*costly) == made
    assert contents("**/translations/*/*.txt") == translations
    for row, upgraded in zip(rows, table("results/table2.tsv"), strict=True):
        assert row.keys() <= upgraded.keys()
        scores = [column for column in row if column.endswith(("bleu", "chrf", "accuracy", "drop"))]
        assert [upgraded[column] for column in scores] == [row[column] for column in scores]


def test_a_study_that_google_translated_by_default_stops_until_that_is_named_and_then_does_nothing():
    captions = [caption(number) for number in range(100)]
    write("c.tsv", *(f"{number}.jpg\t{text}" for number, text in enumerate(captions)))
    # With every caption in the cache, no request is sent.
    records = (json.dumps({"format": 1, "text": text, "translation": text[::-1]}) for text in captions)
    write("results/cache/translations/google-tr/1.jsonl", *records)
    settings = ["extends: smoke", "corpora: [c]", "systems: [transformer]", "training: {max_epochs: 2}"]
    write("s.yaml", *settings, "corpus_definitions: {c: {captions: c.tsv}}")
    study = ["results/s/c/transformer/seed1/model/model.safetensors", "--config", "study=s.yaml"]
    run_release("32e31a8", *study)

    assert "add `translator: google`" in snakemake(".", *study, status=2)
    write("s.yaml", *settings, "corpus_definitions: {c: {captions: c.tsv, translator: google}}")
    assert "Nothing to be done" in snakemake(".", *study)


@pytest.mark.parametrize("version", ["2", "3"])
def test_a_stored_study_is_current_until_its_captions_change(version):
    """The second has release 0.2.0's records, and the third has receipts."""
    shutil.copytree(ROOT / "tests/stored" / version / "study", ".", dirs_exist_ok=True)
    study = ["results/s/c/data/text/codec.json", "--config", "study=s.yaml"]
    said = snakemake(".", "--dry-run", *study)
    assert "Nothing to be done" in said or set(re.findall("was made: (.*)", said)) == {"mmtcheck's code"}
    write("captions.tsv", "1.jpg\tHe naps.")
    assert re.search("kept.tsv was made: .*captions.tsv", snakemake(".", "--dry-run", *study))
