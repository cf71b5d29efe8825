"""Multilingual models, tiny and untrained, with their families' own tokenisers."""

from pathlib import Path

import pytest

from mmtcheck.errors import InputError
from mmtcheck.storage.files import write_lines
from mmtcheck.translators.local import LocalTranslator
from support.local_models import saved_translator
from support.scoring import captions

transformers = pytest.importorskip("transformers")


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
    tokeniser = saved_translator("Marian", ">>aze<<", ">>tur<<", target_lang="trk")
    read, _, precision = first_tokens("tr", monkeypatch)
    assert (tokeniser.convert_ids_to_tokens(read), precision) == (">>tur<<", "torch.float32")
    with pytest.raises(InputError, match="into aze, tur, but not into 'fi'"):
        LocalTranslator("model", "fi", "cpu")


def test_m2m100_is_made_to_write_the_language_first(monkeypatch):
    tokeniser = saved_translator("M2M100")
    assert first_tokens("Turkish", monkeypatch)[:2] == [tokeniser.get_lang_id("en"), tokeniser.get_lang_id("tr")]


def test_a_model_for_one_pair_refuses_another_language():
    saved_translator("Marian", target_lang="de")
    with pytest.raises(InputError, match="into de, but not into 'tr'"):
        LocalTranslator("model", "tr", "cpu")


def test_an_untrained_model_loops_and_is_stopped_with_nothing_stored(mmtcheck):
    saved_translator("Marian")
    write_lines(Path("in.txt"), [" ".join(caption.split()[:5]) for caption in captions(40)])
    said = mmtcheck("backtranslate", "in.txt", "-o", "out.txt", "--model", "model", status=1).err
    assert "a loop" in said
    assert list(Path().rglob("*.jsonl")) == []
