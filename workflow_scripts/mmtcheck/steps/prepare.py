"""Tokenise sentence pairs with Moses, and learn joint BPE on the training split.

example:
  mmtcheck prepare pairs.tsv -o text/ --languages tr en
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from mmtcheck.commands.options import add_output, add_settings, settings_of
from mmtcheck.corpora.rows import read_rows, write_rows
from mmtcheck.errors import InputError
from mmtcheck.nmt.subwords import prepare
from mmtcheck.nmt.vocabulary import CODEC_FILE, PAIRS_FILE
from mmtcheck.runtime.progress import log


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("pairs", type=Path, help="a table with caption, source and split")
    add_output(parser, "DIR", f"gets {PAIRS_FILE} and {CODEC_FILE}")
    parser.add_argument("--languages", nargs=2, required=True, metavar=("SOURCE", "TARGET"))
    add_settings(parser)


def run(args: Namespace) -> None:
    rows, settings = read_rows(args.pairs), settings_of(args).text
    try:
        segmented, codec = prepare(rows, tuple(args.languages), settings)
    except InputError as error:
        raise InputError(f"{args.pairs}: {error}") from error
    write_rows(args.output / PAIRS_FILE, segmented)
    codec.save(args.output / CODEC_FILE)
    log.info(f"{len(codec.merges):,} merges, and a vocabulary of {len(codec.vocabulary):,}")
