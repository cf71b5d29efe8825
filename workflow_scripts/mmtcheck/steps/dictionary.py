"""Learn a dictionary in both directions by EM, to align or translate with again and again.

example:
  mmtcheck dictionary --train train.fr train.en --train test.fr test.en -o fr-en.safetensors
"""

from argparse import ArgumentParser, Namespace
from functools import reduce
from operator import add
from pathlib import Path

from mmtcheck.alignment.bitext import Bitext
from mmtcheck.alignment.training import train_dictionary
from mmtcheck.errors import InputError
from mmtcheck.steps.options import add_output


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--train", type=Path, nargs=2, action="append", required=True, metavar=("SRC", "TGT"), help="may be repeated"
    )
    add_output(parser, "FILE.safetensors", "the dictionary")


def run(args: Namespace) -> None:
    if args.output.suffix != ".safetensors":
        raise InputError(f"Name the dictionary {args.output.stem}.safetensors, by which other commands know it.")
    train_dictionary(reduce(add, (Bitext.read(*paths) for paths in args.train))).save(args.output)
