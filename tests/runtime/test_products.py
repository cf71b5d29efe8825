import copy
import os
import subprocess
import sys

import pytest
import torch
from torch import nn

from mmtcheck.runtime import products
from mmtcheck.runtime.products import Int8Linear, add_product, has_onednn, with_fast_products
from support.files import write

pytestmark = pytest.mark.skipif(not has_onednn(), reason="needs an x86 CPU")


@pytest.fixture
def onednn_calls(monkeypatch):
    """As on an AMD CPU."""
    calls, call = [], products.onednn_linear
    monkeypatch.setattr(products, "prefers_onednn", lambda: True)
    monkeypatch.setattr(products, "onednn_linear", lambda *arguments: calls.append(1) or call(*arguments))
    return calls


@pytest.mark.parametrize(
    ("layer", "shape", "calls"),
    [
        (nn.Linear(128, 200), (7, 30, 128), 3),
        (nn.Linear(128, 200, bias=False), (210, 128), 3),
        (nn.Linear(128, 200), (3, 128), 0),
        (nn.Conv2d(128, 200, 1), (2, 128, 9, 11), 3),
        (nn.Conv2d(128, 200, 1, stride=2), (2, 128, 19, 21), 0),
        (nn.Conv2d(128, 200, 1, groups=2), (2, 128, 19, 21), 0),
    ],
    ids=str,
)
def test_a_fast_layer_has_the_outputs_and_gradients_of_the_plain_one(layer, shape, calls, onednn_calls):
    inputs, found = torch.randn(shape, requires_grad=True), []
    for network in (layer, with_fast_products(copy.deepcopy(layer))):
        outputs = network(inputs).relu_()
        found.append([outputs, *torch.autograd.grad(outputs.square().sum(), [inputs, *network.parameters()])])
    torch.testing.assert_close(*found, atol=1e-3, rtol=1e-4)
    assert len(onednn_calls) == calls


def test_autocast_is_obeyed(onednn_calls):
    with torch.autocast("cpu", torch.bfloat16):
        assert with_fast_products(nn.Linear(128, 200))(torch.randn(100, 128)).dtype == torch.bfloat16


def test_a_product_of_transposed_factors_is_added(onednn_calls):
    total, left, right = torch.ones(128, 200), torch.randn(100, 128), torch.randn(200, 100)
    add_product(total, left.T, right.T)
    torch.testing.assert_close(total, 1 + left.T @ right.T, atol=1e-4, rtol=0)
    assert onednn_calls


@pytest.mark.parametrize(("maker", "expected"), [("AuthenticAMD", True), ("GenuineIntel", False)])
def test_only_amd_leaves_mkl(maker, expected, monkeypatch):
    monkeypatch.setattr(products, "CPU_INFO", write("cpuinfo", f"vendor_id\t: {maker}"))
    assert products.prefers_onednn.__wrapped__() == expected


def test_int8_is_good_to_two_digits_at_any_scale():
    rows, weight = torch.randn(50, 128) * torch.logspace(-3, 3, 50)[:, None], torch.randn(300, 128)
    rough, scales = Int8Linear(weight)(rows)
    exact = rows @ weight.T
    assert ((rough * scales[:, None] - exact).norm(dim=1) / exact.norm(dim=1)).max() < 0.025


def test_int8_does_not_saturate_on_a_cpu_without_vnni():
    code = """
import torch
from mmtcheck.runtime.products import Int8Linear
rough, scales = Int8Linear(torch.ones(64, 128))(torch.ones(16, 128))
print(round(float((rough * scales[:, None]).min())))
"""
    as_avx2 = os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2"}
    assert subprocess.check_output([sys.executable, "-c", code], env=as_avx2, text=True) == "128\n"
