"""The words that the photo decides count for more in training."""

from dataclasses import replace
from pathlib import Path

import pytest
import torch
import torch.nn.functional as F

from mmtcheck.corpora.rows import Row
from mmtcheck.discovery.files import KeptChoices
from mmtcheck.errors import InputError
from mmtcheck.models.trained.training import with_decided_words
from mmtcheck.nmt.batching import Batch, Example
from mmtcheck.nmt.fast.gradients import batch_loss
from mmtcheck.nmt.subwords import Codec, prepare
from mmtcheck.settings.sections import Text
from support.files import write
from support.models import CPU, WORDS, features_for, network_for, random_examples


def decided_in(source, target, choice, translations, bits=0.5, **text):
    rows = [Row(target, "", source, "train")]
    codec = Codec(spec := prepare(rows, ("tr", "en"), Text(bpe_merges=3, max_tokens=50, **text))[1])
    write("choices.csv", "Source;Translations;Bits", f"{choice};{' | '.join(translations)};{bits}")
    choices = KeptChoices(Path("choices.csv")).strong()
    [example] = with_decided_words([Example(codec.encode_source(source), codec.encode_target(target))], choices, spec)
    return codec.decode(example.target[place] for place in example.decided)


@pytest.mark.parametrize(
    ("source", "target", "decided"),
    [
        ("Yerde bir köpek.", "A dog on the Floor.", "floor"),
        ("Yerde, yerde.", "On the playground, on the ground.", "ground"),
        ("Zeminde bir köpek.", "A dog on the floor.", ""),
        ("Biryerde bir köpek.", "A dog on the floor.", ""),
        ("Yerde bir köpek.", "A dog on the floorboards.", ""),
    ],
)
def test_only_whole_words_are_marked_and_only_where_the_source_has_the_choice(source, target, decided):
    assert decided_in(source, target, "yerde", ["ground", "floor"]) == decided


def test_phrases_and_characters_are_marked_and_a_weak_choice_is_not(said):
    line = ("一个足球运动员", "A soccer player", "足球运动员", ["football player", "soccer player"])
    assert decided_in(*line, source_characters=True) == "soccer player"
    assert "no effect" not in said.text
    assert decided_in(*line, bits="0,04", source_characters=True) == ""
    assert "no effect" in said.text
    with pytest.raises(InputError, match="line 2 needs its translations, and a number of bits"):
        decided_in(*line, bits="many")


@pytest.mark.parametrize("source_characters", [True, False])
def test_a_chinese_choice_is_a_word_and_no_part_of_one(source_characters):
    choice = {"choice": "人", "translations": ["person", "man"], "source_characters": source_characters}
    assert decided_in("一个人在跑步", "A man runs", **choice) == "man"
    assert decided_in("一个男人在跑步", "A man runs", **choice) == ""


def test_the_loss_and_its_gradient_are_those_of_weighted_tokens(monkeypatch):
    monkeypatch.setattr("mmtcheck.nmt.fast.gradients.has_bfloat16", lambda device: False)
    examples = [replace(example, decided=[0, 1][: n % 3]) for n, example in enumerate(random_examples(7))]
    network, batch = network_for("gated"), Batch.of(examples, features_for("gated", 7), CPU)
    memory = network.fuse(network.encode(batch.source, batch.source_packing), batch.source_packing, batch.image)
    logits = F.linear(network.decode(batch.previous, batch.target_packing, memory), network.embedding.weight)
    losses = F.cross_entropy(logits, batch.target, reduction="none", label_smoothing=0.1 * WORDS / (WORDS - 1))
    weights = torch.tensor([4.0 if place in e.decided else 1.0 for e in examples for place in range(len(e.target))])
    found, expected = batch_loss(network, batch, 0.1, choice_weight=4), losses @ weights
    torch.testing.assert_close(found, expected)
    gradients = [torch.autograd.grad(loss, list(network.parameters())) for loss in (found, expected)]
    torch.testing.assert_close(*gradients, atol=1e-3, rtol=1e-3)
