"""GPUs that PyTorch cannot drive, played by what PyTorch says on them."""

import warnings

import torch

from support.files import write
from support.workflow import SMOKE, snakemake


def test_a_gpu_for_which_pytorch_has_no_code_is_named(mmtcheck, monkeypatch):
    def fail(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device\nFor debugging...")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", fail)
    said = mmtcheck("device", status=2).err
    assert all(part in said for part in ("no kernel image", "CUDA 12.6"))


def test_a_driver_that_is_too_old_is_named_though_the_cpu_stands_in(mmtcheck, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: warnings.warn("The driver is too old", stacklevel=1))
    monkeypatch.setattr("mmtcheck.runtime.hardware.GPU_DRIVER", write("nvidiactl"))
    finished = mmtcheck("device")
    assert finished.out == "Device: cpu\n"
    assert "The driver is too old" in finished.err
    assert "driver 580" in mmtcheck("device", "cuda", status=2).err


def test_a_study_is_refused_before_its_first_job():
    said = snakemake(".", *SMOKE, "compute={device: 'cuda:99'}", status=2)
    assert "'cuda:99'" in said
    assert "jobs" not in said
