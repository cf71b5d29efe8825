"""Say whether the count or the share of ambiguous examples taught the models to look.

example:
  mmtcheck sweep --test test/flickr8k --run sample1/ translations1/ --run sample2/ translations2/ -o sweep/
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from mmtcheck.commands.options import add_output, add_settings, settings_of
from mmtcheck.evaluation.ambiguity import SAMPLE_FILE, Sample, Sweep
from mmtcheck.evaluation.runs import Run
from mmtcheck.evaluation.test_sets import TestSet
from mmtcheck.report.ambiguity import write_sweep


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--test", type=Path, required=True, metavar="DIR", help="from `mmtcheck test-set`")
    parser.add_argument(
        "--run", dest="runs", type=Path, nargs=2, action="append", required=True, metavar=("SAMPLE", "TRANSLATIONS"),
        help="from `mmtcheck sample` and `mmtcheck decode`",
    )  # fmt: skip
    parser.add_argument("--lang", default="en", help="the references' language (default: en)")
    add_output(parser, "DIR", "gets ambiguity.tsv, ambiguity.txt and plots/")
    add_settings(parser)


def run(args: Namespace) -> None:
    test = TestSet.load(args.test)
    runs = {Sample.load(drawn / SAMPLE_FILE): Run.load(folder / args.test.name, test) for drawn, folder in args.runs}
    write_sweep(args.output, Sweep.of(test, runs, args.lang, settings_of(args)), args.test.name)
