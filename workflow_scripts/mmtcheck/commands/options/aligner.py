"""Arguments that the aligner's commands share."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

import numpy as np

from mmtcheck.alignment.bitext import MAX_ALIGNED_WORDS, MAX_WORDS, Bitext
from mmtcheck.alignment.dictionary import Dictionary
from mmtcheck.alignment.links import read_links
from mmtcheck.alignment.methods import Parameters
from mmtcheck.alignment.training import train_dictionary
from mmtcheck.alignment.word_tables import read_lexicon, read_word_tables
from mmtcheck.errors import InputError


def add_bitext(parser: ArgumentParser, flag: str, what: str, required: bool = True, repeats: bool = False) -> None:
    what += ": a source and a target file, or one with `source ||| target`"
    options: dict[str, Any] = {"action": "append"} if repeats else {}
    parser.add_argument(flag, type=Path, nargs="+", required=required, metavar="FILE", help=what, **options)


def add_lexicon(parser: ArgumentParser) -> None:
    parser.add_argument("--lexicon", type=Path, metavar="FILE", help="words with their translations, to learn from too")


def add_link_forms(parser: ArgumentParser) -> None:
    parser.add_argument("--reverse-links", action="store_true", help="the files of links have the target word first")
    parser.add_argument("--one-based", action="store_true", help="the files of links count words from 1")


def add_dictionary(parser: ArgumentParser, required: bool = False) -> None:
    what = "a .safetensors from `mmtcheck dictionary`, or a table of word, word, probability, and then its mirror"
    parser.add_argument("--dictionary", type=Path, nargs="+", required=required, metavar="FILE", help=what)


def add_weights(parser: ArgumentParser) -> None:
    parser.add_argument("--weights", type=Path, metavar="JSON", help="from `mmtcheck tune-aligner`")


def read_pairs(paths: list[Path], limit: int = MAX_WORDS) -> Bitext:
    if len(paths) > 2:
        raise InputError(f"Give a source and a target file, or one with both sides, and not {len(paths)} files.")
    return Bitext.read(paths[0], paths[-1], limit)


def read_to_align(paths: list[Path]) -> Bitext:
    return read_pairs(paths, MAX_ALIGNED_WORDS)


def links_in(path: Path, bitext: Bitext, args: Namespace, sure_only: bool = False) -> list[np.ndarray]:
    return read_links(path, bitext, args.reverse_links, sure_only, args.one_based)


def learn(args: Namespace, text: Bitext) -> Dictionary:
    return train_dictionary(text + read_lexicon(args.lexicon) if getattr(args, "lexicon", None) else text)


def dictionary_of(args: Namespace, text: Bitext | None = None) -> Dictionary:
    """The one that was given, or else one learned from the text."""
    if args.dictionary and getattr(args, "lexicon", None):
        raise InputError("--lexicon joins the training text, so give it to `mmtcheck dictionary`, or use --train.")
    match args.dictionary:
        case None if text:
            return learn(args, text)
        case [path] if path.suffix == ".safetensors":
            return Dictionary.load(path)
        case [_] | [_, _]:
            return read_word_tables(*args.dictionary)
    raise InputError("Give --train, or --dictionary with one file or two.")


def parameters_of(args: Namespace) -> Parameters:
    return Parameters.load(args.weights) if args.weights else Parameters()
