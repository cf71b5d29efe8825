"""Translate test sets with one system, under every image condition that they list.

example:
  mmtcheck decode --model model/ --test test/flickr8k --features features/index.json -o translations/
"""

from argparse import ArgumentParser, Namespace
from itertools import zip_longest
from pathlib import Path

from mmtcheck.commands.options import add_engine, add_output, settings_of
from mmtcheck.evaluation.test_sets import TestSet
from mmtcheck.settings.sections import SystemDefinition
from mmtcheck.systems.interface import Supplies
from mmtcheck.systems.registry import system_named, system_of


def add_arguments(parser: ArgumentParser) -> None:
    system = parser.add_mutually_exclusive_group(required=True)
    system.add_argument("--model", metavar="DIR", help="from `mmtcheck train`")
    system.add_argument("--system", help="or a name in `system_definitions` that needs no training")
    parser.add_argument("--test", type=Path, nargs="+", required=True, metavar="DIR", help="from `mmtcheck test-set`")
    parser.add_argument("--features", type=Path, nargs="*", default=[], metavar="INDEX.json", help="one for each set")
    parser.add_argument("--photos", type=Path, nargs="+", action="append", default=[], help="once for each set")
    add_output(parser, "DIR", "gets SET/CONDITION.txt")
    parser.add_argument("--lang", default="en", help="for a prompt: the language to translate into (default: en)")
    parser.add_argument("--cache", type=Path, default=Supplies.cache, metavar="DIR", help="for a model's answers")
    add_engine(parser)


def run(args: Namespace) -> None:
    settings = settings_of(args, fairseq={"python": args.fairseq_python})
    system = (
        system_of(SystemDefinition(model=args.model), settings) if args.model else system_named(args.system, settings)
    )
    for folder, index, photos in list(zip_longest(args.test, args.features, args.photos))[: len(args.test)]:
        supplies = Supplies(index, photos or (), args.device, args.threads, args.lang, args.cache)
        system.answer(TestSet.load(folder), supplies).save(args.output / folder.name)
