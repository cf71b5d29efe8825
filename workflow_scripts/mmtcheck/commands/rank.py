"""Say how often the reference is likelier than its rival, from likelihoods that you computed. It needs no photos.

Each file has a number for each line of TEST: the mean log-probability of a token, or with --perplexity the
perplexity or loss. Where lines come in pairs that swap translations, as in CoMMuTE, that is enough for a verdict.

example:
  mmtcheck rank CoMMuTE/en-fr --correct correct.txt --incorrect incorrect.txt --perplexity
"""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from mmtcheck.commands.options import add_columns, add_settings, settings_of
from mmtcheck.corpora.layouts.reading import read_test
from mmtcheck.evaluation.comparison import SYSTEM, of_one_system
from mmtcheck.evaluation.given_likelihoods import read_likelihoods
from mmtcheck.report.findings import Findings
from mmtcheck.report.single import as_record, as_text


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("test", type=Path, metavar="TEST", help="any that `mmtcheck check` takes")
    parser.add_argument("--correct", type=Path, required=True, metavar="FILE", help="the references' likelihoods")
    parser.add_argument("--incorrect", type=Path, required=True, metavar="FILE", help="the rivals'")
    parser.add_argument(
        "--wrong",
        type=Path,
        nargs=2,
        action="append",
        default=[],
        metavar=("CORRECT", "INCORRECT"),
        help="the same with wrong photos; may be repeated",
    )
    parser.add_argument("--perplexity", action="store_true", help="lower numbers are likelier")
    parser.add_argument("--json", action="store_true", help="print JSON")
    add_columns(parser)
    add_settings(parser)


def run(args: Namespace) -> None:
    settings = settings_of(args)
    found = read_test(args.test, settings, columns=args.columns, needs_photos=False, needs_language=False)
    likelihoods = read_likelihoods(found.test, [(args.correct, args.incorrect), *args.wrong], args.perplexity)
    result = of_one_system(found.test, likelihoods, found.language, settings)
    findings = Findings.of_one_set(args.test.stem, result, {SYSTEM: str(args.correct)}, settings)
    print(json.dumps(as_record(result), indent=1) if args.json else as_text(findings))
