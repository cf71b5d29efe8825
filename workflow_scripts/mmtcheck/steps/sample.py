"""Draw a training split with so many ambiguous sentences, which make up such a share of it.

example:
  mmtcheck sample text/ --count 1500 --share 20 --seed 1 -o sample/
"""

from argparse import ArgumentParser, Namespace
from fractions import Fraction
from pathlib import Path

from mmtcheck.commands.options import add_output, add_settings, settings_of
from mmtcheck.corpora.rows import TRAIN, read_rows, write_rows
from mmtcheck.corpora.splits import sample
from mmtcheck.evaluation.ambiguity import SAMPLE_FILE, Sample
from mmtcheck.nmt.prepared import CODEC_FILE, PAIRS_FILE, CodecSpec
from mmtcheck.text.gender import gender_lexicon
from mmtcheck.text.hidden_words import hidden_words


def count(text: str) -> int | Fraction:
    return Fraction(text.replace("of", "/")) if "of" in text else int(text)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("text", type=Path, help="the output of `mmtcheck prepare`")
    parser.add_argument("--count", type=count, required=True, help="a number, or as 1of4, a part of the most that fit")
    percent = {"type": int, "choices": range(1, 101), "metavar": "PERCENT"}
    parser.add_argument("--share", required=True, **percent)  # type: ignore[arg-type]
    parser.add_argument("--least-share", help="at which the count must fit too", **percent)  # type: ignore[arg-type]
    parser.add_argument("--seed", type=int, default=1)
    add_output(parser, "DIR", "what `mmtcheck train` reads")
    add_settings(parser)


def run(args: Namespace) -> None:
    settings, codec = settings_of(args), CodecSpec.load(args.text / CODEC_FILE)
    hidden = hidden_words(settings.evaluation.hidden_words, settings.words)
    hidden_or_gendered = set(hidden or gender_lexicon(settings, codec.target_language))
    least_share = min(args.share, args.least_share or 100)
    rows, drawn = sample(
        read_rows(args.text / PAIRS_FILE), hidden_or_gendered, args.count, args.share, least_share, args.seed
    )
    write_rows(args.output / PAIRS_FILE, rows)
    codec.save(args.output / CODEC_FILE)
    sentences = sum(row.split == TRAIN for row in rows)
    Sample(count=drawn, share=args.share, sentences=sentences, seed=args.seed).save(args.output / SAMPLE_FILE)
