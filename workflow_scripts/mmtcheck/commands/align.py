"""Find the translation of each source fragment of 3 to 8 words, or with --gold, say how well that went.

Words are what stands between spaces. The test pairs' text joins the training text, unless --unseen.

example:
  mmtcheck align --train train.fr train.en --test test.fr test.en --gold test.links
"""

import json
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from mmtcheck.alignment.accuracy import BOUNDS, means, score_method, with_gold
from mmtcheck.alignment.comparison import HMM
from mmtcheck.alignment.links import eflomal_links
from mmtcheck.alignment.methods import METHODS, USE_WORD_ALIGNER, Parameters
from mmtcheck.alignment.pair import Pair, pairs_of
from mmtcheck.commands.options import aligner as options
from mmtcheck.errors import InputError
from mmtcheck.runtime.progress import log
from mmtcheck.storage.tsv import Cell, escape

COLUMNS = ("line", "first", "last", "source", "positions", "target")


def add_arguments(parser: ArgumentParser) -> None:
    options.add_bitext(parser, "--train", "pairs to learn the dictionary from", required=False)
    options.add_bitext(parser, "--test", "pairs to align")
    options.add_dictionary(parser)
    options.add_lexicon(parser)
    options.add_weights(parser)
    parser.add_argument("--method", type=str.lower, choices=[*METHODS, *BOUNDS], default="spa", help="default: spa")
    parser.add_argument("--gold", type=Path, nargs="+", default=[], metavar="LINKS", help="a line of i-j for each pair")
    parser.add_argument("--sure-only", action="store_true", help="ignore the gold's possible links, i?j")
    parser.add_argument("--unseen", action="store_true", help="keep the test pairs' text out of the training text")
    options.add_link_forms(parser)
    word_aligner = parser.add_mutually_exclusive_group()
    word_aligner.add_argument("--links", type=Path, help="for `word` and `comb`: your aligner's, not our HMM's")
    word_aligner.add_argument("--eflomal", action="store_true", help="or eflomal's")
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(args: Namespace) -> None:
    if args.method in BOUNDS and not args.gold:
        raise InputError(f"The method '{args.method}' picks by the right answer, so it needs --gold.")
    if (args.links or args.eflomal) and args.method not in USE_WORD_ALIGNER:
        raise InputError(f"The method '{args.method}' takes no links. These do: {', '.join(USE_WORD_ALIGNER)}.")
    test, parameters = options.read_to_align(args.test), options.parameters_of(args)
    golds = [options.links_in(path, test, args, args.sure_only) for path in args.gold]
    links = options.links_in(args.links, test, args) if args.links else None
    if args.train and args.dictionary and not args.eflomal:
        log.warning("With --dictionary, nothing is learned from --train.")
    train = options.read_pairs(args.train) if args.train else None
    if args.eflomal:
        if not train:
            raise InputError("--eflomal needs --train.")
        links = eflomal_links(train, test, args.unseen)
    pairs = pairs_of(test, options.dictionary_of(args, train if args.unseen else train and train + test), links)
    found: dict[str, object] = {"method": args.method}
    if args.method in USE_WORD_ALIGNER:
        found["links"] = args.links.name if args.links else "eflomal" if args.eflomal else HMM
    if golds:
        tallies = score_method(with_gold(pairs, golds), args.method, parameters)
        found |= means(tallies) | {"fragments": int(tallies[:, -1].sum())}
        lines = [f"{key:<10} {round(value, 3) if isinstance(value, float) else value}" for key, value in found.items()]
    else:
        rows = list(_alignments(pairs, args.method, parameters))
        found["alignments"] = [dict(zip(COLUMNS, row, strict=True)) for row in rows]
        lines = ["\t".join(map(escape, row)) for row in [COLUMNS, *rows]]
    print(json.dumps(found, ensure_ascii=False) if args.json else "\n".join(lines))


def _alignments(pairs: Sequence[Pair], method: str, parameters: Parameters) -> Iterator[list[Cell]]:
    for line, pair in enumerate(pairs, 1):
        if len(fragments := pair.fragments()):
            masks = METHODS[method](pair, fragments, parameters)
            for (first, last), mask in zip(fragments.tolist(), masks, strict=True):
                positions = np.flatnonzero(mask).tolist()
                source, target = pair.source[first : last + 1], (pair.target[j] for j in positions)
                yield [line, first, last, " ".join(source), " ".join(map(str, positions)), " ".join(target)]
