"""The command that asks whether a corpus needs the photo."""

import json
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from mmtcheck.commands import options
from mmtcheck.commands.options import argument, command, output, overrides_of
from mmtcheck.corpora.rows import TEST, VALID
from mmtcheck.discovery.files import read_choices, write_choices, write_test
from mmtcheck.discovery.reading import read_parallel_corpus
from mmtcheck.discovery.results import CHOICES_FILE, SUMMARY_FILE, TEST_FOLDER, Discovery
from mmtcheck.errors import InputError
from mmtcheck.report.discovery import as_text, write_report
from mmtcheck.report.writing import REPORT
from mmtcheck.runtime.progress import log
from mmtcheck.settings.provenance import Provenance
from mmtcheck.settings.sections import Features
from mmtcheck.settings.studies import load_settings
from mmtcheck.storage.folders import is_edited, output_folder
from mmtcheck.vision.embedded import is_table
from mmtcheck.vision.given import index_given
from mmtcheck.vision.store import encode_photos
from mmtcheck.workflow.receipts import CACHE

USUAL_FEATURES = {"backbone": "facebook/dinov2-small", "grid_size": 4}


@command(
    argument("corpus", type=Path, nargs="+", metavar="CORPUS", help="in any form that `check` or a study reads"),
    options.photos("folders, tar or zip files"),
    output("DIR", f"gets {REPORT}, {CHOICES_FILE}, {SUMMARY_FILE} and the test set {TEST_FOLDER}/"),
    argument("--lang", help="the references' language, where the files do not tell it"),
    options.COLUMNS,
    *options.LAYOUT,
    argument("--features", type=Path, metavar="PATH", help="your own, by each photo's name, or a study's INDEX.json"),
    argument("--choices", type=Path, metavar="FILE", help=f"keep only those in this copy of {CHOICES_FILE}"),
    argument("--split", choices=[TEST, VALID], default=TEST, help="to draw the test set from (default: test)"),
    argument("--cache", type=Path, default=Path(CACHE), metavar="DIR", help=f"for features (default: {CACHE})"),
    options.JSON,
    options.SETTINGS,
    *options.HARDWARE,
)
def discover_command(args: Namespace) -> None:
    """Find the words of a parallel corpus whose translation the photo decides, and make a test set of them.

    It needs no word list and no translation model. To leave choices out of the test set, strike their rows from
    choices.tsv, and run the same command again.

    example:
      mmtcheck discover pairs.tsv --photos photos/ --columns '{source: tr, reference: en}' -o found/
    """
    from mmtcheck.discovery.corpus import Corpus
    from mmtcheck.discovery.finds import discover, sizes_of
    from mmtcheck.discovery.photos import Photos

    settings = load_settings({"features": USUAL_FEATURES} | overrides_of(args))
    own_list = args.output / CHOICES_FILE
    struck_in = args.choices or (own_list if is_edited(args.output, CHOICES_FILE) else None)
    kept = read_choices(struck_in) if struck_in else None
    keeps_list = bool(struck_in and struck_in.resolve() == own_list.resolve())

    rows, language, places = read_parallel_corpus(
        args.corpus, args.lang, args.columns or {}, args.layout, args.translations
    )
    photos = [*filter(is_table, places), *args.photos] if args.photos else places
    if not photos and not args.features:
        raise InputError(f"Cannot find the photos, such as '{rows[0].image[:100]}'. Say where they lie with --photos.")
    corpus = Corpus.of(rows, args.split, settings.split.seed)

    names = [REPORT, SUMMARY_FILE, TEST_FOLDER, *([] if keeps_list else [CHOICES_FILE])]
    with output_folder(args.output, names, inputs=[*args.corpus, *photos]) as new:
        found = Discovery(sizes_of(corpus), [], [])
        if not corpus.is_too_small:
            with TemporaryDirectory(dir=new) as scratch:
                index = _features(args, corpus.photos, photos, settings.features, Path(scratch))
                shown = Photos.of(corpus, index, photos)
            found = discover(corpus, shown, kept)
        summary = found.summary.model_copy(update={"provenance": Provenance.of(args.command_line, settings, ["split"])})
        summary.save(new / SUMMARY_FILE)
        if not keeps_list:
            write_choices(new / CHOICES_FILE, summary.choices)
        if found.test:
            write_test(new / TEST_FOLDER, found.test, photos, language)
        write_report(new / REPORT, summary, found.examples, photos)
    if args.json:
        print(json.dumps(summary.model_dump(), indent=1))
        log.info(f"The report is {args.output / REPORT}")
    else:
        known = {"--lang LANGUAGE": language, "--photos DIR": photos}
        print(as_text(summary, args.output, lacks=[flag for flag, value in known.items() if not value]))


def _features(args: Namespace, names: Sequence[str], photos: Sequence[Path], encoder: Features, scratch: Path) -> Path:
    """Their index. Photos are encoded into the cache that studies use."""
    if args.features and args.features.suffix == ".json":
        return Path(args.features)
    if args.features:
        index = index_given(args.features, names, scratch)
    else:
        index = encode_photos(photos, names, encoder, args.cache / "features", args.device, args.threads)
    index.save(scratch / "index.json")
    return scratch / "index.json"
