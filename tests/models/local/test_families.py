"""Every family of model against transformers' own calls.

A GPU runs them all, in each precision. So does a CPU, with MMTCHECK_ALL_MODELS=1.
"""

import os

import pytest
import torch

from support.tiny_vlms import FAMILIES, save_model

# isort: split
from support.local_models import assert_as_own_calls, local_model, own_network

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
TOLERANCES = {"float32": None, "bfloat16": 0.06, "float16": 0.02}
ALWAYS = [("qwen3_vl", "float32"), ("gemma3", "float32"), ("mllama", "float32")]
ALWAYS += [("qwen3_5", "bfloat16"), ("lfm2_vl", "bfloat16")]
EVERY = [(family, precision) for family in FAMILIES for precision in TOLERANCES]
CASES = EVERY if DEVICE == "cuda" or os.environ.get("MMTCHECK_ALL_MODELS") else ALWAYS
ONE_AT_A_TIME = {"qwen3_5", "lfm2_vl", "mllama"}


@pytest.mark.parametrize(("family", "precision"), CASES)
def test_answers_are_those_of_transformers_own_calls(family, precision):
    processor, _ = save_model(family)
    model = local_model(device=DEVICE, precision=precision, max_tokens=6)
    assert_as_own_calls(model, processor, own_network("model", precision, DEVICE), TOLERANCES[precision])
    assert type(model._strategy).__name__ == ("ForkedStrategy" if family in ONE_AT_A_TIME else "PackedStrategy")
