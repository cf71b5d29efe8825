"""The default is the local model, but a study that Google has translated is never translated again unasked."""

import json
from types import SimpleNamespace

import pytest

from mmtcheck.errors import InputError
from mmtcheck.settings.studies import load_study
from mmtcheck.workflow.params import Params
from mmtcheck.workflow.plan import Plan
from mmtcheck.workflow.receipts import Receipt, Receipts
from support.files import write

PAIRS = "results/s/c/data/main.pairs.tsv"
LOCAL_CACHE = "huggingface-Helsinki-NLP--opus-mt-tc-big-en-tr-tr"
RECORD = json.dumps({"format": 1, "text": "she runs", "translation": "o koşar"})


def plan(corpus="captions: c.tsv", **backtranslation):
    write("s.yaml", f"corpus_definitions: {{c: {{{corpus}}}}}")
    return Plan(load_study({"study": "s.yaml", "backtranslation": backtranslation}))


def translator(**backtranslation):
    return plan(**backtranslation).corpora["c"].translator


def cache(name):
    write(f"results/cache/translations/{name}/1.jsonl", RECORD)


def receipt(maker):
    options = {"options": ["--translator", maker, "--target", "tr"]}
    made = Receipt(rule="backtranslate", version=1, params=options, inputs={}, outputs={PAIRS: None})
    Receipts("results/s", reread_files=False).save(made)


def test_a_new_study_gets_the_local_model_whatever_other_studies_have_cached():
    cache("google-tr")
    assert translator() == "huggingface"


@pytest.mark.parametrize("caches", [[], ["google-tr"], ["google-tr", LOCAL_CACHE]])
def test_a_table_without_a_receipt_may_be_googles_and_is_refused(caches):
    write(PAIRS, "caption")
    for name in caches:
        cache(name)
    with pytest.raises(InputError, match="add `translator: google`"):
        translator()


def test_a_table_without_a_receipt_is_the_local_models_if_only_that_has_a_cache():
    write(PAIRS, "caption")
    cache(LOCAL_CACHE)
    assert translator() == "huggingface"


def test_a_receipt_of_googles_is_refused_even_if_its_table_is_gone():
    receipt("google")
    with pytest.raises(InputError, match="add `translator: google`"):
        translator()


@pytest.mark.parametrize("maker", ["huggingface", "deepl"])
def test_any_other_receipt_leaves_the_default(maker):
    write(PAIRS, "caption")
    receipt(maker)
    assert translator() == "huggingface"


@pytest.mark.parametrize("name", ["google", "huggingface"])
def test_a_translator_that_the_study_or_the_corpus_names_is_taken(name):
    receipt("google")
    assert translator(translator=name) == name
    assert plan(f"captions: c.tsv, translator: {name}").corpora["c"].translator == name


@pytest.mark.parametrize(("source", "fetches"), [("o koşar", False), ("", True)])
def test_a_manifest_with_translations_fetches_no_model(source, fetches):
    write("m.tsv", "url\tstatus\tpath\tsha256\tcaption\tsource", f"u\tok\tp\ts\tshe runs\t{source}")
    assert bool(Params(plan("manifest: m.tsv")).translator_weights(SimpleNamespace(corpus="c"))) == fetches
