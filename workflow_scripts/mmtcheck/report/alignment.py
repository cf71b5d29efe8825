"""The aligners' report: for each language pair its table, and one drawn example."""

from collections.abc import Mapping, Sequence
from typing import Any

from mmtcheck.report.templating import render

MEANINGS = {
    "random": "a span of the expected length, anywhere",
    "positional": "the span in the same place",
    "heuristic": "the older aligner, without probabilities",
    "spa-uni": "one direction of the dictionary",
    "spa-basic": "both directions",
    "spa": "both directions and four restrictions",
    "spa-links": "SPA’s spans and this sentence’s links vote on each word",
    "word": "a word aligner’s links",
    "word-span": "those links, gaps filled",
    "comb": "SPA where it is sure, else the links",
    "spa-top10": "upper bound: the best of SPA’s ten best",
    "oracle": "upper bound: the best contiguous span",
    "gold": "one gold file judged by another",
}


def render_alignment(
    results: Sequence[tuple[Sequence[Mapping[str, str]], Mapping[str, Any]]], overview: Sequence[Mapping[str, str]]
) -> str:
    """Each result is a language pair's rows of alignment.tsv, and its example."""
    return render("alignment.html", results=results, overview=overview, meanings=MEANINGS)
