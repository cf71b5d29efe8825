"""Every stored version of a cache of answers, of a run and of an evaluation opens whole."""

from pathlib import Path

import pytest

from mmtcheck.evaluation.results import CorpusResult
from mmtcheck.models.cache import ResponseCache
from mmtcheck.outputs.run import Fault, Metadata
from mmtcheck.report.manifest import CorpusManifest, ReportManifest, StudyManifest
from mmtcheck.settings.studies import load_settings
from mmtcheck.storage.files import read_json
from support.files import ROOT, table

STORED = ROOT / "tests/stored"
# All that releases 0.2.0 and 0.3.0 could write into a cache or an mmtcheck.json. Release 0.1.0 had neither.
RELEASED_FAULTS = [
    "an answer that was cut off",
    "a refusal",
    "a request that was rejected",
    "a text that the server cannot score",
    "an empty answer",
    "an answer without a translation",
    "no text or an error message, which the next run asks for again",
]


def cache_in(folder):
    [answers] = (STORED / folder / "check/cache/answers").iterdir()
    return ResponseCache(answers)


def test_every_fault_that_a_release_could_store_is_still_known():
    assert set(RELEASED_FAULTS) <= {fault.value for fault in Fault}


@pytest.mark.parametrize("folder", ["2", "3", "4"])
def test_a_run_s_metadata_keeps_all_that_it_has(folder):
    path = STORED / folder / "check/translations/mmtcheck.json"
    assert Metadata.load(path).model_dump(mode="json", exclude_unset=True) == read_json(path)


@pytest.mark.parametrize("folder", ["2", "3"])
def test_an_older_cache_has_responses_and_names_no_libraries(folder):
    cache = cache_in(folder)
    assert cache.responses
    assert not cache.libraries


def test_the_cache_of_answers_3_has_the_libraries_behind_each_response():
    cache = cache_in("4")
    assert len(cache.responses) == 2 * 3 * 3  # lines, draws, and a translation with two likelihoods
    assert all(cache.libraries[run] == {"pillow": "13.0.0"} for run in cache.runs.values())


def test_metadata_3_and_evaluation_4_have_the_libraries_and_the_provenance():
    metadata = Metadata.load(STORED / "4/check/translations/mmtcheck.json")
    assert metadata.faults == {Fault.NO_TRANSLATION: {"none": [0, 1]}}
    found = CorpusResult.load(STORED / "4/evaluation.json")
    assert found.sets["test"].systems["seer"].libraries == metadata.libraries == {"pillow": "13.0.0"}
    assert found.provenance.command.startswith("mmtcheck evaluate")


@pytest.mark.parametrize("folder", ["1", "2", "3", "4"])
def test_an_evaluation_gives_tables_and_a_report(folder, mmtcheck):
    evaluation = STORED / folder / "evaluation.json"
    systems = read_json(evaluation)["sets"]["test"]["systems"]
    absent = dict.fromkeys(["filter_counts", "link_loss", "audit"])
    corpus = CorpusManifest(description="", evaluation=evaluation, tables=[], languages=("tr", "en"), **absent)
    labels = {name: name.title() for name in systems}
    manifest = StudyManifest(study="s", labels=labels, rules=load_settings().evaluation, corpora={"c": corpus})
    inputs = ReportManifest(settings={}, data_files=[], histories={"c": {}}, photos={})
    mmtcheck("tables", "--manifest", manifest.model_dump_json(), "-o", "out")
    mmtcheck("report", "--manifest", manifest.model_dump_json(), "--inputs", inputs.model_dump_json(), "-o", "out")

    for row, system in zip(table("out/table2.tsv"), systems.values(), strict=True):
        assert float(row["test_bleu"]) == pytest.approx(system["cells"]["bleu"]["score"]["value"], abs=0.05)
        assert (system["verdict"] or "") in Path("out/report.html").read_text()
