"""Run the workflow in the current folder. All arguments go to Snakemake; results go to results/.

example:
  mmtcheck run --cores 8 --config study=my_study.yaml
"""

import os
import sys
from argparse import ArgumentParser, Namespace
from itertools import pairwise
from pathlib import Path

from mmtcheck.settings.studies import WORKFLOW


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("arguments", nargs="*", metavar="SNAKEMAKE_ARGUMENT")


def run(args: Namespace) -> None:
    arguments = [
        word
        for given in args.arguments
        for word in (given.split("=", 1) if given.startswith("--profile=") else [given])
    ]
    if ("--profile", "slurm") in pairwise(arguments) and not Path("slurm").exists():
        after = list(pairwise(arguments)).index(("--profile", "slurm")) + 1
        # Snakemake would take the profile's `executor: slurm` for the path of the file beside it.
        arguments[after : after + 1] = [str(WORKFLOW / "slurm"), "--executor", "slurm"]
    os.execv(
        sys.executable, [sys.executable, "-m", "snakemake", "--snakefile", str(WORKFLOW / "Snakefile"), *arguments]
    )
