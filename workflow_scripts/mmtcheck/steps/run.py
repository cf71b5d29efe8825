"""Run the workflow in the current folder. All arguments go to Snakemake; results go to results/.

example:
  mmtcheck run --cores 8 --config study=my_study.yaml
"""

import os
import sys
from argparse import ArgumentParser, Namespace

from mmtcheck.studies import WORKFLOW


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("arguments", nargs="*", metavar="SNAKEMAKE_ARGUMENT")


def run(args: Namespace) -> None:
    command = [sys.executable, "-m", "snakemake", "--snakefile", str(WORKFLOW / "Snakefile")]
    os.execv(sys.executable, [*command, *args.arguments])
