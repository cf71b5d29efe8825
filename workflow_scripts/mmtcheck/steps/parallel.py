"""Join line-aligned files, as Multi30k has them, into one table.

example:
  mmtcheck parallel -o pairs.tsv --split train source=train.en target=train.de images=train.txt \\
                                 --split valid source=val.en target=val.de images=val.txt
"""

from argparse import ArgumentParser, Namespace

from mmtcheck.commands.options import add_output
from mmtcheck.corpora.parallel import read_splits
from mmtcheck.corpora.rows import write_rows
from mmtcheck.errors import InputError
from mmtcheck.settings.sections import ParallelSplit


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--split", nargs="+", action="append", required=True, metavar=("NAME", "ROLE=FILE"))
    add_output(parser, "PAIRS.tsv", "the table")


def run(args: Namespace) -> None:
    splits = {}
    for name, *assignments in args.split:
        files = dict(assignment.partition("=")[::2] for assignment in assignments)
        if "target" not in files or not files.keys() <= {"target", "source", "images"}:
            raise InputError(f"--split {name} takes target=FILE, and perhaps source=FILE and images=FILE.")
        splits[name] = ParallelSplit.model_validate(files)
    write_rows(args.output, read_splits(splits))
