"""The tutorial's commands, as a reader types them."""

import os
import re
import subprocess
import sys
from pathlib import Path

from support.files import ROOT, write
from support.workflow import examples_in

STEP = re.compile(r"```sh\n(.*?)```\n\n```text\n(.*?)```", re.DOTALL)


def wording(text):
    """Without the numbers, which depend on the CPU."""
    return " ".join(re.findall(r"[A-Za-z]+", text))


def test_each_step_prints_what_the_tutorial_shows():
    write("first.yaml", examples_in("tutorial.md", "yaml")[0])
    variables = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    steps = STEP.findall((ROOT / "docs/tutorial.md").read_text())
    assert len(steps) == 4
    for commands, shown in steps:
        run = subprocess.run(["bash", "-ec", commands], env=variables, text=True, capture_output=True)
        assert run.returncode == 0, run.stderr
        assert (run.stderr + run.stdout).count("\n") <= 70
        lines = [wording(line) for line in shown.splitlines() if not line.endswith(" left")]
        assert [line for line in lines if line not in wording(run.stderr + run.stdout)] == []
