"""Commands that make a test set, or its lists of wrong photos."""

from argparse import Namespace
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

from mmtcheck.commands import options
from mmtcheck.commands.options import argument, command, one_of, output, settings_of
from mmtcheck.corpora.captions import read_captions
from mmtcheck.corpora.rows import SPLIT_SPELLINGS, Row
from mmtcheck.errors import InputError, some_of
from mmtcheck.runtime.progress import log
from mmtcheck.storage.files import read_parallel
from mmtcheck.testsets.balanced import balanced, write_test
from mmtcheck.testsets.conditions import under_conditions
from mmtcheck.testsets.probes import conditions_with
from mmtcheck.testsets.reading import read_test
from mmtcheck.testsets.saved import optional_files, save_draws, save_test
from mmtcheck.testsets.test_set import TestSet
from mmtcheck.text.gender import Entry, gender_of, words_of
from mmtcheck.text.word_lists import load_gendered_words

FEW_TO_LEARN_FROM, ENOUGH_TO_LEARN_FROM = 500, 50_000


@command(
    argument("captions", type=Path, nargs="+", help="in any form that `mmtcheck filter` reads"),
    argument("--photos", type=Path, nargs="+", action="extend", required=True, help="folders, tar or zip files"),
    argument("--split", type=str.lower, help="the split to draw from (default: test, if there are splits)"),
    argument("--limit", type=options.at_least_two, metavar="N", help="at most so many photos"),
    output("DIR", "gets test.tsv and images/, for `mmtcheck check DIR`"),
    options.SETTINGS,
)
def make_test_command(args: Namespace) -> None:
    """Build a test set with as many men as women, and rivals, from your English captions and photos.

    The source is the caption with its gendered words made neutral. If the file has a column `source`, that is used, with
    the words that tell the gender hidden.

    example:
      mmtcheck make-test captions.csv --photos photos/ -o my_test/
    """  # noqa: E501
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


@command(
    one_of(
        argument("images", type=Path, nargs="?", help="each test sentence's photo, one a line"),
        argument("--test", type=Path, help="or any test set that `mmtcheck check` takes; DIR gets its text too"),
    ),
    output("DIR", "gets images.CONDITION.txt and the blank picture"),
    argument("--ref", type=Path, help="references, for a list of photos of the other gender"),
    argument("--source", type=Path, help="if lines come in pairs with one source, as in CoMMuTE"),
    argument("--draws", type=int, help="default: 5"),
    argument("--seed", type=int, help="default: 1"),
    options.COLUMNS,
    *options.LANGUAGE,
    options.SETTINGS,
)
def wrong_images_command(args: Namespace) -> None:
    """Write lists of wrong photos to feed your own system. No sentence keeps its own photo.

    example:
      mmtcheck wrong-images test.images.txt --ref test.en -o conditions/
    """
    settings = settings_of(
        args, wrong_images={"draws": args.draws, "seed": args.seed}, evaluation={"gender_words": args.gender_words}
    )
    test = read_test(args.test, settings, args.lang, args.columns, needs_photos=False) if args.test else _listed(args)
    if not test.images:
        raise InputError(f"{args.test} names no photos.")
    test = under_conditions(test, conditions_with(settings.probes), settings)
    if args.test:
        _require_no_other_set(test, args.output)
    (save_test if args.test else save_draws)(test, args.output)
    lists = [name for name, draw in test.draws.items() if draw[0].picture]
    log.info(f"Translate once with each list in {args.output}: {', '.join(lists)}")


def _require_no_other_set(test: TestSet, folder: Path) -> None:
    """`score --test` reads the folder as a whole, so a list that is left from before would pass for this set's."""
    with TemporaryDirectory() as scratch:
        save_test(test, Path(scratch))
        left = [path.name for path in optional_files(folder) if not Path(scratch, path.name).exists()]
    if left:
        raise InputError(f"{folder} has {some_of(left)} from another run. Remove those, or name a new folder.")


def _listed(args: Namespace) -> TestSet:
    lines, references, sources = read_parallel([args.images, args.ref or args.images, args.source or args.images])
    images = [line.strip() for line in lines]
    while images and not images[-1]:
        images.pop()
    if "" in images or not images:
        raise InputError(f"{args.images}, line {[*images, ''].index('') + 1}: no photo is named.")
    numbers = list(map(str, range(len(images))))  # for a text that is not given: no gender, and no two alike
    sources = sources[: len(images)] if args.source else numbers
    references = references[: len(images)] if args.ref else numbers
    return TestSet(args.images, sources, references, images, language=args.lang or "en")
