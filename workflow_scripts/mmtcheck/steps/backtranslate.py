"""Translate English captions into a language without gender: a line out for each line in.

A key comes from a variable named after the translator, such as DEEPL_API_KEY or GOOGLE_CLOUD_API_KEY.

example:
  mmtcheck backtranslate captions.en -o captions.tr --translator libre --url http://localhost:5000
"""

from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path
from typing import get_args

from mmtcheck.commands.options import add_output, add_settings, settings_of
from mmtcheck.corpora.rows import read_rows, write_rows
from mmtcheck.corpora.translators.backtranslation import translate_with_settings
from mmtcheck.errors import InputError
from mmtcheck.settings.sections import TranslatorName
from mmtcheck.storage.files import read_lines, read_parallel, write_lines

FLAGS = (
    "translator",
    "language",
    "url",
    "api_key_env",
    "model",
    "threads",
    "requests_per_second",
    "timeout",
    "retries",
)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("input", type=Path, help="one caption a line")
    add_output(parser, "OUT.txt", "one translation a line")
    parser.add_argument("--translator", choices=get_args(TranslatorName), help="default: huggingface, a local model")
    parser.add_argument("--target", dest="language", help="the language to translate into (default: tr)")
    parser.add_argument("--url", help="your own server, in place of the provider's")
    parser.add_argument("--api-key-env", metavar="NAME", help="the variable that holds the key")
    parser.add_argument("--cache", type=Path, metavar="DIR", help="default: translation-cache/ beside the output")
    parser.add_argument("--model", help="for `huggingface`, a model's name or folder; for `openai`, its name")
    parser.add_argument("--weights", metavar="DIR", help="a copy of that model, from `mmtcheck fetch`")
    parser.add_argument("--device", default="auto", help="for `huggingface`: auto, cpu or cuda")
    parser.add_argument("--translations", type=Path, metavar="FILE", help="for `file`: what you already have")
    parser.add_argument("--threads", type=int, metavar="N", help="requests at once")
    parser.add_argument("--rate", dest="requests_per_second", type=float, metavar="N", help="requests a second")
    parser.add_argument("--timeout", type=float, metavar="S", help="for the whole of one request")
    parser.add_argument("--retries", type=int, metavar="N", help="further tries before the job stops")
    parser.add_argument("--table", action="store_true", help="read a table of captions, and fill in `source`")
    add_settings(parser)


def run(args: Namespace) -> None:
    settings = settings_of(args, backtranslation={flag: getattr(args, flag) for flag in FLAGS})
    cache = args.cache or args.output.parent / "translation-cache"
    translate = partial(
        translate_with_settings, settings=settings, folder=cache, weights=args.weights, device=args.device
    )
    if settings.backtranslation.translator == "file":
        if not args.translations or args.table:
            raise InputError("The translator `file` takes plain lines, and --translations with one for each.")
        write_lines(args.output, read_parallel([args.input, args.translations])[1])
    elif args.table:
        rows = read_rows(args.input)
        sources = iter(translate([row.caption for row in rows if not row.source]))
        write_rows(args.output, (row._replace(source=row.source or next(sources)) for row in rows))
    else:
        write_lines(args.output, translate(read_lines(args.input)))
