"""Tune the example-based translator with each aligner in the same way, and test it on ten sets.

example:
  mmtcheck compare-ebmt --name fr-en --train train.fr train.en --dev dev.fr dev.en --test test.fr test.en -o ebmt/
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from mmtcheck.alignment.comparison import HMM
from mmtcheck.alignment.ebmt.experiment import (
    ABLATED_ALIGNERS,
    ABLATIONS,
    ALIGNERS,
    WIDER_CHOICES,
    ablated,
    compare,
    equal_parts,
    gain_of_spa,
)
from mmtcheck.alignment.ebmt.translator import ExampleTranslator, Task, translations, tune
from mmtcheck.alignment.methods import USE_WORD_ALIGNER
from mmtcheck.alignment.training import train_dictionary
from mmtcheck.commands.options import add_output
from mmtcheck.commands.options import aligner as options
from mmtcheck.runtime.progress import log
from mmtcheck.storage.files import write_json, write_lines
from mmtcheck.storage.tsv import write_tsv


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--name", required=True, help="of the language pair")
    options.add_bitext(parser, "--train", "the examples")
    options.add_weights(parser)
    for flag in ("--dev", "--test"):
        parser.add_argument(flag, type=Path, nargs="+", required=True, metavar="FILE", help="a source, then references")
    add_output(parser, "DIR", "gets ebmt.tsv, ablation.tsv, and each aligner's translations and decoder weights")


def run(args: Namespace) -> None:
    development, test, examples = Task.read(args.dev), Task.read(args.test), options.read_pairs(args.train)
    equal_parts(test)
    translator = ExampleTranslator(examples, train_dictionary(examples), options.parameters_of(args))
    outputs, development_bleu = {}, {}
    variants: dict[str, dict[str, list[str]]] = {name: {} for name in ABLATIONS}
    for aligner in ALIGNERS:
        to_tune, to_test = (translator.lattices(task.sentences, aligner) for task in (development, test))
        for name in ABLATIONS if aligner in ABLATED_ALIGNERS else ():
            weights, _ = tune(translator.search_spaces(ablated(to_tune, name)), development, WIDER_CHOICES)
            variants[name][aligner] = translations(translator.search_spaces(ablated(to_test, name)), weights)
        weights, development_bleu[aligner] = tune(translator.search_spaces(to_tune), development)
        log.info(f"{aligner}: development BLEU {development_bleu[aligner]:.2f}")
        outputs[aligner] = translations(translator.search_spaces(to_test), weights)
        write_json(args.output / f"{aligner}.weights.json", weights)
        write_lines(args.output / f"{aligner}.txt", outputs[aligner])
    rows = [
        {
            "bitext": args.name,
            "aligner": aligner,
            "links": HMM if aligner in (*USE_WORD_ALIGNER, "spa-links") else None,
            "development_bleu": round(development_bleu[aligner], 2),
            **scores,
        }
        for aligner, scores in compare(test, outputs).items()
    ]
    decoders = {"whole": outputs} | variants
    gains = [{"bitext": args.name, "decoder": name, **gain_of_spa(test, lines)} for name, lines in decoders.items()]
    for name, table in [("ablation.tsv", gains), ("ebmt.tsv", rows)]:
        write_tsv(args.output / name, list(table[0]), (list(row.values()) for row in table))
