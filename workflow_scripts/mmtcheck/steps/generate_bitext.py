"""Write a synthetic pair of languages, with gold links and references.

example:
  mmtcheck generate-bitext -o synthetic/
"""

from argparse import ArgumentParser, Namespace

from mmtcheck.alignment.synthetic import generate_bitext
from mmtcheck.commands.options import add_output


def add_arguments(parser: ArgumentParser) -> None:
    add_output(parser, "DIR", "gets train.source, train.target and so on")


def run(args: Namespace) -> None:
    generate_bitext(args.output)
