"""The command's help, the Python API, and the two lists of dependencies."""

import json
import re
import shlex
import subprocess
import sys
import tomllib
from importlib import import_module

import numpy as np
import pytest
import yaml

import mmtcheck as package
from mmtcheck.cli import COMMANDS, MODULES, STEPS, build_parser, main
from mmtcheck.commands.options import Command
from support.files import ROOT, write


@pytest.mark.parametrize("command", COMMANDS + STEPS)
def test_help_has_an_example_that_the_command_accepts(command, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([command, "--help"])
    example = shlex.split(re.search(r"example:\n(.*)", capsys.readouterr().out.replace("\\\n", ""))[1])
    if example[0] == "mmtcheck" and command != "run":
        assert build_parser(command).parse_args(example[1:]).command == command
    else:
        assert command in example


def test_help_lists_check_first_and_none_of_the_workflow_s_steps(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["--help"])
    listed = re.findall(r"^  ([a-z][\w-]+) ", capsys.readouterr().out, re.MULTILINE)
    declared = [name for module, names in MODULES.items() if module.startswith("commands.") for name in names]
    assert listed[0] == "check"
    assert sorted(listed) == sorted(declared)
    assert not set(listed) & set(STEPS)


@pytest.mark.parametrize("module", MODULES)
def test_every_subcommand_that_a_module_declares_can_be_called(module):
    members = vars(import_module(f"mmtcheck.{module}"))
    declared = {name for name, member in members.items() if isinstance(member, Command)}
    assert declared == {f"{name.replace('-', '_')}_command" for name in MODULES[module]}


def test_only_the_aligner_s_subcommands_import_a_slow_library_to_read_their_flags():
    modules = ", ".join(f"mmtcheck.{module}" for module in MODULES if not module.endswith(".alignment"))
    slow = {"torch", "numba", "matplotlib", "timm", "transformers", "scipy.sparse", "scipy.special"}
    check = f"import sys, {modules}; print(*sys.modules.keys() & {slow})"
    assert subprocess.check_output([sys.executable, "-c", check], text=True).split() == []


def test_score_in_python_is_the_command(mmtcheck):
    right, wrong = ["She runs to her dog.", "He naps in his bed."] * 5, ["He runs to his dog."] * 10
    files = ["--ref", write("ref", *right), "--hyp", "ref", "--incongruent", write("wrong", *wrong)]
    found = package.score(right, right, [wrong])
    printed = json.loads(mmtcheck("score", *files, "--json").out)
    printed["provenance"]["command"] = "mmtcheck.score()"
    assert found == printed
    assert found["gender_accuracy_drop"] == 50
    from_arrays = package.score(np.array(right), np.array(right), [np.array(wrong)], images=np.arange(10))
    assert from_arrays == package.score(right, right, [wrong], images=list("0123456789"))
    with pytest.raises(package.InputError, match="nan is none"):
        package.score(right, [np.nan] * 10)
    with pytest.raises(package.InputError, match="equal length"):
        package.score(right, right, wrong)


def test_the_conda_environment_has_the_package_s_dependencies():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    listed = yaml.safe_load((ROOT / "envs/mmtcheck.yaml").read_text())["dependencies"][-1]["pip"]
    needed = project["dependencies"] + [
        name for extra in ("local", "vlm", "ja", "ko") for name in project["optional-dependencies"][extra]
    ]
    assert set(listed) == {name for name in needed if not name.startswith("snakemake")}


@pytest.mark.parametrize("flag", ["--options", "--max-memory", "--columns"])
def test_a_flag_that_takes_yaml_says_what_is_wrong_with_its_value(flag, mmtcheck, capsys):
    with pytest.raises(SystemExit):
        mmtcheck("check", "demo", "--model", "m", flag, "20GB")
    assert f"argument {flag}: its value should hold settings, written as 'key: value'" in capsys.readouterr().err
