"""Write out a corpus's test split: source.txt, reference.txt, and images.CONDITION.txt for each condition.

example:
  mmtcheck test-set pairs.tsv -o test/flickr8k
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from mmtcheck.corpora.rows import TEST, read_rows
from mmtcheck.errors import InputError
from mmtcheck.evaluation.conditions import image_lists
from mmtcheck.evaluation.test_sets import TestSet
from mmtcheck.steps.options import add_output, add_settings, settings_of
from mmtcheck.text.gender import gender_lexicon, gender_of, words_of


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("pairs", type=Path, help="a table with caption, source, image and split")
    add_output(parser, "DIR", "its name is the test set's")
    parser.add_argument("--lang", default="en", help="the references' language (default: en)")
    add_settings(parser)


def run(args: Namespace) -> None:
    settings = settings_of(args)
    if not (rows := [row for row in read_rows(args.pairs) if row.split == TEST]):
        raise InputError(f"{args.pairs}: the test split is empty.")
    images = {}
    if all(row.image for row in rows):
        lexicon = gender_lexicon(settings, args.lang)
        genders = [gender_of(words_of(row.caption), lexicon) for row in rows]
        images = image_lists([row.image for row in rows], genders, settings.wrong_images)
    sources, references = [row.source for row in rows], [row.caption for row in rows]
    TestSet(args.output, sources, references, images).save()
