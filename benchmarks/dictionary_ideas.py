"""What each way to improve the dictionary does to SPA's F1 on unseen development pairs, with default weights.

python benchmarks/dictionary_ideas.py data [--french-lexicon FILE]
"""

import re
from argparse import ArgumentParser
from collections.abc import Callable
from difflib import SequenceMatcher
from pathlib import Path
from unittest.mock import patch

import numpy as np

from mmtcheck.alignment.accuracy import means, score_method, with_gold
from mmtcheck.alignment.bitext import Bitext
from mmtcheck.alignment.dictionary import Dictionary
from mmtcheck.alignment.links import read_links
from mmtcheck.alignment.methods import Parameters
from mmtcheck.alignment.pair import Pair, Tables, with_stems
from mmtcheck.alignment.spa import best_spans
from mmtcheck.alignment.training import train_dictionary
from mmtcheck.alignment.word_tables import read_lexicon

Alike = Callable[[str, str], bool]
FRAGMENT_WORDS, CONFIDENT_SHARE = 4, 0.25


def spelt_alike(first: str, second: str) -> bool:
    return first == second or (min(len(first), len(second)) > 3 and SequenceMatcher(None, first, second).ratio() > 0.7)


def same_digits(first: str, second: str) -> bool:
    return bool(digits := re.sub(r"\D", "", first)) and digits == re.sub(r"\D", "", second)


def with_hints(dictionary: Dictionary, source: list[str], target: list[str], alike: Alike) -> Pair:
    """Rare words that look alike start from half of the probability that they have left."""
    hints = np.array([[alike(first, second) for second in target] for first in source])

    def with_stems_and_hints(words: Tables, stems: Tables, rarities: Tables) -> Tables:
        forward, backward = np.maximum(with_stems(words, stems, rarities), hints * np.maximum(*rarities) / 2)
        return forward, backward

    with patch("mmtcheck.alignment.pair.with_stems", with_stems_and_hints):
        return Pair(dictionary, source, target)


def confident_fragments(text: Bitext, dictionary: Dictionary) -> Bitext:
    """Of the fragments that tile each sentence, the best-scoring share, with their translations."""
    found, weights = [], Parameters().restrictions
    for source, target in text:
        if len(firsts := np.arange(0, len(source) - FRAGMENT_WORDS + 1, FRAGMENT_WORDS)) and target:
            fragments = np.c_[firsts, firsts + FRAGMENT_WORDS - 1]
            spans, scores = best_spans(Pair(dictionary, source, target).evidence, fragments, weights, 1)
            for (a, b), [(c, d)], [score] in zip(fragments, spans, scores, strict=True):
                found.append((score, " ".join(source[a : b + 1]), " ".join(target[c : d + 1])))
    _, sources, targets = zip(*sorted(found, reverse=True)[: int(CONFIDENT_SHARE * len(found))], strict=True)
    return Bitext.of(sources, targets)


def compare(folder: Path, language: str, training: str, lexicon: Path | None) -> None:
    text, pairs = (
        Bitext.read(*(folder / name.format(side) for side in (language, "en"))) for name in (training, "dev.{}")
    )
    gold, dictionary = read_links(folder / "dev.gold", pairs), train_dictionary(text)

    def show(idea: str, dictionary: Dictionary, alike: Alike | None = None) -> None:
        aligned = [with_hints(dictionary, *sides, alike) if alike else Pair(dictionary, *sides) for sides in pairs]
        print(
            f"{language}  {idea:<28} {means(score_method(with_gold(aligned, [gold]), 'spa', Parameters()))['f1']:.3f}",
            flush=True,
        )

    with patch("mmtcheck.alignment.pair.with_stems", lambda words, *_: words):
        with patch("mmtcheck.alignment.pair.ROUNDS_ON_PAIR", 0):
            show("the dictionary alone", dictionary)
        show("learning from the pair", dictionary)
    show("and stems, as built in", dictionary)
    show("that, with spelling", dictionary, spelt_alike)
    show("that, with numbers", dictionary, same_digits)
    if lexicon:
        show("that, with the lexicon", train_dictionary(text + read_lexicon(lexicon)))
    for number in (1, 2):
        dictionary = train_dictionary(text + confident_fragments(text, dictionary))
        show(f"that, co-trained {number} times", dictionary)


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--french-lexicon", type=Path)
    args = parser.parse_args()
    compare(args.data / "alignment/fr-en", "fr", "train20k.{}.xz", args.french_lexicon)
    compare(args.data / "alignment/zh-en", "zh", "train.{}.xz", None)
