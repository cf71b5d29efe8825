"""Give each caption its split: the one that it came with, or one drawn by photo.

example:
  mmtcheck split kept.tsv -o split.tsv --settings 'split: {valid: 500, test: 500}'
"""

from argparse import ArgumentParser, Namespace
from collections import Counter
from pathlib import Path

from mmtcheck.corpora.splits import assign_splits
from mmtcheck.errors import InputError
from mmtcheck.progress import log
from mmtcheck.rows import read_rows, write_rows
from mmtcheck.steps.options import add_output, add_settings, settings_of


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("captions", type=Path, help="the output of `mmtcheck filter`")
    add_output(parser, "SPLIT.tsv", "the same table with its splits")
    parser.add_argument("--ignore", nargs="*", default=[], metavar="SPLIT", help="given splits to leave out")
    add_settings(parser)


def run(args: Namespace) -> None:
    rows, sizes = read_rows(args.captions), settings_of(args).split
    try:
        rows = assign_splits(rows, sizes, args.ignore)
    except InputError as error:
        raise InputError(f"{args.captions}: {error}") from error
    write_rows(args.output, rows)
    log.info(", ".join(f"{name}: {count:,}" for name, count in Counter(row.split for row in rows).items()))
