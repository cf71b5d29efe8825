"""Write out a corpus's test split: source.txt, reference.txt, and images.CONDITION.txt for each condition.

example:
  mmtcheck test-set pairs.tsv -o test/flickr8k
"""

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path

from mmtcheck.commands.options import add_columns, add_output, add_settings, settings_of
from mmtcheck.corpora.layouts.reading import read_test
from mmtcheck.corpora.rows import TEST, read_rows
from mmtcheck.errors import InputError
from mmtcheck.evaluation.conditions import RIGHT
from mmtcheck.evaluation.test_sets import TestSet


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("pairs", type=Path, help="a table with caption, source, image and split")
    add_output(parser, "DIR", "its name is the test set's")
    parser.add_argument("--lang", default="en", help="the references' language (default: en)")
    parser.add_argument("--whole", action="store_true", help="read any test set that `mmtcheck check` takes")
    add_columns(parser)
    add_settings(parser)


def run(args: Namespace) -> None:
    settings = settings_of(args)
    if args.whole:
        found = read_test(args.pairs, settings, args.lang, args.columns, needs_photos=False)
        test = replace(found.test, folder=args.output)
    elif rows := [row for row in read_rows(args.pairs) if row.split == TEST]:
        images = {RIGHT.name: [row.image for row in rows]} if all(row.image for row in rows) else {}
        test = TestSet(args.output, [row.source for row in rows], [row.caption for row in rows], images)
    else:
        raise InputError(f"{args.pairs}: the test split is empty.")
    test.with_draws(args.lang, settings).save()
