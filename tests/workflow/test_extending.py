"""A new condition, metric, layout and kind of model: in a copy of the source, one module and one line each."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from support.files import ROOT, table, write
from support.processes import MMTCHECK
from support.seeing import coloured_test, neutral
from support.workflow import RUN, SMOKE, from_copy, snakemake

CONDITION = """
from mmtcheck.testsets.conditions import Condition
from mmtcheck.testsets.test_set import Shown

def choose(test, settings):
    return [list(map(Shown, [*test.sources[1:], test.sources[0]], test.photos))]

NEXT_SOURCE = Condition("next_source", "another source", "the own photo with the next line's source", choose)
"""
METRIC = """
from mmtcheck.metrics.metric import Metric, by_sentence

@by_sentence
def count(references, line, translations):
    return [[text.startswith("He"), 1] for text in translations]

HE_FIRST = Metric("he_first", "share of he", count)
"""
LAYOUT = """
from mmtcheck.testsets.layouts import Layout
from mmtcheck.testsets.test_set import TestFiles, TestSet

def read(query):
    images, sources, references = zip(*(line.split(" => ") for line in query.path.read_text().splitlines()))
    files = TestFiles(read=[query.path], photos=[query.path.parent / "images"])
    return TestSet(query.path, sources, references, images, language="", files=files)

ARROWS = Layout("lines with arrows", lambda path: path.suffix == ".arrows", read)
"""
MODEL = """
from mmtcheck.models.protocol import Model, Response
from mmtcheck.models.system import System
from mmtcheck.vision.decoding import decode_photo

class RedIsFemale(Model):
    def generate(self, requests):
        for content, about_it in self.by_photo(requests):
            subject, owner = ("She", "her") if decode_photo(content).getpixel((0, 0))[0] > 200 else ("He", "his")
            for request in about_it:
                source = request.prompt.split('"')[1]
                yield request, Response(source.replace("They", subject).replace("their", owner))

class Colours(System):
    def fits(self):
        return self.definition.model == "colours"

    def load(self, context):
        return RedIsFemale()
"""
# The module, its text and the name that it defines; the registry's file, and its list.
ADDITIONS = [
    ("testsets/next_source.py", CONDITION, "NEXT_SOURCE", "testsets/probes.py", "PROBES = ["),
    ("metrics/he_first.py", METRIC, "HE_FIRST", "metrics/registry.py", "METRICS = ["),
    ("testsets/layouts/arrows.py", LAYOUT, "ARROWS", "testsets/reading.py", "LAYOUTS = ["),
    ("models/colours.py", MODEL, "Colours", "models/registry.py", "KINDS: list[type[System]] = ["),
]


@pytest.fixture(autouse=True)
def _extended_copy():
    Path("source").mkdir()
    for name in ("workflow_scripts", "rules", "studies", "profiles", "envs", "Snakefile", "config.yaml"):
        subprocess.run(["cp", "-a", ROOT / name, "source"], check=True)  # With their dates, nothing compiles anew.
    package = Path("source/workflow_scripts/mmtcheck")
    for module, text, name, registry, start in ADDITIONS:
        (package / module).write_text(text)
        imported = ".".join(["mmtcheck", *Path(module).with_suffix("").parts])
        listed = (package / registry).read_text()
        assert start in listed
        entry = f"__import__('importlib').import_module('{imported}').{name},"
        (package / registry).write_text(listed.replace(start, start + entry))


def arrows_in(folder):
    references = coloured_test(40, Path(folder))
    return write(
        f"{folder}/mine.arrows", *(f"{n}.png => {neutral(line)} => {line}" for n, line in enumerate(references))
    )


def command(*arguments):
    return json.loads(subprocess.check_output([*from_copy("source"), *MMTCHECK, *arguments, "--json"]))


def test_all_four_work_in_check_and_in_score():
    test = arrows_in("data")
    found = command("check", test, "--model", "colours", "--probes", "next_source", "-o", "out")
    assert (found["gender_accuracy"], found["verdict"]) == (100, "uses image")
    assert found["he_first"] == 50
    assert found["probe_drops"] == {"next_source": {"drop": 0, "interval": [0, 0]}}  # The photo still tells the gender.
    assert found["next_source"]["bleu"] < 50
    assert all(text in Path("out/report.html").read_text() for text in ("share of he", "another source"))

    files = ["--hyp", "out/translations/right.txt", "--next-source", "out/translations/next_source.txt"]
    scored = command("score", "--test", test, *files)
    assert (scored["he_first"], scored["next_source"]) == (50, found["next_source"])


def test_all_four_work_in_a_study_beside_trained_models(smoke):
    study = shutil.copytree(smoke, "study")
    arrows_in("study/data")
    added = [
        "systems=[transformer,gated,colours]",
        "system_definitions={colours: {model: colours, label: Red is female}}",
        "corpus_definitions={mine: {test_set: data/mine.arrows}}",
        "probes=[next_source]",
    ]
    snakemake(study, *SMOKE, *added, command=[*from_copy("source"), *RUN])

    results = Path("study/results/smoke")
    *_, colours = table(results / "table2.tsv")
    assert (colours["mine_bleu"], colours["mine_he_first"], colours["mine_next_source_drop"]) == (
        "100.0",
        "50.0",
        "0.0",
    )
    for name in ("table2.md", "table2.tex", "report.html"):
        assert all(text in (results / name).read_text() for text in ("Red is female", "share of he"))
    # The text-only model does not see the photo, so with the next line's source it writes the next line's translation.
    folder = results / "synthetic/transformer/seed1/translations/synthetic"
    right, shifted = ((folder / f"{draw}.txt").read_text().splitlines() for draw in ("right", "next_source"))
    assert shifted == [*right[1:], right[0]]
