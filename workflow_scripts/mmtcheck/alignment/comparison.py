"""The aligners compared on one test set.

alignment.tsv has every method, the ablation, paired tests and the gold files' agreement. overview.tsv has the main
methods on seen and unseen text, against all gold links and against the sure ones alone.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import permutations
from typing import Any, NamedTuple

import numpy as np

from mmtcheck.alignment.accuracy import MEASURES, GoldPair, accuracy, means, score_method, tally, with_gold
from mmtcheck.alignment.methods import RESTRICTIONS, USE_WORD_ALIGNER, Parameters
from mmtcheck.alignment.pair import Pair
from mmtcheck.stats.significance import holm
from mmtcheck.storage.files import Cell

HEADER = ("method", "links", "weights", *MEASURES, "fragments", "p_against_spa", "p_against_word")
HMM = "hmm"
SHUFFLES = 10_000
OVERVIEW_HEADER = ("text", "method", "links", "f1", "f1_sure", "alignment_error_rate")
Links = Sequence[np.ndarray]


class Variant(NamedTuple):
    """`links` names the word aligner behind a method, or for the method `gold`, the two gold files compared."""

    method: str
    links: str | None = None
    weights: str | None = None


def _by_links(method: str, links: str) -> Variant:
    """Another word aligner's links have no threshold to tune."""
    return Variant(method, links, "tuned" if links == HMM or method == "comb" else None)


def _tallies(gold_pairs: Mapping[str, Sequence[GoldPair]], tuned: Parameters) -> Iterator[tuple[Variant, np.ndarray]]:
    by_hmm = gold_pairs[HMM]
    for method in ("random", "positional", "spa-uni", "spa-basic"):
        yield Variant(method), score_method(by_hmm, method, tuned)
    yield Variant("heuristic", None, "tuned"), score_method(by_hmm, "heuristic", tuned)
    for method, links in [("spa", None), ("spa-links", HMM)]:
        for label, parameters in [("default", Parameters()), ("tuned", tuned)]:
            yield Variant(method, links, label), score_method(by_hmm, method, parameters)
    for links, linked in gold_pairs.items():
        for method in USE_WORD_ALIGNER:
            yield _by_links(method, links), score_method(linked, method, tuned)
    yield Variant("spa-top10", None, "tuned"), score_method(by_hmm, "spa-top10", tuned)
    yield Variant("oracle"), score_method(by_hmm, "oracle", tuned)
    for name in RESTRICTIONS:
        others = {other: 0.0 for other in RESTRICTIONS if other != name}
        yield Variant("spa", None, f"without {name}"), score_method(by_hmm, "spa", tuned.but(**{name: 0.0}))
        yield Variant("spa", None, f"only {name}"), score_method(by_hmm, "spa", tuned.but(**others))


def paired_p_value(differences: np.ndarray) -> float:
    """A permutation test that swaps whole sentences, since the fragments of one succeed and fail together."""
    rng, observed = np.random.default_rng(0), abs(differences.sum()) - 1e-9
    as_large = sum(abs(rng.choice([-1, 1], len(differences)) @ differences) >= observed for _ in range(SHUFFLES))
    return (1 + int(as_large)) / (1 + SHUFFLES)


def compare(
    gold_pairs: Mapping[str, Sequence[GoldPair]], tuned: Parameters, gold_names: Sequence[str]
) -> list[list[Cell]]:
    """`gold_pairs` holds the same sentences for each word aligner: our HMM, then any other."""
    tallies = dict(_tallies(gold_pairs, tuned))
    references = Variant("spa", None, "tuned"), _by_links("word", list(gold_pairs)[-1])
    tests = [(variant, against) for variant in tallies for against in references if variant != against]
    f1 = MEASURES.index("f1")
    corrected = holm([paired_p_value(tallies[variant][:, f1] - tallies[against][:, f1]) for variant, against in tests])
    p_values = {test: round(p, 4) for test, p in zip(tests, corrected, strict=True)}
    for given, judged_by in permutations(range(len(gold_names)), 2):
        variant = Variant("gold", f"{gold_names[given]} against {gold_names[judged_by]}")
        tallies[variant] = np.array([tally(pair.golds[given], pair.golds[judged_by]) for pair in gold_pairs[HMM]])
    return [
        [
            *variant,
            *(round(value, 4) for value in means(found).values()),
            int(found[:, -1].sum()),
            *(p_values.get((variant, against)) for against in references),
        ]
        for variant, found in tallies.items()
    ]


def example(gold_pairs: Sequence[GoldPair], tuned: Parameters) -> dict[str, Any]:
    """For the report to draw: the middle fragment of the first pair of about 14 words, whatever its score."""
    gold_pair = min(gold_pairs, key=lambda each: abs(len(each.pair.source) - 14) + abs(len(each.pair.target) - 14))
    judged = np.flatnonzero(np.any(gold_pair.golds, axis=(0, 2)))
    chosen = judged[len(judged) // 2]
    methods = ("spa-basic", "spa", "spa-links", "word")
    masks = {method: gold_pair.answers(method, tuned)[0][chosen] for method in methods}
    gold = gold_pair.golds[0][chosen]
    return {
        "line": gold_pair.line,
        "source": gold_pair.pair.source,
        "target": gold_pair.pair.target,
        "fragment": gold_pair.fragments[chosen].tolist(),
        "strengths": np.sqrt(gold_pair.pair.forward * gold_pair.pair.backward).astype(float).round(3).tolist(),
        "answers": [
            {"method": method, "words": mask.tolist(), "f1": float(accuracy(mask, gold)[-1])}
            for method, mask in ({"gold": gold} | masks).items()
        ],
    }


def error_rate(found: Links, sure: Links, possible: Links) -> float:
    """Och and Ney's alignment error rate. The possible links include the sure ones."""
    hits = sum((links & gold).sum() for golds in (sure, possible) for links, gold in zip(found, golds, strict=True))
    return float(1 - hits / max(1, sum(links.sum() for links in [*found, *sure])))


def overview(
    text: str, pairs_by_aligner: Mapping[str, Sequence[Pair]], golds: Sequence[tuple[Links, Links]], tuned: Parameters
) -> Iterator[list[Cell]]:
    """Each gold file is given as its sure links, and then all its links."""

    def f1(gold_pairs: Sequence[GoldPair], method: str) -> float | None:
        return round(means(score_method(gold_pairs, method, tuned))["f1"], 4) if gold_pairs else None

    sure, possible = zip(*golds, strict=True)
    has_sure_links = any(links.any() for gold in sure for links in gold)
    for aligner, pairs in pairs_by_aligner.items():
        with_all, with_sure = with_gold(pairs, possible), with_gold(pairs, sure) if has_sure_links else []
        links = [pair.word_links(tuned.link_threshold) for pair in pairs]
        error = round(float(np.mean([error_rate(links, *gold) for gold in golds])), 4)
        for method in ["spa", "spa-links", "word", "word-span"] if aligner == HMM else ["word", "word-span"]:
            scores = [f1(with_all, method), f1(with_sure, method), error if method == "word" else None]
            yield [text, method, None if method == "spa" else aligner, *scores]
