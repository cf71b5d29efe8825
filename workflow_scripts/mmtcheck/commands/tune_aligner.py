"""Tune every aligner's weights and thresholds for F1 on development pairs.

example:
  mmtcheck tune-aligner --dictionary fr-en.safetensors --dev dev.fr dev.en --gold dev.links -o weights.json
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from mmtcheck.alignment.accuracy import tune, with_gold
from mmtcheck.alignment.pair import pairs_of
from mmtcheck.commands.options import add_output
from mmtcheck.commands.options import aligner as options


def add_arguments(parser: ArgumentParser) -> None:
    options.add_dictionary(parser, required=True)
    options.add_bitext(parser, "--dev", "development pairs")
    parser.add_argument("--gold", type=Path, nargs="+", required=True, metavar="LINKS")
    options.add_link_forms(parser)
    add_output(parser, "WEIGHTS.json", "for --weights")


def run(args: Namespace) -> None:
    development = options.read_to_align(args.dev)
    golds = [options.links_in(path, development, args) for path in args.gold]
    tune(with_gold(pairs_of(development, options.dictionary_of(args)), golds)).save(args.output)
