"""Learn a dictionary in both directions by EM, to align or translate with again and again.

example:
  mmtcheck dictionary --train train.fr train.en --train test.fr test.en -o fr-en.safetensors
"""

from argparse import ArgumentParser, Namespace
from functools import reduce
from operator import add

from mmtcheck.commands.options import add_output
from mmtcheck.commands.options import aligner as options
from mmtcheck.errors import InputError


def add_arguments(parser: ArgumentParser) -> None:
    options.add_bitext(parser, "--train", "pairs, which may be repeated", repeats=True)
    options.add_lexicon(parser)
    add_output(parser, "FILE.safetensors", "the dictionary")


def run(args: Namespace) -> None:
    if args.output.suffix != ".safetensors":
        raise InputError(f"Name the dictionary {args.output.stem}.safetensors, by which other commands know it.")
    options.learn(args, reduce(add, map(options.read_pairs, args.train))).save(args.output)
