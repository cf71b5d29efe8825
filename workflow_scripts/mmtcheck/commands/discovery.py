"""The command that asks whether a corpus needs the photo."""

import json
from argparse import Namespace
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from mmtcheck.commands import options
from mmtcheck.commands.options import argument, command, output, overrides_of
from mmtcheck.corpora.rows import TEST, VALID
from mmtcheck.discovery.reading import read_parallel_corpus
from mmtcheck.discovery.results import CHOICES_FILE, SUMMARY_FILE, TEST_FOLDER
from mmtcheck.errors import InputError
from mmtcheck.report.discovery import as_text
from mmtcheck.report.writing import REPORT
from mmtcheck.runtime.progress import log
from mmtcheck.settings.provenance import Provenance
from mmtcheck.settings.sections import Features
from mmtcheck.settings.studies import expanded, load_settings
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
    argument("--split", choices=[TEST, VALID], help="to draw the test set from (default: test, if there is one)"),
    argument("--no-copies", action="store_true", help="the test set only names its photos"),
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
    from mmtcheck.runner.discovery import Search

    settings, paths = load_settings({"features": USUAL_FEATURES} | overrides_of(args)), expanded(args.corpus)
    corpus = read_parallel_corpus(paths, args.lang, args.columns or {}, args.layout, args.translations)
    if args.photos or args.features:  # Photos that merely lie near the corpus may be others.
        corpus = corpus._replace(photos=[*filter(is_table, corpus.photos), *args.photos])
    elif not corpus.photos:
        example = corpus.rows[0].image[:100]
        raise InputError(f"Cannot find the photos, such as '{example}'. Say where they lie with --photos.")

    index_of = partial(_index_of, args, corpus.photos, settings.features)
    search = Search(corpus, index_of, args.split, settings.split.seed, copies_photos=not args.no_copies)
    found = search.run(args.output, args.choices, paths, Provenance.of(args.command_line, settings, ["split"]))
    if args.json:
        print(json.dumps(found.model_dump(), indent=1))
        log.info(f"The report is {args.output / REPORT}")
    else:
        known = {"--lang LANGUAGE": corpus.language, "--photos DIR": corpus.photos and not args.no_copies}
        print(as_text(found, args.output, lacks=[flag for flag, value in known.items() if not value]))


def _index_of(args: Namespace, photos: Sequence[Path], encoder: Features, names: Sequence[str], scratch: Path) -> Path:
    """Photos are encoded into the cache that studies use."""
    if args.features and args.features.suffix == ".json":
        return Path(args.features)
    if args.features:
        index = index_given(args.features, names, scratch)
    else:
        index = encode_photos(photos, names, encoder, args.cache / "features", args.device, args.threads)
    index.save(scratch / "index.json")
    return scratch / "index.json"
