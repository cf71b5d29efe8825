"""Read the authors' released AmbigCaps into a table of sentence pairs and a tar file of photos.

example:
  mmtcheck unpack ambigcaps.zip -o pairs.tsv --photos photos.tar
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from mmtcheck.commands.options import add_output
from mmtcheck.corpora.parallel import unpack_release
from mmtcheck.corpora.rows import write_rows
from mmtcheck.errors import InputError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("release", type=Path, help="the zip file, or the folder that it unpacks to")
    add_output(parser, "PAIRS.tsv", "the sentence pairs")
    parser.add_argument("--photos", type=Path, required=True, metavar="PHOTOS.tar")


def run(args: Namespace) -> None:
    if not args.release.exists():
        raise InputError(f"There is no {args.release}.")
    write_rows(args.output, unpack_release(args.release, args.photos))
