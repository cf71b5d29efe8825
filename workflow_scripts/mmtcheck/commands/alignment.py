"""Commands that align fragments, and translate by example."""

import json
from argparse import Namespace
from collections.abc import Iterator, Sequence
from functools import reduce
from operator import add
from pathlib import Path
from typing import Any

import numpy as np

from mmtcheck.alignment import accuracy
from mmtcheck.alignment.accuracy import BOUNDS, means, score_method, with_gold
from mmtcheck.alignment.bitext import MAX_ALIGNED_WORDS, MAX_WORDS, Bitext
from mmtcheck.alignment.comparison import HMM
from mmtcheck.alignment.dictionary import Dictionary
from mmtcheck.alignment.ebmt.decoder import WEIGHTS, joined
from mmtcheck.alignment.ebmt.pieces import Piece
from mmtcheck.alignment.ebmt.translator import WORD_FOR_WORD, ExampleTranslator, Task, sentences_of, tune
from mmtcheck.alignment.links import eflomal_links, read_links
from mmtcheck.alignment.methods import METHODS, USE_WORD_ALIGNER, Parameters
from mmtcheck.alignment.pair import Pair, pairs_of
from mmtcheck.alignment.training import train_dictionary
from mmtcheck.alignment.word_tables import read_lexicon, read_word_tables
from mmtcheck.commands import options
from mmtcheck.commands.options import Argument, argument, command, one_of, output
from mmtcheck.errors import InputError
from mmtcheck.runtime.progress import log
from mmtcheck.storage.files import Cell, escape, read_lines, write_lines, write_tsv

ALIGNMENTS_HEADER = ("line", "first", "last", "source", "positions", "target")
ORIGINS_HEADER = ("line", "source", "target", "origin", "example_lines", "example_source", "example_target")

LEXICON = argument("--lexicon", type=Path, metavar="FILE", help="words with their translations, to learn from too")
ALIGNER_WEIGHTS = argument("--weights", type=Path, metavar="JSON", help="from `mmtcheck tune-aligner`")
GOLD = argument("--gold", type=Path, nargs="+", required=True, metavar="LINKS")
LINK_FORMS = (
    argument("--reverse-links", action="store_true", help="the files of links have the target word first"),
    argument("--one-based", action="store_true", help="the files of links count words from 1"),
)


def bitext_argument(flag: str, what: str, required: bool = True, **details: Any) -> Argument:
    what += ": a source and a target file, or one with `source ||| target`"
    return argument(flag, type=Path, nargs="+", required=required, metavar="FILE", help=what, **details)


def dictionary_argument(required: bool = False) -> Argument:
    what = "a .safetensors from `mmtcheck dictionary`, or a table of word, word, probability, and then its mirror"
    return argument("--dictionary", type=Path, nargs="+", required=required, metavar="FILE", help=what)


def read_pairs(paths: list[Path], limit: int = MAX_WORDS) -> Bitext:
    if len(paths) > 2:
        raise InputError(f"Give a source and a target file, or one with both sides, and not {len(paths)} files.")
    return Bitext.read(paths[0], paths[-1], limit)


def read_to_align(paths: list[Path]) -> Bitext:
    return read_pairs(paths, MAX_ALIGNED_WORDS)


def links_in(path: Path, bitext: Bitext, args: Namespace, sure_only: bool = False) -> list[np.ndarray]:
    return read_links(path, bitext, args.reverse_links, sure_only, args.one_based)


def _learn(args: Namespace, text: Bitext) -> Dictionary:
    return train_dictionary(text + read_lexicon(args.lexicon) if getattr(args, "lexicon", None) else text)


def dictionary_of(args: Namespace, text: Bitext | None = None) -> Dictionary:
    """The one that was given, or else one learned from the text."""
    if args.dictionary and getattr(args, "lexicon", None):
        raise InputError("--lexicon joins the training text, so give it to `mmtcheck dictionary`, or use --train.")
    match args.dictionary:
        case None if text:
            return _learn(args, text)
        case [path] if path.suffix == ".safetensors":
            return Dictionary.load(path)
        case [_] | [_, _]:
            return read_word_tables(*args.dictionary)
    raise InputError("Give --train, or --dictionary with one file or two.")


def parameters_of(args: Namespace) -> Parameters:
    return Parameters.load(args.weights) if args.weights else Parameters()


