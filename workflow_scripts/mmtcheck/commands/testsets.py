"""Commands that make a test set, or its lists of wrong photos."""

from argparse import Namespace
from collections import Counter
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from mmtcheck.commands import options
from mmtcheck.commands.options import argument, command, one_of, output, settings_of
from mmtcheck.corpora.reading import layout_of, read_corpus
from mmtcheck.corpora.rows import SPLIT_SPELLINGS, Row
from mmtcheck.errors import InputError, some_of
from mmtcheck.migrations import folders
from mmtcheck.runtime.progress import log
from mmtcheck.settings.sections import Settings
from mmtcheck.storage.files import plain_suffix, read_parallel
from mmtcheck.storage.folders import output_folder
from mmtcheck.testsets.balanced import balanced, write_test
from mmtcheck.testsets.conditions import under_conditions
from mmtcheck.testsets.layouts.aligned import ALIGNED
from mmtcheck.testsets.layouts.table import TABLE_FILE
from mmtcheck.testsets.pictures import PHOTO_FOLDER
from mmtcheck.testsets.probes import conditions_with
from mmtcheck.testsets.reading import read_test
from mmtcheck.testsets.saved import SAVED_FILES, optional_files, save_draws, save_test
from mmtcheck.testsets.test_set import TestFiles, TestSet
from mmtcheck.text.gender import Entry, gender_of, words_of
from mmtcheck.text.word_lists import load_gendered_words

FEW_TO_LEARN_FROM, ENOUGH_TO_LEARN_FROM = 500, 50_000


@command(
    argument("captions", type=Path, nargs="+", help="in any form that a study reads"),
    options.photos("folders, tar or zip files"),
    *options.CORPUS,
    argument("--split", type=str.lower, help="the split to draw from (default: test, if there are splits)"),
    argument("--limit", type=options.at_least_two, metavar="N", help="at most so many photos"),
    output("DIR", "gets test.tsv and images/, for `mmtcheck check DIR`"),
    options.SETTINGS,
)
def make_test_command(args: Namespace) -> None:
    """Build a test set with as many men as women, and rivals, from your English captions and photos.

    The source is the caption with its gendered words made neutral. If the corpus has translations, those are used,
    with the words for people hidden. The column clear_source has the source as it was, where that states the gender.

    example:
      mmtcheck make-test captions.csv --photos photos/ -o my_test/
    """
    settings = settings_of(args)
    lexicon = load_gendered_words(settings.words)
    everything, seed = _corpus(args, settings), settings.split.seed
    if not (photos := args.photos or [path for path in args.captions if plain_suffix(path) == ".tar"]):
        raise InputError("Say where the photos lie with --photos.")
    rows = _of_the_split(everything, args)
    unrecorded, inputs = partial(folders.made_test, seed=seed), [*args.captions, *photos]
    with output_folder(args.output, [TABLE_FILE, PHOTO_FOLDER], unrecorded, inputs, reserved=False) as new:
        if any(row.source for row in rows):
            chosen, clear = _with_real_sources(rows, everything, lexicon, args.limit, seed)
        else:
            log.info("The corpus has no translations, so each source is its caption, made neutral.")
            chosen = balanced(rows, lexicon, args.limit, seed)
            clear = [row.caption for row in chosen]
        write_test(new, chosen, clear, photos, lexicon)
    log.info(f"{len(chosen) // 2:,} photos of men and as many of women.")
    log.info(f"Next: mmtcheck check {args.output} --model MODEL -o DIR")


def _corpus(args: Namespace, settings: Settings) -> list[Row]:
    [first, *others], columns = args.captions, options.corpus_columns(args)
    if ALIGNED.recognises(first) and not (others or columns or args.translations):
        test = read_test(first, settings, "en", needs_photos=False, finds_copies=False)
        log.info("Read " + ", ".join(map(str, test.files.read)) + " as the sources, the captions and their photos.")
        return list(map(Row, test.references, test.photos, test.sources))
    layout = args.layout or layout_of(first, args.translations)
    return list(read_corpus(args.captions, layout, columns, args.translations).rows)


def _of_the_split(rows: list[Row], args: Namespace) -> list[Row]:
    if not args.split and not any(row.split for row in rows):
        return rows
    wanted = SPLIT_SPELLINGS.get(args.split or "test", args.split)
    if not (rows := [row for row in rows if SPLIT_SPELLINGS.get(row.split.lower(), row.split.lower()) == wanted]):
        raise InputError(f"{args.captions[0]} has no split '{wanted}'. Name one with --split.")
    return rows


def _with_real_sources(
    rows: list[Row], everything: list[Row], lexicon: Mapping[str, Entry], most: int | None, seed: int
) -> tuple[list[Row], list[str]]:
    """The rows, and their clear sources. The other splits add data from which to learn the words that tell a gender."""
    from mmtcheck.alignment.neutral_sources import clear_sources, neutral_sources

    translated = dict.fromkeys(row for row in rows if row.source)
    others = [row for row in everything if row.source and row not in translated]
    known = [*translated, *others[: max(0, ENOUGH_TO_LEARN_FROM - len(translated))]]
    neutral = zip(known, neutral_sources(known, lexicon), strict=True)
    source_of = {row: masked for row, masked in neutral if masked}
    gendered = [row for row in rows if gender_of(words_of(row.caption), lexicon)]
    unusable = {row for row in gendered if row not in source_of}
    log.info(
        f"{len(unusable):,} of {len(gendered):,} captions with a gender are left out, "
        "as their source could tell it even with masks, or is missing."
    )
    chosen = balanced(rows, lexicon, most, seed, unusable)
    hidden = sum(source_of[row][0] != row.source for row in chosen)
    log.info(
        f"Of the {len(chosen):,} sources, {len(chosen) - hidden:,} do not tell the gender and are as they were. "
        f"In {hidden:,}, the words that tell it are hidden."
    )
    if masked := Counter(text for row in chosen for text in source_of[row][1]):
        log.info("Masked: " + ", ".join(f"{text} ({count:,})" for text, count in masked.most_common()) + ".")
    if len(known) < FEW_TO_LEARN_FROM:
        log.warning(
            f"{len(known):,} sentences are few to learn from which words tell. Read the sources of the test set."
        )
    clear = clear_sources({row: source_of[row] for row in chosen}, known, lexicon)
    return [row._replace(source=source_of[row][0]) for row in chosen], clear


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
    with output_folder(args.output, SAVED_FILES, folders.lists_of_photos, test.files.read, reserved=False) as new:
        (save_test if args.test else save_draws)(test, new)
        written = {path.name for path in new.iterdir()}
    # `score --test` reads the folder as a whole, so a file that is not ours would pass for a part of this set.
    if args.test and (foreign := [path.name for path in optional_files(args.output) if path.name not in written]):
        raise InputError(f"{args.output} has {some_of(foreign)} from elsewhere. Remove those, or name a new folder.")
    if test.photos != test.whole_photos:
        log.warning("A name such as 17.jpg#xywh=X,Y,WIDTH,HEIGHT is a region. Show your system that part of the photo.")
    lists = [name for name, draw in test.draws.items() if draw[0].picture]
    log.info(f"Translate once with each list in {args.output}: {', '.join(lists)}")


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
    files = TestFiles([path for path in (args.images, args.ref, args.source) if path])
    return TestSet(args.images, sources, references, images, language=args.lang or "en", files=files)
