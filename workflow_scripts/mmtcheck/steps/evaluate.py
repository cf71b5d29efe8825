"""Score runs on their test sets, with intervals, paired tests and verdicts.

example:
  mmtcheck evaluate --test test/flickr8k --run transformer 1 text_only/ --run gated 1 gated/ \\
                    --baseline transformer -o evaluation.json
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import get_args

from mmtcheck.alignment.leaks import Audit
from mmtcheck.commands.options import add_output, add_settings, settings_of
from mmtcheck.errors import InputError
from mmtcheck.evaluation.comparison import compare
from mmtcheck.evaluation.controls import Twins
from mmtcheck.evaluation.pairings import check_pairings
from mmtcheck.evaluation.results import ControlKind, CorpusResult
from mmtcheck.evaluation.test_sets import TestSet
from mmtcheck.systems.outputs import read_runs


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--test", type=Path, nargs="+", required=True, metavar="DIR", help="from `mmtcheck test-set`")
    parser.add_argument(
        "--run", dest="runs", nargs=3, action="append", default=[], metavar=("SYSTEM", "SEED", "DIR"),
        help="DIR holds SET/CONDITION.txt",
    )  # fmt: skip
    parser.add_argument("--baseline", metavar="SYSTEM", help="the text-only system, which the others are compared with")
    for kind, what in [("word-dropout", "TWIN lacks word dropout"), ("noise", "TWIN was trained on noise")]:
        parser.add_argument(f"--{kind}", nargs=2, action="append", default=[], metavar=("SYSTEM", "TWIN"), help=what)
    parser.add_argument("--lang", default="en", help="the references' language (default: en)")
    parser.add_argument("--audit", type=Path, metavar="AUDIT.json", help="to score the sentences that do not leak")
    parser.add_argument(
        "--pairings", nargs="+", metavar=("JSON", "DIR"), help="a study's record, and runs that must fit it"
    )
    add_output(parser, "EVALUATION.json", "what `mmtcheck tables` reads")
    add_settings(parser)


def run(args: Namespace) -> None:
    if not args.runs:
        raise InputError("There is no --run to score. In a study, the target `test_sets` writes what to translate.")
    settings, results = settings_of(args), {}
    audit = Audit.load(args.audit) if args.audit else None
    twins = [Twins(kind, *pair) for kind in get_args(ControlKind) for pair in getattr(args, kind)]
    for test in map(TestSet.load, args.test):
        if args.pairings:
            check_pairings(Path(args.pairings[0]), map(Path, args.pairings[1:]), test)
        systems, leaks = read_runs(args.runs, test, settings), list(map(audit.leaks, test.sources)) if audit else None
        results[test.folder.name] = compare(test, systems, args.lang, settings, args.baseline, leaks, twins=twins)
    CorpusResult(sets=results).save(args.output)