@command(
    bitext_argument("--train", "pairs to learn the dictionary from", required=False),
    bitext_argument("--test", "pairs to align"),
    dictionary_argument(),
    LEXICON,
    ALIGNER_WEIGHTS,
    argument("--method", type=str.lower, choices=[*METHODS, *BOUNDS], default="spa", help="default: spa"),
    argument("--gold", type=Path, nargs="+", default=[], metavar="LINKS", help="a line of i-j for each pair"),
    argument("--sure-only", action="store_true", help="ignore the gold's possible links, i?j"),
    argument("--unseen", action="store_true", help="keep the test pairs' text out of the training text"),
    *LINK_FORMS,
    one_of(
        argument("--links", type=Path, help="for `word` and `comb`: your aligner's, not our HMM's"),
        argument("--eflomal", action="store_true", help="or eflomal's"),
        required=False,
    ),
    options.JSON,
)
def align_command(args: Namespace) -> None:
    """Find the translation of each source fragment of 3 to 8 words, or with --gold, say how well that went.

    Words are what stands between spaces. The test pairs' text joins the training text, unless --unseen.

    example:
      mmtcheck align --train train.fr train.en --test test.fr test.en --gold test.links
    """
    if args.method in BOUNDS and not args.gold:
        raise InputError(f"The method '{args.method}' picks by the right answer, so it needs --gold.")
    if (args.links or args.eflomal) and args.method not in USE_WORD_ALIGNER:
        raise InputError(f"The method '{args.method}' takes no links. These do: {', '.join(USE_WORD_ALIGNER)}.")
    test, parameters = read_to_align(args.test), parameters_of(args)
    golds = [links_in(path, test, args, args.sure_only) for path in args.gold]
    links = links_in(args.links, test, args) if args.links else None
    if args.train and args.dictionary and not args.eflomal:
        log.warning("With --dictionary, nothing is learned from --train.")
    train = read_pairs(args.train) if args.train else None
    if args.eflomal:
        if not train:
            raise InputError("--eflomal needs --train.")
        links = eflomal_links(train, test, args.unseen)
    pairs = pairs_of(test, dictionary_of(args, train if args.unseen else train and train + test), links)
    found: dict[str, object] = {"method": args.method}
    if args.method in USE_WORD_ALIGNER:
        found["links"] = args.links.name if args.links else "eflomal" if args.eflomal else HMM
    if golds:
        tallies = score_method(with_gold(pairs, golds), args.method, parameters)
        found |= means(tallies) | {"fragments": int(tallies[:, -1].sum())}
        lines = [f"{key:<10} {round(value, 3) if isinstance(value, float) else value}" for key, value in found.items()]
    else:
        rows = list(_alignments(pairs, args.method, parameters))
        found["alignments"] = [dict(zip(ALIGNMENTS_HEADER, row, strict=True)) for row in rows]
        lines = ["\t".join(map(escape, row)) for row in [ALIGNMENTS_HEADER, *rows]]
    print(json.dumps(found, ensure_ascii=False) if args.json else "\n".join(lines))


def _alignments(pairs: Sequence[Pair], method: str, parameters: Parameters) -> Iterator[list[Cell]]:
    for line, pair in enumerate(pairs, 1):
        if len(fragments := pair.fragments()):
            masks = METHODS[method](pair, fragments, parameters)
            for (first, last), mask in zip(fragments.tolist(), masks, strict=True):
                positions = np.flatnonzero(mask).tolist()
                source, target = pair.source[first : last + 1], (pair.target[j] for j in positions)
                yield [line, first, last, " ".join(source), " ".join(map(str, positions)), " ".join(target)]


@command(
    bitext_argument("--train", "pairs, which may be repeated", action="append"),
    LEXICON,
    output("FILE.safetensors", "the dictionary"),
)
def dictionary_command(args: Namespace) -> None:
    """Learn a dictionary in both directions by EM, to align or translate with again and again.

    example:
      mmtcheck dictionary --train train.fr train.en --train test.fr test.en -o fr-en.safetensors
    """
    if args.output.suffix != ".safetensors":
        raise InputError(f"Name the dictionary {args.output.stem}.safetensors, by which other commands know it.")
    _learn(args, reduce(add, map(read_pairs, args.train))).save(args.output)


@command(
    dictionary_argument(required=True),
    bitext_argument("--dev", "development pairs"),
    GOLD,
    *LINK_FORMS,
    output("WEIGHTS.json", "for --weights"),
)
def tune_aligner_command(args: Namespace) -> None:
    """Tune every aligner's weights and thresholds for F1 on development pairs.

    example:
      mmtcheck tune-aligner --dictionary fr-en.safetensors --dev dev.fr dev.en --gold dev.links -o weights.json
    """
    development = read_to_align(args.dev)
    golds = [links_in(path, development, args) for path in args.gold]
    accuracy.tune(with_gold(pairs_of(development, dictionary_of(args)), golds)).save(args.output)


@command(
    argument("input", type=Path, help="one sentence a line"),
    bitext_argument("--train", "the examples"),
    dictionary_argument(),
    LEXICON,
    ALIGNER_WEIGHTS,
    argument(
        "--method", type=str.lower, choices=[*METHODS, WORD_FOR_WORD], default="spa", help="the aligner (default: spa)"
    ),
    argument("--dev", type=Path, nargs="+", metavar="FILE", help="a source and its references, to tune on"),
    output("OUT.txt", "default: print", required=False),
    argument("--examples", type=Path, metavar="OUT.tsv", help="write where each piece came from"),
)
def ebmt_command(args: Namespace) -> None:
    """Translate a file by example: a line out for each line in, in lower case. An unknown word is copied.

    Words are what stands between spaces, so tokenise the input as the examples are.

    example:
      mmtcheck ebmt new.fr --train train.fr train.en --dev dev.fr dev.en -o new.en --examples new.examples.tsv
    """
    sentences = sentences_of(read_lines(args.input), args.input)
    development, parameters = args.dev and Task.read(args.dev), parameters_of(args)
    examples = read_pairs(args.train)
    translator = ExampleTranslator(examples, dictionary_of(args, examples), parameters)
    weights = WEIGHTS
    if development:
        weights, bleu = tune(
            translator.search_spaces(translator.lattices(development.sentences, args.method)), development
        )
        log.info(f"Tuned to a development BLEU of {bleu:.2f}.")
    chosen = [space.best(weights) for space in translator.search_spaces(translator.lattices(sentences, args.method))]
    if args.examples:
        write_tsv(args.examples, ORIGINS_HEADER, _origins(chosen, translator))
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
