"""Join line-aligned files, as Multi30k has them, into one table.

example:
  mmtcheck parallel -o pairs.tsv --split train source=train.en target=train.de images=train.txt \\
                                 --split valid source=val.en target=val.de images=val.txt
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from mmtcheck.commands.options import add_output
from mmtcheck.corpora.parallel import listed_photos, read_splits
from mmtcheck.corpora.rows import TRAIN, write_rows
from mmtcheck.corpora.splits import HELD_OUT_PHOTO, Removals, without_held_out_photos
from mmtcheck.errors import InputError
from mmtcheck.settings.sections import ParallelSplit


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--split", nargs="+", action="append", required=True, metavar=("NAME", "ROLE=FILE"))
    add_output(parser, "PAIRS.tsv", "the table")
    parser.add_argument(
        "--held-out", type=Path, nargs="+", default=[], metavar="FILE", help="lists of photos not to train on"
    )
    parser.add_argument("--removed", type=Path, metavar="JSON", help="write how many captions went for that")


def run(args: Namespace) -> None:
    splits = {}
    for name, *assignments in args.split:
        files = dict(assignment.partition("=")[::2] for assignment in assignments)
        if "target" not in files or not files.keys() <= {"target", "source", "images"}:
            raise InputError(f"--split {name} takes target=FILE, and perhaps source=FILE and images=FILE.")
        splits[name] = ParallelSplit.model_validate(files)
    rows, removals = list(read_splits(splits)), Removals()
    held_out = [photo for path in args.held_out for photo in listed_photos(path)]
    try:
        rows = removals.count(HELD_OUT_PHOTO, rows, without_held_out_photos(rows, held_out))
    except InputError as error:
        raise InputError(f"{splits[TRAIN].images}: {error}") from error
    write_rows(args.output, rows)
    removals.report(args.removed)
