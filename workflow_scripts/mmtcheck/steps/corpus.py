"""Steps that read a corpus, split it, and write what training and testing read."""

from argparse import Namespace
from collections import Counter
from fractions import Fraction
from pathlib import Path

from mmtcheck.alignment.synthetic import generate_bitext
from mmtcheck.commands import options
from mmtcheck.commands.options import argument, command, output, settings_of
from mmtcheck.corpora.gender_filter import GENDERED_NOUN
from mmtcheck.corpora.parallel import listed_photos, read_splits, unpack_release
from mmtcheck.corpora.rows import TEST, TRAIN, VALID, Row, read_rows, write_rows
from mmtcheck.corpora.splits import (
    HELD_OUT_PHOTO,
    Removals,
    TooFewError,
    assign_splits,
    require_splits,
    sample,
    without_held_out_photos,
    without_repeats,
)
from mmtcheck.corpora.web import manifest
from mmtcheck.discovery.results import TEST_FOLDER
from mmtcheck.errors import InputError
from mmtcheck.evaluation.sweep import SAMPLE_FILE, Sample
from mmtcheck.nmt.subwords import prepare
from mmtcheck.nmt.vocabulary import CODEC_FILE, PAIRS_FILE, CodecSpec
from mmtcheck.report.writing import REPORT
from mmtcheck.runtime.progress import log
from mmtcheck.settings.sections import ParallelSplit
from mmtcheck.storage.files import read_json, write_lines
from mmtcheck.testsets.clear_sources import CLEAR_CONDITIONS
from mmtcheck.testsets.conditions import under_conditions
from mmtcheck.testsets.probes import conditions_with
from mmtcheck.testsets.reading import read_test
from mmtcheck.testsets.saved import NO_LINES_FILE, save_test
from mmtcheck.testsets.test_set import TestSet
from mmtcheck.text.word_lists import gender_lexicon, hidden_words
from mmtcheck.wording import sentences

PERCENT = {"type": int, "choices": range(1, 101), "metavar": "PERCENT"}
HELD_OUT = argument(
    "--held-out", type=Path, nargs="+", default=[], metavar="FILE", help="lists of photos not to train on"
)


@command(
    argument("release", type=Path, help="the zip file, or the folder that it unpacks to"),
    output("PAIRS.tsv", "the sentence pairs"),
    argument("--photos", type=Path, required=True, metavar="PHOTOS.tar"),
)
def unpack_command(args: Namespace) -> None:
    """Read the authors' released AmbigCaps into a table of sentence pairs and a tar file of photos.

    example:
      mmtcheck unpack ambigcaps.zip -o pairs.tsv --photos photos.tar
    """
    if not args.release.exists():
        raise InputError(f"There is no {args.release}.")
    write_rows(args.output, unpack_release(args.release, args.photos))


@command(
    argument("--split", nargs="+", action="append", required=True, metavar=("NAME", "ROLE=FILE")),
    output("PAIRS.tsv", "the table"),
    HELD_OUT,
    argument("--removed", type=Path, metavar="JSON", help="write how many captions went for that"),
)
def parallel_command(args: Namespace) -> None:
    """Join line-aligned files, as Multi30k has them, into one table.

    example:
      mmtcheck parallel -o pairs.tsv --split train source=train.en target=train.de images=train.txt \\
                                     --split valid source=val.en target=val.de images=val.txt
    """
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


@command(
    argument("captions", type=Path, help="the output of `mmtcheck filter`, or a manifest"),
    output("SPLIT.tsv", "the same table with its splits"),
    argument("--ignore", nargs="*", default=[], metavar="SPLIT", help="given splits to leave out"),
    argument("--drop-repeated", action="store_true", help="held-out captions that training has too"),
    argument("--no-test", action="store_true", help="leave out the test split, as the test sets lie in other files"),
    HELD_OUT,
    argument("--removed", type=Path, metavar="JSON", help="write how many captions went, and why"),
    options.SETTINGS,
)
def split_command(args: Namespace) -> None:
    """Give each caption its split: the one that it came with, or one drawn by photo.

    Training captions of a photo that is also held out are left out.

    example:
      mmtcheck split kept.tsv -o split.tsv --settings 'split: {valid: 500, test: 500}'
    """
    sizes, needed = settings_of(args).split, (TRAIN, VALID) if args.no_test else (TRAIN, VALID, TEST)
    links = manifest.read_manifest(args.captions) if manifest.is_manifest(args.captions) else None
    rows = read_rows(args.captions) if links is None else manifest.original_rows(links)
    removals = Removals()
    try:
        if links and not any(link.path for link in links):
            raise InputError("no photo could be downloaded. The causes are in link_loss.tsv.")
        rows = removals.count("an ignored split", rows, assign_splits(rows, sizes, args.ignore, needed))
        held_out = [row.image for row in rows if row.split != TRAIN]
        held_out += [photo for path in args.held_out for photo in listed_photos(path)]
        rows = removals.count(HELD_OUT_PHOTO, rows, without_held_out_photos(rows, held_out))
        if args.drop_repeated:
            rows = removals.count("a held-out caption that training has too", rows, without_repeats(rows))
        if links:
            rows = removals.count("a photo that has gone or changed", rows, manifest.with_photos(rows, links))
        require_splits(rows, needed)
    except TooFewError as error:
        advice = _how_to_get_more(args.captions.with_name("filter.json"), rows)
        raise InputError(sentences(f"{args.captions}: {error}", advice)) from error
    except InputError as error:
        raise InputError(f"{args.captions}: {error}") from error
    write_rows(args.output, rows)
    removals.report(args.removed)
    log.info(", ".join(f"{name}: {count:,}" for name, count in Counter(row.split for row in rows).items()))


