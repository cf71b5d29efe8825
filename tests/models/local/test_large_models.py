"""Quantised, split and float16 models, and the memory that they are given."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch

from support.tiny_vlms import FAMILIES, QUANTISABLE, save_model, transformers

# isort: split
import mmtcheck
from mmtcheck.errors import InputError
from mmtcheck.models.local import placement as placing
from mmtcheck.models.local.loading import is_offloaded, weights_of
from mmtcheck.models.local.packed import PackedStrategy
from mmtcheck.models.local.placement import Weights, free_bytes, placement
from mmtcheck.models.local.sources import Source, Sources
from mmtcheck.models.protocol import Request
from mmtcheck.models.registry import system_of
from mmtcheck.settings.studies import define_system, load_settings
from support.files import write
from support.local_models import (
    DEVICE,
    RUNS_ALL,
    assert_as_own_calls,
    local_model,
    noise,
    own_network,
    responses_of,
    save_quantised,
    save_sparse_checkpoint,
)

GB = 10**9
LLAVA_7B = {"model_type": "llava", "text_config": {"model_type": "llama"}}
FOUR_BITS = {"quant_method": "bitsandbytes", "load_in_4bit": True}


def test_a_quantised_model_answers_as_in_transformers_own_calls():
    processor, _ = save_model("llava", **QUANTISABLE)
    save_quantised("model", "quantised", DEVICE)
    model, network = local_model("quantised", DEVICE, max_tokens=6), own_network("quantised", device=DEVICE)
    assert_as_own_calls(model, processor, network, tolerance=0.005)  # bitsandbytes may multiply in bfloat16.
    assert any(weight.dtype == torch.uint8 for weight in model._strategy.network.parameters())
    assert isinstance(model._strategy, PackedStrategy)


@pytest.mark.parametrize("family", FAMILIES if RUNS_ALL else ["llava", "qwen3_5"])
def test_a_model_that_is_partly_on_the_disk_answers_as_a_whole_one(family, said):
    processor, whole = save_model(family)
    share = int(0.8 * whole.get_memory_footprint())
    model = local_model(device=DEVICE, max_tokens=6, max_memory={DEVICE.replace("cuda", "0"): share})
    assert_as_own_calls(model, processor, own_network("model", device=DEVICE))
    assert is_offloaded(model._strategy.network)
    assert "read from the disk" in said.text
    assert "each is asked alone" not in said.text


@pytest.mark.skipif(DEVICE == "cpu", reason="needs a GPU")
def test_a_model_too_large_for_one_gpu_goes_on_to_the_others_and_the_host(monkeypatch):
    processor, whole = save_model("llava")
    monkeypatch.setattr(placing, "free_bytes", lambda place: GB if place == "cpu" else whole.get_memory_footprint())
    model = local_model(device=DEVICE, max_tokens=6)
    assert_as_own_calls(model, processor, own_network("model", device=DEVICE))
    assert len(set(model._strategy.network.hf_device_map.values())) > 1


def test_float16_is_near_float32_and_has_a_cache_of_its_own():
    processor, _ = save_model("llava")
    model = local_model(device=DEVICE, max_tokens=6, precision="float16")
    assert_as_own_calls(model, processor, own_network("model", device=DEVICE), tolerance=0.02)
    assert model.identity["precision"] == "float16"


@pytest.mark.parametrize("text", ["She rides.", None])
def test_an_overflow_in_float16_is_refused_and_not_taken_for_an_answer(text):
    _, network = save_model("llava")
    network.get_decoder().layers[0].mlp.down_proj.weight.data *= 3e4
    network.save_pretrained("model")
    requests, photos = [Request("Say: They ride.", "photo", text)], {"photo": noise(32, 32)}
    assert list(responses_of(local_model(max_tokens=2), requests, photos))
    with pytest.raises(InputError, match="overflows in float16"):
        list(responses_of(local_model(device=DEVICE, precision="float16"), requests, photos))


def test_a_batch_that_does_not_fit_is_halved_until_it_does(monkeypatch, said):
    save_model("idefics3")
    requests = [Request(f"Say {number}.", "photo", text) for number in range(20) for text in ("A dog runs.", None)]
    photos, model = {"photo": noise(32, 32)}, local_model(device=DEVICE, max_tokens=4)
    expected, forward = dict(responses_of(model, requests, photos)), PackedStrategy._forward

    def with_little_memory(strategy, trees):
        if sum(len(tree.pending) for tree in trees) > 40:
            raise torch.OutOfMemoryError("CUDA out of memory.")
        return forward(strategy, trees)

    monkeypatch.setattr(PackedStrategy, "_forward", with_little_memory)
    found = dict(responses_of(model, requests, photos))
    assert said.text.count("ran out of memory") >= 3
    assert [found[request].raw for request in requests] == [expected[request].raw for request in requests]
    np.testing.assert_allclose(
        *([by[request].loss for request in requests[::2]] for by in (found, expected)), atol=1e-4
    )


@pytest.mark.parametrize(("quantisation", "needed"), [({"quantization_config": FOUR_BITS}, "6.3 GB"), ({}, "32.5 GB")])
def test_a_quantised_model_needs_what_its_checkpoint_holds(quantisation, needed, monkeypatch):
    """3.5 GB of packed weights, and 500 million others in float32, with 15% of room."""
    monkeypatch.setattr(placing, "free_bytes", lambda place: GB)
    save_sparse_checkpoint("model", LLAVA_7B | quantisation, U8=3_500_000_000, BF16=500_000_000)
    monkeypatch.setattr("mmtcheck.models.local.sources.file_sha256", lambda path: "")
    with pytest.raises(InputError, match=f"needs about {needed} of memory, but the host has 1.0 GB free"):
        mmtcheck.check("demo", "model", device="cpu", precision="float32")


@pytest.fixture
def two_gpus(monkeypatch):
    """Only their free memory is simulated, so nothing can be loaded."""
    monkeypatch.setattr(placing, "free_bytes", {0: 23 * GB, 1: 46 * GB, "cpu": 115 * GB}.get)
    monkeypatch.setattr(torch.cuda, "current_device", lambda: 0)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)


@pytest.mark.usefixtures("two_gpus")
@pytest.mark.parametrize(
    ("gigabytes", "device", "shares", "spills"),
    [
        (19, "cuda", None, False),
        (21, "cuda", {0: 20, 1: 40, "cpu": 100}, False),
        (61, "cuda", {0: 20, 1: 40, "cpu": 100}, True),
        (21, "cuda:0", {0: 20, "cpu": 100}, True),
    ],
)
def test_a_model_takes_one_gpu_then_all_then_the_host(gigabytes, device, shares, spills, said):
    found = placement(Weights("m", gigabytes * GB), torch.device(device), {})
    assert found["device_map"] == ("auto" if shares else {"": 0})
    assert {place: round(size / GB) for place, size in found.get("max_memory", {}).items()} == (shares or {})
    assert ("stays in the host's" in said.text) == spills


@pytest.mark.usefixtures("two_gpus")
@pytest.mark.parametrize(
    ("limits", "message"),
    [
        ({}, "needs about 195.5 GB of memory, but GPU 0 has 23.0 GB, GPU 1 has 46.0 GB and the host has 115.0 GB"),
        ({2: GB}, "names GPU 2, which is not in use"),
        ({0: 30 * GB}, "gives 30.0 GB, but GPU 0 has 23.0 GB free"),
    ],
)
def test_what_cannot_fit_is_refused(limits, message):
    with pytest.raises(InputError, match=message):
        placement(Weights("m", 170 * GB), torch.device("cuda"), limits)


@pytest.mark.usefixtures("two_gpus")
def test_bitsandbytes_gets_the_whole_of_the_gpus_and_nothing_else():
    save_sparse_checkpoint("model", LLAVA_7B | {"quantization_config": FOUR_BITS}, U8=59 * GB)
    sources, gpu = Sources(Source("model", "")), torch.device("cuda")
    weights = weights_of(sources, transformers.AutoConfig.from_pretrained("model"), False, torch.bfloat16)
    shares = placement(weights, gpu, {})["max_memory"]
    assert {place: round(0.9 * size / GB) for place, size in shares.items()} == {0: 20, 1: 40}
    with pytest.raises(InputError, match=r"GPU 1 has 46.0 GB free. Take .* bits, or serve"):
        placement(weights._replace(size=61 * GB), gpu, {})
    with pytest.raises(InputError, match="since bitsandbytes cannot offload"):
        placement(weights, gpu, {0: 20 * GB, "cpu": 50 * GB})


@pytest.mark.parametrize("given", [{"0": "20GB", "CPU": "1 GiB"}, {"cuda:0": "20 gb", "cpu": 2**30}])
def test_max_memory_is_read_as_people_write_it(given):
    assert define_system(model="m", max_memory=given).memory_shares == {0: 20 * GB, "cpu": 2**30}


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"cpu": 20}, "with its unit"),
        ({"gpu": "20GB"}, "a GPU's number or 'cpu'"),
        ("20GB", "as in {0: 20GB"),
        ({"cpu:4GB": None}, "as in {0: 20GB"),
    ],
)
def test_max_memory_that_could_be_misread_is_refused(given, message):
    with pytest.raises(InputError, match=message):
        define_system(model="m", max_memory=given)


@pytest.mark.parametrize(
    ("line", "folder", "limit", "used"),
    [
        ("0::/slurm/job/step", "", "memory.max", "anon"),
        ("4:memory:/slurm/job/step", "memory", "memory.limit_in_bytes", "total_rss"),
    ],
)
def test_a_job_knows_the_limit_of_a_cgroup_above_its_own(line, folder, limit, used, monkeypatch):
    monkeypatch.setattr(placing, "OWN_CGROUPS", write("cgroup", "5:cpu,cpuacct:/other", line))
    monkeypatch.setattr(placing, "CGROUPS", Path("groups"))
    for group, size in [("slurm", 9000), ("slurm/job", 5000), ("slurm/job/step", "max")]:
        write(f"groups/{folder}/{group}/{limit}", str(size))
        write(f"groups/{folder}/{group}/memory.stat", "file 3000", f"{used} 1000")
    assert free_bytes("cpu") == 4000


@pytest.mark.parametrize(
    ("device", "given", "gigabytes", "gpus"),
    [
        ("cuda", {}, 16.1, 1),
        ("cpu", {}, 32.2, 1),
        ("cpu", {"precision": "bfloat16"}, 16.1, 1),
        ("cuda", {"max_memory": {0: "6GB", 1: "6GB", "cpu": "3GB"}}, 3, 2),
        ("cuda", {"model": "adapter"}, 16.1, 1),
    ],
)
def test_a_job_asks_for_what_its_model_needs(device, given, gigabytes, gpus):
    save_sparse_checkpoint("model", LLAVA_7B, BF16=7 * GB)
    write("adapter/adapter_config.json", json.dumps({"base_model_name_or_path": "model"}))
    system = system_of(define_system(**{"model": "model"} | given), load_settings({"compute": {"device": device}}))
    assert system.host_bytes() == pytest.approx(gigabytes * GB)
    assert system.gpus() == gpus
