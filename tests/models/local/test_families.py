"""Every family of model against transformers' own calls. MMTCHECK_ALL_MODELS=1 runs all, in both precisions."""

import os

import numpy as np
import pytest
import torch

from support.tiny_vlms import FAMILIES, save_model, transformers

# isort: split
from mmtcheck.models.protocol import Request
from support.local_models import local_model, noise, own_losses, own_translation, responses_of

ALWAYS = [("qwen3_vl", "float32"), ("gemma3", "float32"), ("mllama", "float32")]
ALWAYS += [("qwen3_5", "bfloat16"), ("lfm2_vl", "bfloat16")]
EVERY = [(family, precision) for family in FAMILIES for precision in ("float32", "bfloat16")]
ONE_AT_A_TIME = {"qwen3_5", "lfm2_vl", "mllama"}
PROMPTS = ["Say: They ride.", "Say: They ride their bike down a long road, and then they walk home.", "Who?"]
TEXTS = ["She rides her bike.", "She rides his bike down the road.", "a"]


@pytest.mark.parametrize(("family", "precision"), EVERY if os.environ.get("MMTCHECK_ALL_MODELS") else ALWAYS)
def test_answers_are_those_of_transformers_own_calls(family, precision):
    processor, _ = save_model(family)
    network = transformers.AutoModelForImageTextToText.from_pretrained("model", dtype=getattr(torch, precision))
    photos = {"wide": noise(90, 50), "": None, "tall": noise(60, 100, seed=1)}
    requests = [Request(prompt, name, text) for name in photos for prompt in PROMPTS for text in [*TEXTS, None]]
    model = local_model(precision=precision, max_tokens=6)
    responses = dict(responses_of(model, requests, photos))

    assert len(responses) == 36
    assert type(model._strategy).__name__ == ("ForkedStrategy" if family in ONE_AT_A_TIME else "PackedStrategy")
    differences = []
    for (prompt, name, text, _), response in responses.items():
        if text is not None:
            length, losses = own_losses(processor, network, prompt, photos[name], text)
            assert response.prompt_tokens == length
            differences.append(response.loss - np.mean(losses))
            if precision == "float32":
                np.testing.assert_allclose([loss for _, loss in response.tokens], losses, atol=1e-4)
        elif precision == "float32":  # In bfloat16, rounding decides between a random model's likeliest tokens.
            assert response.raw == own_translation(processor, network, prompt, photos[name], 6)
    print(f"{family} in {precision}: a loss differs by at most {np.abs(differences).max():.1e}")
    assert np.abs(differences).max() < (1e-4 if precision == "float32" else 0.06)
    wide, tall = (responses[Request(PROMPTS[0], name, TEXTS[0])].loss for name in ("wide", "tall"))
    assert wide != tall, "The photo must matter, or this shows nothing."
