"""Arguments that the aligner's commands share."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from mmtcheck.alignment.bitext import MAX_ALIGNED_WORDS, Bitext
from mmtcheck.alignment.dictionary import Dictionary
from mmtcheck.alignment.parameters import Parameters
from mmtcheck.alignment.training import train_dictionary
from mmtcheck.alignment.word_tables import read_word_tables
from mmtcheck.errors import InputError


def add_bitext(parser: ArgumentParser, flag: str, what: str, required: bool = True) -> None:
    parser.add_argument(flag, type=Path, nargs=2, required=required, metavar=("SRC", "TGT"), help=what)


def add_dictionary(parser: ArgumentParser, required: bool = False) -> None:
    what = "a .safetensors from `mmtcheck dictionary`, or a table of word, word, probability, and then its mirror"
    parser.add_argument("--dictionary", type=Path, nargs="+", required=required, metavar="FILE", help=what)


def add_weights(parser: ArgumentParser) -> None:
    parser.add_argument("--weights", type=Path, metavar="JSON", help="from `mmtcheck tune-aligner`")


def read_to_align(paths: list[Path]) -> Bitext:
    return Bitext.read(paths[0], paths[1], MAX_ALIGNED_WORDS)


def dictionary_of(args: Namespace, text: Bitext | None = None) -> Dictionary:
    """The one that was given, or else one learned from the text."""
    match args.dictionary:
        case None if text:
            return train_dictionary(text)
        case [path] if path.suffix == ".safetensors":
            return Dictionary.load(path)
        case [_] | [_, _]:
            return read_word_tables(*args.dictionary)
    raise InputError("Give --train, or --dictionary with one file or two.")


def parameters_of(args: Namespace) -> Parameters:
    return Parameters.load(args.weights) if args.weights else Parameters()
