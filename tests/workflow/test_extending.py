"""A new metric and a new kind of system: in a copy of the source, one module and one line in a registry each."""

import json
import shutil
import subprocess
from pathlib import Path

from support.files import ROOT, table, write
from support.processes import MMTCHECK
from support.workflow import RUN, SMOKE, from_copy, snakemake

METRIC = """
from mmtcheck.evaluation.metrics.interface import Metric, by_sentence

@by_sentence
def count(references, line, translations):
    return [[text.startswith("They"), 1] for text in translations]

THEY = Metric("they_first", "share of they", count)
"""
SYSTEM = """
from mmtcheck.evaluation.runs import Run
from mmtcheck.systems.interface import System
from mmtcheck.vision.photos import read_photos

class Parrot(System):
    def fits(self):
        return self.definition.model == "parrot"

    def answer(self, test, supplies):
        assert len(dict(read_photos(supplies.photos, test.images["right"]))) == 40
        return Run({draw: test.references if draw == "right" else test.sources for draw in test.images})
"""


def add(module, text, name, before):
    path = Path("source/workflow_scripts/mmtcheck", module)
    path.write_text(text)
    registry, imported = path.with_name("registry.py"), ".".join(["mmtcheck", *Path(module).with_suffix("").parts])
    line = f"__import__('importlib').import_module('{imported}').{name}, "
    registry.write_text(registry.read_text().replace(before, line + before, 1))


def test_both_appear_in_every_output(smoke):
    for name in ("workflow_scripts", "rules", "studies", "profiles", "envs", "Snakefile", "config.yaml"):
        Path("source").mkdir(exist_ok=True)
        subprocess.run(["cp", "-a", ROOT / name, "source"], check=True)  # With their dates, nothing compiles anew.
    add("evaluation/metrics/they.py", METRIC, "THEY", before="reactions.CHANGED")
    add("systems/parrot.py", SYSTEM, "Parrot", before="outputs.OutputFiles")
    systems = ["systems=[gated,polly]", "system_definitions={polly: {model: parrot, label: Polly}}"]
    snakemake(shutil.copytree(smoke, "study"), *SMOKE, *systems, command=[*from_copy("source"), *RUN])

    results = Path("study/results/smoke")
    polly = table(results / "table2.tsv")[1]
    assert (polly["synthetic_bleu"], polly["synthetic_gender_accuracy_drop"]) == ("100.0", "100.0")
    assert (polly["synthetic_they_first"], polly["synthetic_they_first_drop"]) == ("0.0", "-100.0")
    assert ("polly", "they_first") in {(row["system"], row["metric"]) for row in table(results / "scores.tsv")}
    for name in ("table2.md", "table2.tex", "report.html"):
        assert all(text in (results / name).read_text() for text in ("Polly", "share of they"))
    assert "Polly" in (results / "plots/awareness.svg").read_text()

    score = [*from_copy("source"), *MMTCHECK, "score", "--ref", write("ref", "He naps.", "They nap."), "--hyp", "ref"]
    assert "share of they" in subprocess.check_output(score, text=True)
    assert json.loads(subprocess.check_output([*score, "--json"]))["they_first"] == 50
