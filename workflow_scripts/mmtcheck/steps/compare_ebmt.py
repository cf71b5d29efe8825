"""Tune the example-based translator with each aligner in the same way, and test it on ten sets.

example:
  mmtcheck compare-ebmt --name fr-en --train train.fr train.en --dev dev.fr dev.en --test test.fr test.en -o ebmt/
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from mmtcheck.alignment.bitext import Bitext
from mmtcheck.alignment.comparison import HMM
from mmtcheck.alignment.ebmt.experiment import ALIGNERS, compare, equal_parts
from mmtcheck.alignment.ebmt.translator import ExampleTranslator, Task, translations
from mmtcheck.alignment.methods import USE_WORD_ALIGNER
from mmtcheck.alignment.training import train_dictionary
from mmtcheck.runtime.progress import log
from mmtcheck.steps.options import add_output
from mmtcheck.steps.options import aligner as options
from mmtcheck.storage.files import write_json, write_lines
from mmtcheck.storage.tsv import write_tsv


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--name", required=True, help="of the language pair")
    options.add_bitext(parser, "--train", "the examples")
    options.add_weights(parser)
    for flag in ("--dev", "--test"):
        parser.add_argument(flag, type=Path, nargs="+", required=True, metavar="FILE", help="a source, then references")
    add_output(parser, "DIR", "gets ebmt.tsv, and each aligner's translations and decoder weights")


def run(args: Namespace) -> None:
    development, test, examples = Task.read(args.dev), Task.read(args.test), Bitext.read(*args.train)
    equal_parts(test)
    translator = ExampleTranslator(examples, train_dictionary(examples), options.parameters_of(args))
    outputs, development_bleu = {}, {}
    for aligner in ALIGNERS:
        weights, development_bleu[aligner] = translator.tune(development, aligner)
        log.info(f"{aligner}: development BLEU {development_bleu[aligner]:.2f}")
        outputs[aligner] = translations(translator.search_spaces(test.sentences, aligner), weights)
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
    write_tsv(args.output / "ebmt.tsv", list(rows[0]), (list(row.values()) for row in rows))
