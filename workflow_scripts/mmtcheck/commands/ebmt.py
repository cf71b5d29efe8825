"""Translate a file by example: a line out for each line in, in lower case. An unknown word is copied.

Words are what stands between spaces, so tokenise the input as the examples are.

example:
  mmtcheck ebmt new.fr --train train.fr train.en --dev dev.fr dev.en -o new.en --examples new.examples.tsv
"""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from pathlib import Path

from mmtcheck.alignment.ebmt.decoder import WEIGHTS, joined
from mmtcheck.alignment.ebmt.pieces import Piece
from mmtcheck.alignment.ebmt.translator import WORD_FOR_WORD, ExampleTranslator, Task, sentences_of, tune
from mmtcheck.alignment.methods import METHODS
from mmtcheck.commands.options import aligner as options
from mmtcheck.runtime.progress import log
from mmtcheck.storage.files import read_lines, write_lines
from mmtcheck.storage.tsv import Cell, write_tsv

COLUMNS = ("line", "source", "target", "origin", "example_lines", "example_source", "example_target")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("input", type=Path, help="one sentence a line")
    options.add_bitext(parser, "--train", "the examples")
    options.add_dictionary(parser)
    options.add_lexicon(parser)
    options.add_weights(parser)
    aligners = [*METHODS, WORD_FOR_WORD]
    parser.add_argument("--method", type=str.lower, choices=aligners, default="spa", help="the aligner (default: spa)")
    parser.add_argument("--dev", type=Path, nargs="+", metavar="FILE", help="a source and its references, to tune on")
    parser.add_argument("-o", "--output", type=Path, metavar="OUT.txt", help="default: print")
    parser.add_argument("--examples", type=Path, metavar="OUT.tsv", help="write where each piece came from")


def run(args: Namespace) -> None:
    sentences = sentences_of(read_lines(args.input), args.input)
    development, parameters = args.dev and Task.read(args.dev), options.parameters_of(args)
    examples = options.read_pairs(args.train)
    translator = ExampleTranslator(examples, options.dictionary_of(args, examples), parameters)
    weights = WEIGHTS
    if development:
        weights, bleu = tune(
            translator.search_spaces(translator.lattices(development.sentences, args.method)), development
        )
        log.info(f"Tuned to a development BLEU of {bleu:.2f}.")
    chosen = [space.best(weights) for space in translator.search_spaces(translator.lattices(sentences, args.method))]
    if args.examples:
        write_tsv(args.examples, COLUMNS, _origins(chosen, translator))
    if args.output:
        write_lines(args.output, map(joined, chosen))
    else:
        for pieces in chosen:
            print(joined(pieces))


def _origins(translations: Sequence[Sequence[Piece]], translator: ExampleTranslator) -> Iterator[list[Cell]]:
    for line, pieces in enumerate(translations, 1):
        for piece in pieces:
            said: list[Cell] = [line, " ".join(piece.source), " ".join(piece.target)]
            if piece.examples:
                sides = translator.examples.source, translator.examples.target
                lines = " ".join(str(example + 1) for example in piece.examples)
                yield [*said, "examples", lines, *(" ".join(side[piece.examples[0]]) for side in sides)]
            else:
                known = translator.dictionary.translations(piece.source[0], 1)
                yield [*said, "dictionary" if known else "copied", None, None, None]
