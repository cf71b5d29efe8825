"""Multilingual models, tiny and untrained, with their families' own tokenisers."""

import json
from pathlib import Path

import pytest

from mmtcheck.errors import InputError
from mmtcheck.translators.local import LocalTranslator
from support.scoring import captions

transformers, sentencepiece = pytest.importorskip("transformers"), pytest.importorskip("sentencepiece")
SHAPE = {"d_model": 8, "max_position_embeddings": 128, "pad_token_id": 1, "decoder_start_token_id": 1} | {
    f"{side}_{name}": value
    for side in ("encoder", "decoder")
    for name, value in [("layers", 1), ("attention_heads", 1), ("ffn_dim", 8)]
}


def saved(family, *languages, **options):
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(captions(50)), model_prefix="pieces", vocab_size=50, minloglevel=2
    )
    pieces = [line.split("\t")[0] for line in Path("pieces.vocab").read_text().splitlines()]
    words = dict.fromkeys(["<s>", "<pad>", "</s>", "<unk>", *languages, *pieces])
    Path("vocab.json").write_text(json.dumps({word: number for number, word in enumerate(words)}))
    if family == "Marian":
        transformers.MarianTokenizer("pieces.model", "pieces.model", "vocab.json", **options).save_pretrained("model")
    else:
        transformers.M2M100Tokenizer("vocab.json", "pieces.model").save_pretrained("model")
    config = getattr(transformers, f"{family}Config")(vocab_size=len(words) if family == "Marian" else 200, **SHAPE)
    transformers.AutoModelForSeq2SeqLM.from_config(config).half().save_pretrained("model")
    return transformers.AutoTokenizer.from_pretrained("model")


def first_tokens(language, monkeypatch):
    """That the model reads, and that it writes."""
    seen, generate = [], transformers.GenerationMixin.generate

    def watched(model, input_ids, **options):
        written = generate(model, input_ids, **options)
        seen.extend([int(input_ids[0, 0]), int(written[0, 1]), str(model.dtype)])
        return written

    monkeypatch.setattr(transformers.GenerationMixin, "generate", watched)
    list(LocalTranslator("model", language, "cpu").translate(["She paints."]))
    return seen


def test_opus_mt_for_several_languages_reads_the_language_first_and_runs_in_float32(monkeypatch):
    tokeniser = saved("Marian", ">>aze<<", ">>tur<<", target_lang="trk")
    read, _, precision = first_tokens("tr", monkeypatch)
    assert (tokeniser.convert_ids_to_tokens(read), precision) == (">>tur<<", "torch.float32")
    with pytest.raises(InputError, match="into aze, tur, but not into 'fi'"):
        LocalTranslator("model", "fi", "cpu")


def test_m2m100_is_made_to_write_the_language_first(monkeypatch):
    tokeniser = saved("M2M100")
    assert first_tokens("Turkish", monkeypatch)[:2] == [tokeniser.get_lang_id("en"), tokeniser.get_lang_id("tr")]


def test_a_model_for_one_pair_refuses_another_language():
    saved("Marian", target_lang="de")
    with pytest.raises(InputError, match="into de, but not into 'tr'"):
        LocalTranslator("model", "tr", "cpu")
