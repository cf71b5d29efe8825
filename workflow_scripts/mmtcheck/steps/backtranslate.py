"""Translate English captions into a language without gender: a line out for each line in.

example:
  mmtcheck backtranslate captions.en -o captions.neutral --translator neutralise
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import get_args

from mmtcheck.config import Settings, TranslatorName
from mmtcheck.corpora.backtranslation import Translator, backtranslate
from mmtcheck.corpora.neutralise import Neutraliser
from mmtcheck.errors import InputError
from mmtcheck.files import read_lines, read_parallel, write_lines
from mmtcheck.gender import load_nouns, load_pronouns
from mmtcheck.rows import read_rows, write_rows
from mmtcheck.steps.options import add_output, add_settings, settings_of


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("input", type=Path, help="one caption a line")
    add_output(parser, "OUT.txt", "one translation a line")
    parser.add_argument("--translator", choices=get_args(TranslatorName))
    parser.add_argument("--target", metavar="LANGUAGE", help="the language to translate into (default: tr)")
    parser.add_argument("--translations", type=Path, metavar="FILE", help="for the translator `file`")
    parser.add_argument(
        "--table", action="store_true", help="read a table of captions, and fill in its `source`"
    )
    add_settings(parser)


def run(args: Namespace) -> None:
    settings = settings_of(args, backtranslation={"translator": args.translator, "language": args.target})
    if settings.backtranslation.translator == "file":
        if not args.translations or args.table:
            raise InputError("The translator `file` takes plain lines, and --translations with one for each.")
        write_lines(args.output, read_parallel([args.input, args.translations])[1])
    elif args.table:
        rows = read_rows(args.input)
        sources = iter(backtranslate([row.caption for row in rows if not row.source], _translator(settings)))
        write_rows(args.output, (row._replace(source=row.source or next(sources)) for row in rows))
    else:
        write_lines(args.output, backtranslate(read_lines(args.input), _translator(settings)))


def _translator(settings: Settings) -> Translator:
    return Neutraliser(load_nouns(settings.words.nouns) | load_pronouns(settings.words.pronouns))
