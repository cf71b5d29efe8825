"""Build a test set with as many men as women, and rivals, from your English captions and photos.

The source is the caption with its gendered words made neutral, unless the file has a column `source`.

example:
  mmtcheck make-test captions.csv --photos photos/ -o my_test/
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from mmtcheck.commands.options import add_output, add_settings, at_least_two, settings_of
from mmtcheck.corpora.balanced import balanced, write_test
from mmtcheck.corpora.captions import read_captions
from mmtcheck.corpora.columns import SPLIT_SPELLINGS
from mmtcheck.errors import InputError
from mmtcheck.runtime.progress import log
from mmtcheck.text.gender import load_gendered_words


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("captions", type=Path, nargs="+", help="in any form that `mmtcheck filter` reads")
    parser.add_argument(
        "--photos", type=Path, nargs="+", action="extend", required=True, help="folders, tar or zip files"
    )
    parser.add_argument("--split", type=str.lower, help="the split to draw from (default: test, if there are splits)")
    parser.add_argument("--limit", type=at_least_two, metavar="N", help="at most so many photos")
    add_output(parser, "DIR", "gets test.tsv and images/, for `mmtcheck check DIR`")
    add_settings(parser)


def run(args: Namespace) -> None:
    settings, rows = settings_of(args), list(read_captions(args.captions))
    if args.split or any(row.split for row in rows):
        wanted = SPLIT_SPELLINGS.get(args.split or "test", args.split)
        if not (rows := [row for row in rows if SPLIT_SPELLINGS.get(row.split.lower(), row.split.lower()) == wanted]):
            raise InputError(f"{args.captions[0]} has no split '{wanted}'. Name one with --split.")
    lexicon = load_gendered_words(settings.words)
    chosen = balanced(rows, lexicon, args.limit, settings.split.seed)
    write_test(args.output, chosen, args.photos, lexicon)
    log.info(f"{len(chosen) // 2:,} photos of men and as many of women.")
    log.info(f"Next: mmtcheck check {args.output} --model MODEL -o DIR")
