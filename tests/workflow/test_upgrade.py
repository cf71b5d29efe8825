"""A study that a release finished, by that release's own code, goes on under today's."""

import io
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest

from support.files import ROOT, table
from support.workflow import SMOKE, jobs_run, planned, snakemake

RELEASES = ["0fc13fe", "32e31a8"]
STUDY = [*SMOKE, "systems=[transformer,gated,concat]"]
TRANSLATIONS = Path("results/smoke/synthetic/gated/seed1/translations")


def contents(pattern):
    return {path: path.read_bytes() for path in Path("results").glob(pattern)}


def dates(*patterns):
    return {path: path.stat().st_mtime_ns for pattern in patterns for path in Path("results").glob(pattern)}


@pytest.mark.parametrize("release", RELEASES)
def test_a_finished_study_trains_and_encodes_nothing_and_translates_as_it_did(release):
    archive = subprocess.run(["git", "-C", ROOT, "archive", release], capture_output=True)
    if archive.returncode:
        pytest.skip(f"needs a clone with the commit {release}")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as tar:
        tar.extractall("release", filter="data")
    snakemake(".", *STUDY, before=["env", f"PYTHONPATH={Path('release/workflow_scripts').resolve()}"])
    costly = ["**/model.safetensors", "cache/features/**/*.*", "**/subwords.tsv"]
    made, translations, [*_, row] = dates(*costly), contents("**/translations/*/*.txt"), table("results/table2.tsv")
    assert len(translations) == 1 + 2 * 5

    bare, emptied, changed = (Path(shutil.copytree(".", f"../{Path.cwd().name}-{name}")) for name in "abc")
    shutil.rmtree(bare / ".snakemake")
    shutil.rmtree(emptied / "results/cache")
    for copy in (bare, emptied):
        assert "train" not in jobs_run(copy, TRANSLATIONS, *STUDY, "search={beam: 1}")
    for _ in ("with .snakemake/", "without"):
        model = TRANSLATIONS.with_name("model") / "model.safetensors"
        assert planned(changed, model, *STUDY, "training={max_epochs: 1}")["train"] == 1
        shutil.rmtree(changed / ".snakemake")
    assert "train" in jobs_run(changed, model, *STUDY, "training={max_epochs: 1}")

    assert jobs_run(".", *STUDY).keys().isdisjoint(["train", "features", "prepare"])
    snakemake(".", "--forcerun", "decode", *STUDY)
    assert dates(*costly) == made
    assert contents("**/translations/*/*.txt") == translations
    upgraded = table("results/table2.tsv")[-1]
    assert row.keys() <= upgraded.keys()
    assert list(upgraded.items())[:7] == list(row.items())[:7]
