"""The main aligners on seen and unseen text, against all gold links and against the sure ones alone."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from mmtcheck.alignment.accuracy import means
from mmtcheck.alignment.judging import cases_of, judge
from mmtcheck.alignment.pair import Pair
from mmtcheck.alignment.parameters import Parameters
from mmtcheck.storage.tsv import Cell

HEADER = ("text", "method", "links", "f1", "f1_sure", "alignment_error_rate")
Links = Sequence[np.ndarray]


def error_rate(found: Links, sure: Links, possible: Links) -> float:
    """Och and Ney's, over word links. The possible ones include the sure."""
    hits = sum(
        (own & first).sum() + (own & second).sum() for own, first, second in zip(found, sure, possible, strict=True)
    )
    return float(1 - hits / max(1, sum(own.sum() for own in [*found, *sure])))


def overview(
    text: str, pairs: Mapping[str, Sequence[Pair]], golds: Sequence[tuple[Links, Links]], tuned: Parameters
) -> Iterator[list[Cell]]:
    """`pairs` are by word aligner, with our own first. Each gold is its sure links, and then all its links."""
    sure, possible = zip(*golds, strict=True)
    for number, (aligner, own) in enumerate(pairs.items()):
        cases = (
            cases_of(own, possible),
            cases_of(own, sure) if any(links.any() for gold in sure for links in gold) else None,
        )
        for method in ["spa", "spa-links", "word", "word-span"][2 * bool(number) :]:
            scores = [judged and round(means(judge(judged, method, tuned))["f1"], 4) for judged in cases]
            links = [pair.word_links(tuned.link_threshold) for pair in own]
            error = round(float(np.mean([error_rate(links, *gold) for gold in golds])), 4) if method == "word" else None
            yield [text, method, None if method == "spa" else aligner, *scores, error]  # type: ignore[list-item]