def _how_to_get_more(filter_counts: Path, rows: list[Row]) -> str:
    """Smaller splits are no remedy where the paper's filter has removed most captions."""
    counts = read_json(filter_counts) if filter_counts.exists() else {}
    if GENDERED_NOUN in counts.get("removed", {}) and 2 * counts["kept"] < counts["read"]:
        return (
            f"The paper's filter kept {counts['kept']:,} of {counts['read']:,} captions. "
            "To use those with a noun such as 'woman' too, give the corpus `keep: one_gender`, "
            "and set `evaluation: {gender_words: pronouns_and_nouns}`."
        )
    if not rows:
        return "The filter's counts are in filter.json; see `keep`."
    return "" if any(row.split for row in rows) else "Lower `split: {valid, test}`."


@command(
    argument("manifest", type=Path, help="from `mmtcheck download`"),
    argument("pairs", type=Path, help="from `mmtcheck backtranslate --table`"),
    output("MANIFEST.tsv", "all that a rebuild needs"),
)
def manifest_command(args: Namespace) -> None:
    """Add a finished corpus's splits and translations to its manifest, to hand it to someone else.

    example:
      mmtcheck manifest photos/manifest.tsv pairs.tsv -o manifest.tsv
    """
    links = manifest.completed(manifest.read_manifest(args.manifest), read_rows(args.pairs))
    manifest.write_manifest(args.output, links)


@command(
    argument("pairs", type=Path, help="a table with caption, source and split"),
    output("DIR", f"gets {PAIRS_FILE} and {CODEC_FILE}"),
    argument("--languages", nargs=2, required=True, metavar=("SOURCE", "TARGET")),
    options.SETTINGS,
)
def prepare_command(args: Namespace) -> None:
    """Tokenise sentence pairs with Moses, and learn joint BPE on the training split.

    example:
      mmtcheck prepare pairs.tsv -o text/ --languages tr en
    """
    rows, settings = read_rows(args.pairs), settings_of(args).text
    try:
        segmented, codec = prepare(rows, tuple(args.languages), settings)
    except InputError as error:
        raise InputError(f"{args.pairs}: {error}") from error
    write_rows(args.output / PAIRS_FILE, segmented)
    codec.save(args.output / CODEC_FILE)
    log.info(f"{len(codec.merges):,} merges, and a vocabulary of {len(codec.vocabulary):,}")


def count(text: str) -> int | Fraction:
    return Fraction(text.replace("of", "/")) if "of" in text else int(text)


@command(
    argument("text", type=Path, help="the output of `mmtcheck prepare`"),
    argument("--count", type=count, required=True, help="a number, or as 1of4, a part of the most that fit"),
    argument("--share", required=True, **PERCENT),
    argument("--least-share", help="at which the count must fit too", **PERCENT),
    argument("--seed", type=int, default=1),
    output("DIR", "what `mmtcheck train` reads"),
    options.SETTINGS,
)
def sample_command(args: Namespace) -> None:
    """Draw a training split with so many ambiguous sentences, which make up such a share of it.

    example:
      mmtcheck sample text/ --count 1500 --share 20 --seed 1 -o sample/
    """
    settings, codec = settings_of(args), CodecSpec.load(args.text / CODEC_FILE)
    hidden = hidden_words(settings.evaluation.hidden_words, settings.words)
    hidden_or_gendered = set(hidden or gender_lexicon(settings, codec.target_language))
    least_share = min(args.share, args.least_share or 100)
    rows, drawn = sample(
        read_rows(args.text / PAIRS_FILE), hidden_or_gendered, args.count, args.share, least_share, args.seed
    )
    write_rows(args.output / PAIRS_FILE, rows)
    codec.save(args.output / CODEC_FILE)
    size = sum(row.split == TRAIN for row in rows)
    Sample(count=drawn, share=args.share, sentences=size, seed=args.seed).save(args.output / SAMPLE_FILE)


@command(
    argument("pairs", type=Path, help="a table with caption, source, image and split"),
    output("DIR", "its name is the test set's"),
    options.REFERENCE_LANGUAGE,
    argument("--whole", action="store_true", help="read any test set that `mmtcheck check` takes"),
    argument("--discovered", action="store_true", help="read the output of `mmtcheck discover`"),
    options.COLUMNS,
    options.BY,
    options.SETTINGS,
)
def test_set_command(args: Namespace) -> None:
    """Write out a corpus's test split: source.txt, reference.txt, and images.CONDITION.txt for each condition.

    example:
      mmtcheck test-set pairs.tsv -o test/flickr8k
    """
    settings = settings_of(args)
    path = args.pairs / TEST_FOLDER if args.discovered else args.pairs
    if args.discovered and not path.exists():
        statement = f"There is no test set {args.output.name}: {args.pairs / REPORT} says why."
        write_lines(args.output / NO_LINES_FILE, [statement])
        log.warning(statement)
        return
    if args.whole or args.discovered:
        test = read_test(path, settings, args.lang, args.columns, by=args.by, needs_photos=False, finds_copies=False)
    elif rows := [row for row in read_rows(args.pairs) if row.split == TEST]:
        images = [row.image for row in rows] if all(row.image for row in rows) else []
        sources, references = [row.source for row in rows], [row.caption for row in rows]
        test = TestSet(args.pairs, sources, references, images, language=args.lang)
    else:
        raise InputError(f"{args.pairs}: the test split is empty.")
    save_test(under_conditions(test, [*conditions_with(settings.probes), *CLEAR_CONDITIONS], settings), args.output)


@command(output("DIR", "gets train.source, train.target and so on"))
def generate_bitext_command(args: Namespace) -> None:
    """Write a synthetic pair of languages, with gold links and references.

    example:
      mmtcheck generate-bitext -o synthetic/
    """
    generate_bitext(args.output)
