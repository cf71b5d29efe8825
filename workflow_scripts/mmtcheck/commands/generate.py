"""Draw a synthetic corpus in which either only the picture, or only the text, tells the gender.

example:
  mmtcheck generate --cue picture --pictures 500 -o captions.tsv --photos pictures.tar
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from mmtcheck.commands.options import add_output
from mmtcheck.corpora.rows import write_rows
from mmtcheck.corpora.synthetic import generate
from mmtcheck.errors import InputError
from mmtcheck.settings.sections import Synthetic


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--cue", choices=["picture", "text"], required=True, help="what tells the gender")
    parser.add_argument("--pictures", type=int, required=True, metavar="N")
    add_output(parser, "CAPTIONS.tsv", "the captions")
    parser.add_argument("--photos", type=Path, required=True, metavar="PICTURES.tar")


def run(args: Namespace) -> None:
    if not 10 <= args.pictures <= 1_000_000:
        raise InputError(f"--pictures is {args.pictures}, but must be from 10 to 1,000,000.")
    write_rows(args.output, generate(Synthetic(cue=args.cue, pictures=args.pictures), args.photos))
