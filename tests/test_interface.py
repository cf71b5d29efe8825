"""The command's help, the Python API, and the two lists of dependencies."""

import json
import re
import shlex
import tomllib

import numpy as np
import pytest
import yaml

import mmtcheck as package
from mmtcheck.cli import COMMANDS, STEPS, build_parser, main
from support.files import ROOT, write
from support.workflow import example_in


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
    modules = (ROOT / "workflow_scripts/mmtcheck/commands").glob("[!_]*.py")
    assert listed[0] == "check"
    assert sorted(listed) == sorted(path.stem.replace("_", "-") for path in modules)
    assert not set(listed) & set(STEPS)


def test_score_in_python_is_the_command(mmtcheck):
    right, wrong = ["She runs to her dog.", "He naps in his bed."] * 5, ["He runs to his dog."] * 10
    files = ["--ref", write("ref", *right), "--hyp", "ref", "--incongruent", write("wrong", *wrong)]
    found = package.score(right, right, [wrong])
    assert found == json.loads(mmtcheck("score", *files, "--json").out)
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


def test_the_manual_s_python_example_holds():
    names = {}
    exec(example_in("python.md", "python"), names)
    assert names["found"]["bleu"] == pytest.approx(100)
