"""Encode a corpus's photos. They are cached beside the index by content, so each is encoded once.

example:
  mmtcheck features split.tsv --photos images.tar -o features/index.json
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from mmtcheck.commands.options import add_hardware, add_output, add_settings, settings_of
from mmtcheck.corpora.rows import read_rows
from mmtcheck.errors import InputError
from mmtcheck.vision.given import index_given, index_published
from mmtcheck.vision.store import index_photos

if TYPE_CHECKING:
    from mmtcheck.vision.backbone import Backbone


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("captions", type=Path, help="a table with a column `image`")
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--photos", type=Path, nargs="+", help="folders, tar or zip files")
    source.add_argument(
        "--published", nargs=2, action="append", metavar=("SPLIT", "PREFIX"), help="Multi30k's PREFIX-avgpool.npy"
    )
    source.add_argument("--given", type=Path, metavar="PATH", help="features of your own, by each photo's name")
    add_output(parser, "INDEX.json", "says where each photo's features lie")
    parser.add_argument("--weights", type=Path, metavar="PATH", help="the output of `mmtcheck fetch`")
    add_settings(parser)
    add_hardware(parser)


def run(args: Namespace) -> None:
    features = settings_of(args).features
    rows = read_rows(args.captions)
    if not rows:
        raise InputError(f"{args.captions} has no captions whose photos could be encoded.")
    if bare := next((row for row in rows if not row.image), None):
        raise InputError(
            f"{args.captions}: the caption '{bare.caption}' names no photo. If the file has a column of "
            "photos, give its name in the corpus's `columns: {image: NAME}`."
        )
    if args.published:
        split_photos = {split: [row.image for row in rows if row.split == split] for split, _ in args.published}
        index_published(split_photos, dict(args.published)).save(args.output)
        return
    if args.weights and not args.weights.exists():
        raise InputError(f"There is no file of weights {args.weights}.")
    names = dict.fromkeys(row.image for row in rows)
    if args.given:
        index_given(args.given, names, args.output.parent).save(args.output)
        return

    def load_backbone() -> "Backbone":
        from mmtcheck.runtime.hardware import set_up
        from mmtcheck.vision.backbone import Backbone

        return Backbone(features, set_up(args.device, args.threads), args.weights)

    index_photos(args.photos, names, features, args.output.parent, load_backbone, args.weights).save(args.output)
