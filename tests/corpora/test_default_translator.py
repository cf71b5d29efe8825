"""The default is the local model, but nothing that Google has translated is translated again unasked."""

import json
from pathlib import Path
from types import SimpleNamespace

import pytest

from mmtcheck.settings.studies import load_study
from mmtcheck.storage.files import read_lines
from mmtcheck.workflow.params import Params
from mmtcheck.workflow.plan import Plan
from mmtcheck.workflow.receipts import Receipt, Receipts
from support.files import write

PAIRS = "results/s/c/data/main.pairs.tsv"
RECORD = json.dumps({"format": 1, "text": "she runs", "translation": "o koşar"})


def plan(corpus="captions: c.tsv", **backtranslation):
    write("s.yaml", f"corpus_definitions: {{c: {{{corpus}}}}}")
    return Plan(load_study({"study": "s.yaml", "backtranslation": backtranslation}))


def translator(**backtranslation):
    return plan(**backtranslation).corpora["c"].translator


def test_a_new_study_gets_the_local_model_whatever_other_studies_have_cached():
    write("results/cache/translations/google-tr/1.jsonl", RECORD)
    assert translator() == "huggingface"


def test_what_an_earlier_release_translated_stays_until_a_translator_is_named():
    write(PAIRS, "caption")
    assert (translator(), translator(translator="huggingface")) == ("google", "huggingface")
    write("results/cache/translations/huggingface-Helsinki-NLP--opus-mt-tc-big-en-tr-tr/1.jsonl", RECORD)
    assert translator() == "huggingface"


@pytest.mark.parametrize(
    ("maker", "kept"), [("google", "google"), ("huggingface", "huggingface"), ("deepl", "huggingface")]
)
def test_once_there_is_a_receipt_it_says_who_translated(maker, kept):
    write(PAIRS, "caption")
    options = {"options": ["--translator", maker, "--target", "tr"]}
    receipt = Receipt(rule="backtranslate", version=1, params=options, inputs={}, outputs={PAIRS: None})
    Receipts("results/s", reread_files=False).save(receipt)
    assert translator() == kept


def test_the_command_goes_on_with_googles_cache(mmtcheck, monkeypatch):
    monkeypatch.setattr("mmtcheck.corpora.translators.choice._online", lambda chosen: pytest.fail("It asked again."))
    write("translation-cache/google-tr/1.jsonl", RECORD)
    mmtcheck("backtranslate", write("in.txt", "she runs"), "-o", "out.txt")
    assert read_lines(Path("out.txt")) == ["o koşar"]


@pytest.mark.parametrize(("source", "fetches"), [("o koşar", False), ("", True)])
def test_a_manifest_with_translations_fetches_no_model(source, fetches):
    write("m.tsv", "url\tstatus\tpath\tsha256\tcaption\tsource", f"u\tok\tp\ts\tshe runs\t{source}")
    assert bool(Params(plan("manifest: m.tsv")).translator_weights(SimpleNamespace(corpus="c"))) == fetches
