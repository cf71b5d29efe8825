"""Measure every aligner on one test set, with the ablation of SPA's restrictions and paired tests.

example:
  mmtcheck compare-aligners --name fr-en --dictionary fr-en.safetensors --weights weights.json \\
                            --test test.fr test.en --gold test.links -o fr-en/
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from mmtcheck.alignment.accuracy import with_gold
from mmtcheck.alignment.comparison import HEADER, HMM, OVERVIEW_HEADER, compare, example, overview
from mmtcheck.alignment.dictionary import Dictionary
from mmtcheck.alignment.links import eflomal_links
from mmtcheck.alignment.pair import pairs_of
from mmtcheck.commands.options import add_output
from mmtcheck.commands.options import aligner as options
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
    parser.add_argument("--unseen", type=Path, metavar="FILE", help="a dictionary learned without the test pairs")
    options.add_link_forms(parser)
    add_output(parser, "DIR", "gets alignment.tsv, overview.tsv and example.json")


def run(args: Namespace) -> None:
    test, dictionary, tuned = options.read_to_align(args.test), options.dictionary_of(args), options.parameters_of(args)
    golds = [(options.links_in(path, test, args, True), options.links_in(path, test, args)) for path in args.gold]
    seen, train = {HMM: pairs_of(test, dictionary)}, args.eflomal and options.read_pairs(args.eflomal)
    unseen = {HMM: pairs_of(test, Dictionary.load(args.unseen))} if args.unseen else {}
    if train:
        seen["eflomal"] = pairs_of(test, dictionary, eflomal_links(train, test))
        unseen |= {"eflomal": pairs_of(test, dictionary, eflomal_links(train, test, unseen=True))} if unseen else {}
    if args.links:
        seen[f"file {args.links.name}"] = pairs_of(test, dictionary, options.links_in(args.links, test, args))
    gold_pairs = {name: with_gold(pairs, [links for _, links in golds]) for name, pairs in seen.items()}
    rows = compare(gold_pairs, tuned, [path.name for path in args.gold])
    write_tsv(args.output / "alignment.tsv", ["bitext", *HEADER], ([args.name, *row] for row in rows))
    rows = [*overview("seen", seen, golds, tuned), *overview("unseen", unseen, golds, tuned)]
    write_tsv(args.output / "overview.tsv", ["bitext", *OVERVIEW_HEADER], ([args.name, *row] for row in rows))
    write_json(args.output / "example.json", example(gold_pairs[HMM], tuned))
