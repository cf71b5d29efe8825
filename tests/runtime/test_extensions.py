"""A user's own code."""

import json
import sys
from pathlib import Path

import pytest

from mmtcheck.errors import InputError
from mmtcheck.runtime.extensions import load_class
from mmtcheck.runtime.own_code import own_files
from support.files import write
from support.seeing import coloured_test


def test_a_fault_in_a_users_module_is_shown_with_its_line(monkeypatch):
    monkeypatch.syspath_prepend(Path.cwd())
    write("broken_fusion.py", "", "import no_such_library")
    with pytest.raises(InputError, match=r"broken_fusion.py, line 2: ModuleNotFoundError"):
        load_class("broken_fusion:Mine")


def test_imports_are_followed_along_python_s_path_and_not_into_libraries(monkeypatch, tmp_path_factory):
    elsewhere = tmp_path_factory.mktemp("elsewhere")
    for folder in ("src", elsewhere, "env/site-packages"):
        monkeypatch.syspath_prepend(Path(folder).absolute())
    write("mine.py", "import json, mmtcheck, numpy, installed, far", "def f():", "    from parts.a import X")
    write("src/parts/__init__.py")
    write("src/parts/a.py", "from . import b", "from .c import Y")
    for file in ("src/parts/b.py", "src/parts/c.py", "src/parts/unused.py", "env/site-packages/installed.py"):
        write(file)
    far = write(elsewhere / "far.py")
    parts = [f"src/parts/{name}.py" for name in ("__init__", "a", "b", "c")]
    assert own_files("mine:f") == ["mine.py", str(far), *parts]


IMPORTS = {
    "plain": "from pronoun import WORD",
    "computed": "WORD = __import__('pro' + 'noun').WORD",
    "by runpy": "import runpy; WORD = runpy.run_path('src/pronoun.py')['WORD']",
    "by its path": "import importlib.util as u; spec = u.spec_from_file_location('p', 'src/pronoun.py'); "
    "p = u.module_from_spec(spec); spec.loader.exec_module(p); WORD = p.WORD",
}


@pytest.mark.parametrize("importing", IMPORTS.values(), ids=IMPORTS)
def test_a_function_s_helper_is_part_of_its_identity_wherever_it_lies(mmtcheck, monkeypatch, importing):
    monkeypatch.setattr(sys, "path", list(sys.path))
    coloured_test(4)
    write("mine.py", "import sys", "sys.path.insert(0, 'src')", importing, "f = lambda s, p: s.replace('They', WORD)")
    for word in ("Han", "Hen"):
        write("src/pronoun.py", f"WORD = '{word}'")
        assert json.loads(mmtcheck("check", "test.tsv", "--model", "mine:f", "--dry-run", "--json").out)["cached"] == 0
        mmtcheck("check", "test.tsv", "--model", "mine:f")
        assert Path("mmtcheck-results/translations/right.txt").read_text().startswith(word)


def test_an_answer_from_code_that_was_edited_meanwhile_is_not_stored(mmtcheck):
    coloured_test(4)
    editing = "if Path('edit').exists(): Path('late.py').write_text('WORD = \"Edited\"')"
    body = [editing, "import late", "return source.replace('They', late.WORD)"]
    write("mine.py", "from pathlib import Path", "def f(source, photo):", *(f"    {line}" for line in body))
    write("late.py", "WORD = 'He'")
    write("edit")
    assert "late.py changed during the run" in mmtcheck("check", "test.tsv", "--model", "mine:f", status=1).err
    assert not any(b"Edited" in path.read_bytes() for path in Path().glob("mmtcheck-results/**/*.*") if path.is_file())
    Path("edit").unlink()
    write("late.py", "WORD = 'He'")
    mmtcheck("check", "test.tsv", "--model", "mine:f")
    assert Path("mmtcheck-results/translations/right.txt").read_text().startswith("He ")
