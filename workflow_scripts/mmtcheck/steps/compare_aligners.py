"""Measure every aligner on one test set, with the ablation of SPA's restrictions and paired tests.

example:
  mmtcheck compare-aligners --name fr-en --dictionary fr-en.safetensors --weights weights.json \\
                            --test test.fr test.en --gold test.links -o fr-en/
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from mmtcheck.alignment.bitext import Bitext
from mmtcheck.alignment.comparison import HEADER, HMM, compare, example
from mmtcheck.alignment.eflomal_links import eflomal_links
from mmtcheck.alignment.judging import cases_of
from mmtcheck.alignment.links import read_links
from mmtcheck.alignment.pair import pairs_of
from mmtcheck.steps.options import add_output
from mmtcheck.steps.options import aligner as options
from mmtcheck.storage.files import write_json
from mmtcheck.storage.tsv import write_tsv


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--name", required=True, help="of the language pair")
    options.add_dictionary(parser, required=True)
    options.add_weights(parser)
    options.add_bitext(parser, "--test", "test pairs")
    parser.add_argument("--gold", type=Path, nargs="+", required=True, metavar="LINKS")
    parser.add_argument("--links", type=Path, help="your word aligner's, to compare as well")
    options.add_bitext(parser, "--eflomal", "train eflomal on these pairs, to compare it as well", required=False)
    add_output(parser, "DIR", "gets alignment.tsv and example.json")


def run(args: Namespace) -> None:
    test, dictionary, tuned = options.read_to_align(args.test), options.dictionary_of(args), options.parameters_of(args)
    golds = [read_links(path, test) for path in args.gold]
    cases = {HMM: cases_of(pairs_of(test, dictionary), golds)}
    if args.eflomal:
        cases["eflomal"] = cases_of(pairs_of(test, dictionary, eflomal_links(Bitext.read(*args.eflomal), test)), golds)
    if args.links:
        cases[f"file {args.links.name}"] = cases_of(pairs_of(test, dictionary, read_links(args.links, test)), golds)
    rows = compare(cases, tuned, [path.name for path in args.gold])
    write_tsv(args.output / "alignment.tsv", ["bitext", *HEADER], ([args.name, *row] for row in rows))
    write_json(args.output / "example.json", example(cases[HMM], tuned))
