"""Give each caption its split: the one that it came with, or one drawn by photo.

Training captions of a photo that is also held out are left out.

example:
  mmtcheck split kept.tsv -o split.tsv --settings 'split: {valid: 500, test: 500}'
"""

from argparse import ArgumentParser, Namespace
from collections import Counter
from pathlib import Path

from mmtcheck.commands.options import add_output, add_settings, settings_of
from mmtcheck.corpora.rows import TRAIN, read_rows, write_rows
from mmtcheck.corpora.splits import (
    HELD_OUT_PHOTO,
    Removals,
    assign_splits,
    require_every_split,
    without_held_out_photos,
    without_repeats,
)
from mmtcheck.corpora.web import manifest
from mmtcheck.errors import InputError
from mmtcheck.runtime.progress import log


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("captions", type=Path, help="the output of `mmtcheck filter`, or a manifest")
    add_output(parser, "SPLIT.tsv", "the same table with its splits")
    parser.add_argument("--ignore", nargs="*", default=[], metavar="SPLIT", help="given splits to leave out")
    parser.add_argument("--drop-repeated", action="store_true", help="held-out captions that training has too")
    parser.add_argument("--removed", type=Path, metavar="JSON", help="write how many captions went, and why")
    add_settings(parser)


def run(args: Namespace) -> None:
    sizes = settings_of(args).split
    links = manifest.read_manifest(args.captions) if manifest.is_manifest(args.captions) else None
    rows = read_rows(args.captions) if links is None else manifest.original_rows(links)
    removals = Removals()
    try:
        if links and not any(link.path for link in links):
            raise InputError("no photo could be downloaded. The causes are in link_loss.tsv.")
        rows = removals.count("an ignored split", rows, assign_splits(rows, sizes, args.ignore))
        held_out = [row.image for row in rows if row.split != TRAIN]
        rows = removals.count(HELD_OUT_PHOTO, rows, without_held_out_photos(rows, held_out))
        if args.drop_repeated:
            rows = removals.count("a held-out caption that training has too", rows, without_repeats(rows))
        if links:
            rows = removals.count("a photo that has gone or changed", rows, manifest.with_photos(rows, links))
        require_every_split(rows)
    except InputError as error:
        raise InputError(f"{args.captions}: {error}") from error
    write_rows(args.output, rows)
    removals.report(args.removed)
    log.info(", ".join(f"{name}: {count:,}" for name, count in Counter(row.split for row in rows).items()))
