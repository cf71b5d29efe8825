"""Every family of model against transformers' own calls.

A GPU runs them all, in each precision. So does a CPU, with MMTCHECK_ALL_MODELS=1.
"""

import numpy as np
import pytest
from PIL import Image

from support.tiny_vlms import FAMILIES, save_model

# isort: split
import mmtcheck
from support.files import table
from support.local_models import DEVICE, RUNS_ALL, assert_as_own_calls, local_model, own_losses, own_network
from support.seeing import coloured_test

TOLERANCES = {"float32": None, "bfloat16": 0.06, "float16": 0.02}
ALWAYS = [("qwen3_vl", "float32"), ("gemma3", "float32"), ("mllama", "float32")]
ALWAYS += [("qwen3_5", "bfloat16"), ("lfm2_vl", "bfloat16")]
EVERY = [(family, precision) for family in FAMILIES for precision in TOLERANCES]
ONE_AT_A_TIME = {"qwen3_5", "lfm2_vl", "mllama"}


@pytest.mark.parametrize(("family", "precision"), EVERY if RUNS_ALL else ALWAYS)
def test_answers_are_those_of_transformers_own_calls(family, precision):
    processor, _ = save_model(family)
    model = local_model(device=DEVICE, precision=precision, max_tokens=6)
    assert_as_own_calls(model, processor, own_network("model", precision, DEVICE), TOLERANCES[precision])
    assert type(model._strategy).__name__ == ("ForkedStrategy" if family in ONE_AT_A_TIME else "PackedStrategy")


@pytest.mark.parametrize("family", FAMILIES if RUNS_ALL else ["qwen2_vl"])
def test_check_writes_the_losses_of_transformers_own_calls(family):
    """In the default precision."""
    processor, _ = save_model(family)
    coloured_test(4)
    mmtcheck.check("test.tsv", "model", "out", prompt="Say: {source}", max_tokens=4, probes=[], device=DEVICE)
    precision = local_model(device=DEVICE, precision="auto").identity["precision"]
    network = own_network("model", precision, DEVICE)
    for line, found in zip(table("test.tsv"), table("out/translations/right.losses.tsv"), strict=True):
        prompt, photo = f"Say: {line['source']}", Image.open(f"images/{line['image']}")
        _, losses = own_losses(processor, network, prompt, photo, line["reference"])
        assert float(found["reference"]) == pytest.approx(np.mean(losses), abs=TOLERANCES[precision] or 1e-4)
