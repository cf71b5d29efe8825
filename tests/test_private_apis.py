"""When one of these fails after an upgrade, a library has changed something private. Each names the module to mend."""

import inspect
import re
import tomllib

import numba
import pytest
import requests
import snakemake_executor_plugin_slurm
import torch
from numba.core.caching import FunctionCache
from urllib3.connection import HTTPConnection

from mmtcheck.net.connections import set_body
from mmtcheck.runtime import hardware
from mmtcheck.runtime.products import has_onednn
from support.files import ROOT


def test_torch_internals():
    tensors = [torch.zeros(2)]
    hardware.copy_all(tensors, [torch.tensor([2.0, 4.0])])
    hardware.divide_all(tensors, 2)
    assert tensors[0].tolist() == [1, 2]
    assert hardware.cpu_has_bfloat16() in (True, False)


@pytest.mark.skipif(not has_onednn(), reason="needs an x86 CPU")
def test_onednn_s_products():
    rows, weight, bias = torch.tensor([[1, 2]]), torch.tensor([[3, -4]]), torch.tensor([0.5])
    assert hardware.onednn_linear(rows.float(), weight.float(), bias).item() == -4.5
    assert hardware.onednn_quantised(weight.char(), torch.tensor([2.0]), bias)(rows.byte()).item() == -9.5


def test_numba_s_cache():
    assert isinstance(numba.njit(cache=True)(test_numba_s_cache)._cache, FunctionCache)


def test_the_slurm_plugin():
    source = inspect.getsource(snakemake_executor_plugin_slurm)
    assert "await query_job_status(" in source
    assert "min_job_age = get_min_job_age()" in source
    assert 'f"SLURM run ID: {self.run_uuid}"' in source


def test_the_workflow_uses_no_private_name_of_snakemake():
    sources = [ROOT / "Snakefile", *ROOT.glob("rules/*.smk"), *ROOT.glob("workflow_scripts/mmtcheck/workflow/*.py")]
    text = "".join(path.read_text() for path in sources)
    assert not re.findall(r"\w+(?<!self)\._[a-z]\w+", text)
    imported = set(re.findall(r"(?:from|import) (snakemake[\w.]*)", text))
    assert imported == {
        "snakemake.io",
        "snakemake.logging",
        "snakemake_executor_plugin_slurm",
        "snakemake_interface_logger_plugins.common",
    }


def test_web_connections():
    set_body(response := requests.Response(), b"body")
    assert response.content == b"body"
    assert "self._new_conn()" in inspect.getsource(HTTPConnection.connect)


def test_each_of_these_libraries_has_an_upper_bound():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    bounded = {entry.partition(">")[0] for entry in listed if "<" in entry}
    assert bounded == {
        "deep-translator",
        "numba",
        "torch",
        "snakemake",
        "requests",
        "urllib3",
        "snakemake-executor-plugin-slurm",
    }
