"""Add a finished corpus's splits and translations to its manifest, to hand it to someone else.

example:
  mmtcheck manifest photos/manifest.tsv pairs.tsv -o manifest.tsv
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from mmtcheck.commands.options import add_output
from mmtcheck.corpora.rows import read_rows
from mmtcheck.corpora.web.manifest import completed, read_manifest, write_manifest


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("manifest", type=Path, help="from `mmtcheck download`")
    parser.add_argument("pairs", type=Path, help="from `mmtcheck backtranslate --table`")
    add_output(parser, "MANIFEST.tsv", "all that a rebuild needs")


def run(args: Namespace) -> None:
    write_manifest(args.output, completed(read_manifest(args.manifest), read_rows(args.pairs)))
