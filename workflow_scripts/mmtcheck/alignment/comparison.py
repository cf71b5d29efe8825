"""The rows of alignment.tsv: every method on one test set, the ablation, paired tests, and the golds' agreement."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import permutations
from typing import Any, NamedTuple

import numpy as np

from mmtcheck.alignment.accuracy import MEASURES, accuracy, means, tally
from mmtcheck.alignment.judging import Case, judge
from mmtcheck.alignment.methods import USE_WORD_ALIGNER
from mmtcheck.alignment.parameters import RESTRICTIONS, Parameters
from mmtcheck.evaluation.significance import holm
from mmtcheck.storage.tsv import Cell

HEADER = ("method", "links", "weights", *MEASURES, "fragments", "p_against_spa", "p_against_word")
HMM = "hmm"
SHUFFLES = 10_000


class Entry(NamedTuple):
    """`links` names the word aligner behind a method, or for the method `gold`, a gold file and its judge."""

    method: str
    links: str | None = None
    weights: str | None = None


def _by_links(method: str, links: str) -> Entry:
    """Another aligner's links are taken as they are."""
    return Entry(method, links, "tuned" if links == HMM or method == "comb" else None)


def _tallies(cases: Mapping[str, Sequence[Case]], tuned: Parameters) -> Iterator[tuple[Entry, np.ndarray]]:
    own = cases[HMM]
    for method in ("random", "positional", "spa-uni", "spa-basic"):
        yield Entry(method), judge(own, method, tuned)
    yield Entry("heuristic", None, "tuned"), judge(own, "heuristic", tuned)
    for method, links in [("spa", None), ("spa-links", HMM)]:
        for label, parameters in [("default", Parameters()), ("tuned", tuned)]:
            yield Entry(method, links, label), judge(own, method, parameters)
    for links, linked in cases.items():
        for method in USE_WORD_ALIGNER:
            yield _by_links(method, links), judge(linked, method, tuned)
    yield Entry("spa-top10", None, "tuned"), judge(own, "spa-top10", tuned)
    yield Entry("oracle"), judge(own, "oracle", tuned)
    for name in RESTRICTIONS:
        others = {other: 0.0 for other in RESTRICTIONS if other != name}
        yield Entry("spa", None, f"without {name}"), judge(own, "spa", tuned.but(**{name: 0.0}))
        yield Entry("spa", None, f"only {name}"), judge(own, "spa", tuned.but(**others))


def paired_p_value(differences: np.ndarray) -> float:
    """A permutation test that swaps whole sentences, since the fragments of one succeed and fail together."""
    rng, observed = np.random.default_rng(0), abs(differences.sum()) - 1e-9
    as_large = sum(abs(rng.choice([-1, 1], len(differences)) @ differences) >= observed for _ in range(SHUFFLES))
    return (1 + int(as_large)) / (1 + SHUFFLES)


def compare(cases: Mapping[str, Sequence[Case]], tuned: Parameters, gold_names: Sequence[str]) -> list[list[Cell]]:
    """`cases` holds the same sentences for each word aligner: our HMM, then any other."""
    tallies = dict(_tallies(cases, tuned))
    references = Entry("spa", None, "tuned"), _by_links("word", list(cases)[-1])
    tests = [(entry, against) for entry in tallies for against in references if entry != against]
    f1 = MEASURES.index("f1")
    corrected = holm([paired_p_value(tallies[entry][:, f1] - tallies[against][:, f1]) for entry, against in tests])
    p_values = {test: round(p, 4) for test, p in zip(tests, corrected, strict=True)}
    for given, judged_by in permutations(range(len(gold_names)), 2):
        entry = Entry("gold", f"{gold_names[given]} against {gold_names[judged_by]}")
        tallies[entry] = np.array([tally(case.golds[given], case.golds[judged_by]) for case in cases[HMM]])
    return [
        [
            *entry,
            *(round(value, 4) for value in means(found).values()),
            int(found[:, -1].sum()),
            *(p_values.get((entry, against)) for against in references),
        ]
        for entry, found in tallies.items()
    ]


def example(cases: Sequence[Case], tuned: Parameters) -> dict[str, Any]:
    """For the report to draw: the middle fragment of the first pair of about 14 words, however well it went."""
    case = min(cases, key=lambda case: abs(len(case.pair.source) - 14) + abs(len(case.pair.target) - 14))
    judged = np.flatnonzero(np.any(case.golds, axis=(0, 2)))
    chosen = judged[len(judged) // 2]
    masks = {method: case.answers(method, tuned)[0][chosen] for method in ("spa-basic", "spa", "spa-links", "word")}
    gold = case.golds[0][chosen]
    return {
        "line": case.line,
        "source": case.pair.source,
        "target": case.pair.target,
        "fragment": case.fragments[chosen].tolist(),
        "strengths": np.sqrt(case.pair.forward * case.pair.backward).astype(float).round(3).tolist(),
        "answers": [
            {"method": method, "words": mask.tolist(), "f1": float(accuracy(mask, gold)[-1])}
            for method, mask in ({"gold": gold} | masks).items()
        ],
    }
