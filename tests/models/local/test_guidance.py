"""Guidance in each strategy, against two whole passes of transformers' own for every token."""

import json
from pathlib import Path

import numpy as np
import pytest

from support.tiny_vlms import FAMILIES, save_model

# isort: split
import mmtcheck as package
from mmtcheck.models.local import model as local
from mmtcheck.models.local import trial
from mmtcheck.models.protocol import Request
from support.files import table
from support.local_models import RUNS_ALL, guided_log_probs, local_model, noise, own_network, responses_of
from support.seeing import coloured_test

GUIDANCE, TOKENS = 3, 4
PROMPTS = ["Say: They ride.", "Say: They ride their bike down a long road."]
TEXT = "She rides her bike."
ALWAYS = [("qwen3_vl", "Packed"), ("qwen3_vl", "Plain"), ("gemma3", "Packed"), ("lfm2_vl", "Forked")]
EVERY = [(family, way) for family in FAMILIES for way in ("", "Plain")]


@pytest.mark.parametrize(("family", "way"), EVERY if RUNS_ALL else ALWAYS)
def test_translations_and_losses_are_those_of_two_plain_passes(family, way, monkeypatch):
    processor, _ = save_model(family)
    network = own_network("model")
    # A random model may write the image's placeholder, which a whole pass cannot read back.
    placeholder = network.config.image_token_id
    network.get_output_embeddings().weight.data[placeholder : placeholder + 1] = 0
    network.save_pretrained("model")
    if way == "Plain":
        monkeypatch.setattr(trial, "_faster_strategies", lambda *_: [])
    photos = {"wide": noise(90, 50), "": None, "tall": noise(60, 100, seed=1)}
    requests = [Request(prompt, name, text) for name in photos for prompt in PROMPTS for text in (TEXT, None)]
    model = local_model(max_tokens=TOKENS)
    plain = dict(responses_of(model, requests, photos))
    model.guidance = GUIDANCE
    guided = dict(responses_of(model, requests, photos))

    assert type(model._strategy).__name__.startswith(way)
    for request in requests:
        response, ids, losses = guided[request], [], []
        wanted = model._template.continuation(request).ids if request.text else None
        while len(ids) < (len(wanted) if wanted else TOKENS):
            log_probs = guided_log_probs(processor, network, request.prompt, photos[request.photo], ids, GUIDANCE)
            ids.append(wanted[len(ids)] if wanted else int(log_probs.argmax()))
            losses.append(-float(log_probs[ids[-1]]))
        assert response.prompt_tokens == plain[request].prompt_tokens
        if wanted:
            np.testing.assert_allclose([loss for _, loss in response.tokens], losses, atol=5e-4)
            assert (abs(response.loss - plain[request].loss) > 1e-4) == bool(request.photo)
        else:
            assert response.raw == processor.tokenizer.decode(ids, skip_special_tokens=True)


def test_each_value_has_its_own_cached_answers_and_all_share_one_load(mmtcheck, monkeypatch):
    save_model("gemma3")
    coloured_test(8)
    loads, load_network = [], local.load_network
    monkeypatch.setattr(local, "load_network", lambda *given: loads.append(1) or load_network(*given))
    flags = ["check", "test.tsv", "--model", "model", "--rank-only", "--precision", "float32", "--json", "--probes"]
    plain = json.loads(mmtcheck(*flags, "--cache", "cache", "-o", "plain").out)
    calls = json.loads(mmtcheck(*flags, "--cache", "cache", "--dry-run", "--guidance", "1", "2").out)
    assert [(row["guidance"], row["calls"] > 0, row["cached"] > 0) for row in calls] == [(1, 0, 1), (2, 1, 0)]

    loads.clear()
    blind, one, two = package.check(
        "test.tsv", "model", "all", rank_only=True, precision="float32", probes=[], guidance=[2, 0, 1]
    )
    assert loads == [1]
    assert (one["made_with"], two["made_with"]) == (plain["made_with"], plain["made_with"] | {"guidance": "2"})
    assert one["photo_bits"] == plain["photo_bits"] != two["photo_bits"]
    assert blind["photo_bits"] == pytest.approx(0, abs=1e-4)
    rows = table("all/table2.tsv")
    assert [(row["system"], row["guidance"]) for row in rows] == [
        ("model-guidance0", "0.0"),
        ("model", "1.0"),
        ("model-guidance2", "2.0"),
    ]
    assert not [column for column in rows[0] if "prompt_spread" in column]
    assert ">guidance<" in Path("all/guidance.svg").read_text(), "Without translations, there is no BLEU for the axis."
