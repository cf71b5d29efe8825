"""A user's own code."""

from pathlib import Path

import pytest

from mmtcheck.errors import InputError
from mmtcheck.runtime.extensions import load_class
from support.files import write


def test_a_fault_in_a_users_module_is_shown_with_its_line(monkeypatch):
    monkeypatch.syspath_prepend(Path.cwd())
    write("broken_fusion.py", "", "import no_such_library")
    with pytest.raises(InputError, match=r"broken_fusion.py, line 2: ModuleNotFoundError"):
        load_class("broken_fusion:Mine")
