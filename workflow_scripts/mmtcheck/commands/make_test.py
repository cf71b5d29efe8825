"""Build a test set with as many men as women, and rivals, from your English captions and photos.

The source is the caption with its gendered words made neutral. If the file has a column `source`, that is used, with
the words that tell the gender hidden.

example:
  mmtcheck make-test captions.csv --photos photos/ -o my_test/
"""

from argparse import ArgumentParser, Namespace
from collections.abc import Mapping
from pathlib import Path

from mmtcheck.commands.options import add_output, add_settings, at_least_two, settings_of
from mmtcheck.corpora.balanced import balanced, write_test
from mmtcheck.corpora.captions import read_captions
from mmtcheck.corpora.columns import SPLIT_SPELLINGS
from mmtcheck.corpora.rows import Row
from mmtcheck.errors import InputError
from mmtcheck.runtime.progress import log
from mmtcheck.text.gender import Entry, gender_of, load_gendered_words, words_of

FEW_TO_LEARN_FROM, ENOUGH_TO_LEARN_FROM = 500, 50_000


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
    settings = settings_of(args)
    lexicon = load_gendered_words(settings.words)
    everything = list(read_captions(args.captions))
    rows = _of_the_split(everything, args)
    if any(row.source for row in rows):
        chosen = _with_real_sources(rows, everything, lexicon, args.limit, settings.split.seed)
    else:
        chosen = balanced(rows, lexicon, args.limit, settings.split.seed)
    write_test(args.output, chosen, args.photos, lexicon)
    log.info(f"{len(chosen) // 2:,} photos of men and as many of women.")
    log.info(f"Next: mmtcheck check {args.output} --model MODEL -o DIR")


def _of_the_split(rows: list[Row], args: Namespace) -> list[Row]:
    if not args.split and not any(row.split for row in rows):
        return rows
    wanted = SPLIT_SPELLINGS.get(args.split or "test", args.split)
    if not (rows := [row for row in rows if SPLIT_SPELLINGS.get(row.split.lower(), row.split.lower()) == wanted]):
        raise InputError(f"{args.captions[0]} has no split '{wanted}'. Name one with --split.")
    return rows


def _with_real_sources(
    rows: list[Row], everything: list[Row], lexicon: Mapping[str, Entry], most: int | None, seed: int
) -> list[Row]:
    """The other splits add data from which to learn the words that reveal the gender."""
    from mmtcheck.alignment.neutral_sources import neutral_sources

    translated = dict.fromkeys(row for row in rows if row.source)
    others = [row for row in everything if row.source and row not in translated]
    known = [*translated, *others[: max(0, ENOUGH_TO_LEARN_FROM - len(translated))]]
    source_of = dict(zip(known, neutral_sources(known, lexicon), strict=True))
    gendered = [row for row in rows if gender_of(words_of(row.caption), lexicon)]
    unusable = {row for row in gendered if not source_of.get(row)}
    log.info(
        f"{len(unusable):,} of {len(gendered):,} captions with a gender are left out, "
        "as their source could tell it even with masks, or is missing."
    )
    chosen = balanced(rows, lexicon, most, seed, unusable)
    hidden = sum(source_of[row] != row.source for row in chosen)
    log.info(
        f"Of the {len(chosen):,} sources, {len(chosen) - hidden:,} do not tell the gender and are as they were. "
        f"In {hidden:,}, the words that tell it are hidden."
    )
    if len(known) < FEW_TO_LEARN_FROM:
        log.warning(
            f"{len(known):,} sentences are few to learn from which words tell. Read the sources of the test set."
        )
    return [row._replace(source=source_of[row] or "") for row in chosen]
