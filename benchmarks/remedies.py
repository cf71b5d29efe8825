"""Each system of a finished study against the plain one, where the photo decides a word and on all test lines.

python benchmarks/remedies.py results/flickr8k_natural/turkish [--against gated]
"""

import argparse
from pathlib import Path
from statistics import mean

from mmtcheck.evaluation.results import CorpusResult, SetResult
from mmtcheck.metrics.registry import metric_named
from mmtcheck.report.wording import with_interval
from mmtcheck.storage.files import read_lines
from mmtcheck.testsets.saved import load_test


def rarer_accuracy(corpus: Path, system: str, name: str) -> float:
    """Of the translations, as a mean over seeds. by.tsv has these lines' ranking accuracy, which leads."""
    test = load_test(corpus / "test" / name)
    rarer = [line for line, frequency in enumerate(test.groups["frequency"]) if frequency == "rarer"]
    runs = map(read_lines, corpus.glob(f"{system}/seed*/translations/{name}/right.txt"))
    return 100 * mean(test.has_its_word(line, translations[line]) for translations in runs for line in rarer)


def against(result: SetResult, system: str, other: str, metric: str, of_drops: bool = False) -> str:
    """The difference. The p of a drop is corrected for all pairs, unless its metric leads."""
    for pair in result.tests_between(system, other):
        if pair.metric == metric and (found := pair.drop_difference if of_drops else pair.difference):
            text = with_interval(metric_named(metric), found if pair.first == system else found.negated())
            return f"{text}, p = {found.p:.2g}" if of_drops else text
    return ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--against", default="gated")
    args = parser.parse_args()
    (_, whole), (name, natural) = CorpusResult.load(args.corpus / "evaluation.json").sets.items()
    print(f"{natural.sentences:,} of {whole.sentences:,} lines, with differences from {args.against}")
    print("system | right word | difference | where rarer | drop in ranking accuracy | difference | BLEU | difference")
    for system, found in natural.systems.items():
        drop = found.cells["ranking_accuracy"].drop
        cells = [
            f"{found.cells['hidden_accuracy'].score.value:.1f}",
            against(natural, system, args.against, "hidden_accuracy"),
            f"{rarer_accuracy(args.corpus, system, name):.1f}",
            f"{drop.value:.1f}" if drop else "",
            against(natural, system, args.against, "ranking_accuracy", of_drops=True),
            f"{whole.systems[system].cells['bleu'].score.value:.2f}",
            against(whole, system, args.against, "bleu"),
        ]
        print(" | ".join([system, *cells]))


if __name__ == "__main__":
    main()
