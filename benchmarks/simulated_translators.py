"""Output ranking on real test sets, with simulated models that paraphrase. No photo is opened.

python benchmarks/simulated_translators.py CoMMuTE/en-fr DejaVu/dataset
"""

import random
import sys
from collections import Counter
from pathlib import Path

from tabulate import tabulate

from mmtcheck.evaluation.evaluate import evaluate
from mmtcheck.evaluation.table import SYSTEM
from mmtcheck.outputs.run import Run
from mmtcheck.settings.studies import load_settings
from mmtcheck.testsets.conditions import RIGHT, WRONG, under_conditions
from mmtcheck.testsets.reading import read_test
from mmtcheck.testsets.test_set import TestSet

REWORDED, SEEDS = 0.3, 5
# By name: how often a photo's sense is followed, and whether any photo changes the wording.
MODELS = {"blind": (0.0, False), "blind, disturbed": (0.0, True), "sees half": (0.5, True), "sees all": (1.0, True)}


def paraphrase(test: TestSet, line: int, rng: random.Random) -> str:
    """A further reference if there is one, with 30% of its words, or characters, taken from other lines."""
    text = rng.choice([own[line] for own in test.further_references or [test.references]])
    has_spaces = " " in test.references[0]

    def units(sentence: str) -> list[str]:
        return sentence.split() if has_spaces else list(sentence)

    reworded = [
        rng.choice(units(rng.choice(test.references))) if rng.random() < REWORDED else unit for unit in units(text)
    ]
    return (" " if has_spaces else "").join(reworded)


def translations(test: TestSet, sees: float, rng: random.Random, is_disturbed: bool = False) -> dict[str, list[str]]:
    """A model has a favourite sense for each source. It leaves that for the photo's sense, on a share of the lines."""
    seed = rng.random()
    lines_of: dict[str, list[int]] = {}
    for line, source in enumerate(test.sources):
        lines_of.setdefault(source, []).append(line)

    def translate(source: str, photo: str) -> str:
        senses = lines_of[source]
        sense = random.Random(f"{seed} {source}").choice(senses)
        if random.Random(f"{seed} sees {source} {photo}").random() < sees:
            sense = next((line for line in senses if test.photos[line] == photo), sense)
        wording = random.Random(f"{seed} {sense} {photo if is_disturbed else ''}")
        return paraphrase(test, sense, wording)

    return {name: [translate(shown.source, shown.photo) for shown in draw] for name, draw in test.draws.items()}


def main(paths: list[str]) -> None:
    settings = load_settings()
    rows = []
    for path in paths:
        test = under_conditions(read_test(Path(path), settings, needs_photos=False), [RIGHT, WRONG], settings)
        for name, (sees, is_disturbed) in MODELS.items():
            results = []
            for seed in range(SEEDS):
                run = Run(translations(test, sees, random.Random(seed), is_disturbed), made_here=True)
                results.append(evaluate(test, {SYSTEM: {1: run}}, settings).systems[SYSTEM])
            scores = [result.mean("output_ranking_accuracy") for result in results]
            verdicts = Counter(result.verdict for result in results)
            rows.append([Path(path).name, name, min(scores), max(scores), dict(verdicts)])
    print(tabulate(rows, ["test set", "model", "lowest", "highest", "verdicts"], floatfmt=".1f"))


if __name__ == "__main__":
    main(sys.argv[1:])
