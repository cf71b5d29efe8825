"""What a release stored must open in every later one. The files in stored/ are never made anew."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from mmtcheck import Aligner, InputError
from mmtcheck.alignment.leaks import Audit, Hidden
from mmtcheck.alignment.methods import Parameters
from mmtcheck.corpora.web.manifest import read_manifest
from mmtcheck.evaluation.results import CorpusResult
from mmtcheck.evaluation.sweep import Sample
from mmtcheck.nmt.checkpoints import Checkpoints
from mmtcheck.nmt.vocabulary import CodecSpec
from mmtcheck.outputs.files import RunFiles
from mmtcheck.outputs.pairings import check_pairings
from mmtcheck.storage.records import folder_for
from mmtcheck.testsets.saved import load_test, save_test
from mmtcheck.vision.features import ImageFeatures
from mmtcheck.vision.store import FeatureStore
from mmtcheck.workflow.launch import Owner
from mmtcheck.workflow.receipts import Receipt
from support.asking import check_of
from support.files import ROOT, table, write


@pytest.fixture(autouse=True)
def _version_1():
    shutil.copytree(ROOT / "tests/stored/1", ".", dirs_exist_ok=True)


def test_a_model_translates_as_it_did(mmtcheck):
    assert mmtcheck("translate", "--model", "model", "They hold their kite.").out == "she holds her kite.\n"


def test_a_checkpoint_and_a_codec():
    weights, moments, history = Checkpoints(Path("model"), "0" * 16, 1).latest()
    assert len(weights["embedding.weight"]) == len(CodecSpec.load(Path("text/codec.json")).vocabulary)
    assert (len(moments), history[-1].epoch) == (2 * len(weights), 1)


def test_features_are_found_in_the_index_and_in_the_cache():
    [photo] = Path("web/photos").rglob("*.jpg")
    [(shard, row)] = (
        FeatureStore(next(Path("features").glob("test_*"))).encode([("", photo.read_bytes())], list).values()
    )
    indexed = ImageFeatures(Path("features/index.json"), "pooled").read([str(photo.relative_to("web"))])
    assert indexed.any()
    assert (indexed == np.load(shard.pooled)[row]).all()


def test_a_manifest_is_rebuilt_from_the_download_cache_without_a_server(mmtcheck):
    assert [link.status for link in read_manifest(Path("web/manifest.tsv"))] == ["ok", "http_404"]
    mmtcheck("download", "web/manifest.tsv", "-o", "web", "--reports", "again")
    assert [row["status"] for row in table("again/manifest.tsv")] == ["ok", "http_404"]


def test_a_translation_comes_from_the_cache_without_a_server(mmtcheck):
    options = ["--translator", "libre", "--url", "http://127.0.0.1:9", "--retries", 0]
    mmtcheck("backtranslate", write("in.txt", "She runs"), "-o", "out.txt", *options)
    assert Path("out.txt").read_text() == "o snur\n"


def test_results_and_the_aligner_s_files():
    assert CorpusResult.load(Path("evaluation.json")).sets["test"].systems["copy"].cells["bleu"].score.value > 99
    assert Audit.load(Path("audit.json")).leaks("Kadın uyur.")
    assert Parameters.load(Path("weights.json")).anchor == 3
    assert Aligner.load("dictionary.safetensors", "weights.json").align("la fleur", "the flower", 1, 1).text == "flower"


def test_evaluation_2_a_run_s_metadata_and_the_cache_of_answers(mmtcheck):
    shutil.copytree(ROOT / "tests/stored/2", ".", dirs_exist_ok=True)
    found = CorpusResult.load(Path("evaluation.json")).sets["test"].systems["seer"]
    assert (found.benefit, found.made_with["model"]) == ("inconclusive", "seer")
    assert (
        RunFiles.at(Path("check/translations")).read(load_test(Path("check/test"))).metadata.made_with
        == found.made_with
    )
    assert Hidden.load(Path("hidden.json")).masked == {"red": 1}
    flags = ["--model", "seer", "--url", "http://127.0.0.1:9/v1", "--photos", "photos", "--lang", "en", "-o", "check"]
    assert "0 calls to make" in mmtcheck("check", "check/test", *flags).err


def test_the_records_of_a_study_and_its_caches():
    assert Owner.load(Path("records/study.json")).study == "first.yaml"
    assert Sample.load(Path("records/sample.json")).sentences == 7500
    cache = Path("records/cache")
    assert folder_for(cache, "second maker") != cache == folder_for(cache, "first maker")


def test_outputs_stay_paired_with_their_test_set():
    shutil.copytree(ROOT / "tests/stored/2/check/translations", "outputs/test")
    outputs, test = Path("outputs"), load_test(ROOT / "tests/stored/2/check/test")
    check_pairings(Path("records/pairings.json"), [outputs], test)
    with pytest.raises(InputError, match="made for another test set"):
        check_pairings(Path("records/pairings.json"), [outputs], replace(test, sources=["new"] * len(test.sources)))


def test_the_cache_of_answers_2_gives_the_later_of_its_two_models_and_a_run_keeps_its_controls():
    shutil.copytree(ROOT / "tests/stored/3/check", ".", dirs_exist_ok=True)
    [cell] = check_of("seer", draws=1, url="http://127.0.0.1:9/v1").run_cells()
    save_test(cell.test, Path("test"))
    for run in (cell.run, RunFiles.at(Path("translations")).read(load_test(Path("test")))):
        assert run.translations["right"] == cell.test.references
        assert (run.metadata.photo_arrives, run.metadata.made_with["image_tokens"]) == (True, "64")
        assert run.token_losses["right"][0][-1][0] == len(cell.test.references[0])


def test_a_saved_sample_keeps_its_facts_and_the_fingerprints_of_its_run():
    test = load_test(ROOT / "tests/stored/4/sample/test", language="")
    assert (test.language, test.sampled_from) == ("en", 400)
    assert "synthetic" in test.synthetic.description
    assert RunFiles.at(ROOT / "tests/stored/4/sample/translations").read(test).made_here


def test_a_folder_s_record_and_a_receipt_with_code(mmtcheck):
    shutil.copytree(ROOT / "tests/stored/5/lists", "lists")
    mmtcheck("wrong-images", write("photos.txt", "a.png", "b.png"), "--draws", 1, "-o", "lists")
    assert not Path("lists/images.wrong2.txt").exists()
    assert list(Receipt.load(ROOT / "tests/stored/5/train.receipt.json").code) == ["src/scales.py"]


def test_a_later_version_is_refused():
    write("weights.json", '{"format": 2}')
    with pytest.raises(InputError, match="Upgrade mmtcheck"):
        Parameters.load(Path("weights.json"))
