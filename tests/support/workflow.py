"""The real Snakemake, in a folder of the test's own."""

import os
import re
import shlex
import subprocess
import sys
from collections import Counter
from functools import cache
from pathlib import Path
from unittest.mock import patch

from mmtcheck.runtime import fork_server, forks
from support.files import ROOT, photo, write
from support.processes import MMTCHECK

RUN = [*MMTCHECK, "run", "--cores", "1"]
SMOKE = ["--config", "study=smoke"]
AFTER_DECODING = {"evaluate": 1, "tables": 1, "report": 1, "table2": 1, "all": 1}


@cache
def forked_run():
    """A command that does what RUN does, with its imports done already."""
    search_path = os.pathsep.join(str(ROOT / folder) for folder in ("tests", "workflow_scripts"))
    with patch.dict(os.environ, PYTHONPATH=search_path):
        fork_server.start(shlex.join([sys.executable, "-P", "-m", fork_server.__name__]))
        address = os.environ[forks.ADDRESS]
    call = "import sys; from mmtcheck.runtime.forks import call; sys.exit(call('support.forked:run', sys.argv[1:]))"
    return ["env", f"{forks.ADDRESS}={address}", sys.executable, "-P", "-c", call]


def from_copy(folder):
    """Makes the command that follows use another copy of the repository."""
    return ["env", f"PYTHONPATH={Path(folder, 'workflow_scripts').resolve()}"]


def snakemake(folder, *arguments, status=0, command=None):
    words = [*(command or forked_run()), *map(str, arguments)]
    run = subprocess.run(words, cwd=folder, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    assert run.returncode == status, run.stdout[-4000:]
    return run.stdout


def jobs_in(output):
    return Counter(re.findall(r"^(?:local)?rule (\w+):$", output, re.MULTILINE))


def jobs_run(folder, *arguments):
    """But for those that started and found their receipt good."""
    output = snakemake(folder, "--printshellcmds", *arguments)
    return jobs_in(output) - Counter(re.findall(r"^Rule (\w+) keeps ", output, re.MULTILINE))


def planned(folder, *arguments):
    """How many jobs of each rule would run."""
    return jobs_in(snakemake(folder, "--dry-run", *arguments))


def examples_in(page, language):
    """The blocks of that language on a page of the manual."""
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def caption(number):
    subject, owner = [("He", "his"), ("She", "her")][number % 2]
    things = ["ball", "kite", "bag", "book", "box", "hat", "cup", "dog", "map", "pen", "key"]
    return f"{subject} holds {owner} {things[number % 11]} near a {things[number // 11 % 11]}."


def own_corpus(folder, count=60):
    """Captions and photos, as docs/tutorial.md has them."""
    write(folder / "captions.csv", "image,caption", *(f"{number}.jpg,{caption(number)}" for number in range(count)))
    (folder / "photos").mkdir()
    for number in range(count):
        (folder / "photos" / f"{number}.jpg").write_bytes(photo(number))
