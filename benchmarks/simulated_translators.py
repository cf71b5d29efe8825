"""Output ranking on real test sets, with simulated models that paraphrase. No photo is opened.

python benchmarks/simulated_translators.py CoMMuTE/en-fr DejaVu/dataset
"""

import random
import sys
from collections import Counter
from pathlib import Path

from tabulate import tabulate

from mmtcheck.corpora.layouts.reading import read_test
from mmtcheck.evaluation.comparison import of_one_system
from mmtcheck.evaluation.conditions import RIGHT, WRONG
from mmtcheck.evaluation.runs import Notes, Run
from mmtcheck.evaluation.test_sets import TestSet
from mmtcheck.report.single import as_record
from mmtcheck.settings.studies import load_settings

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

    draws = [draw for draw in test.images if draw == RIGHT.name or WRONG.covers(draw)]
    return {draw: list(map(translate, test.sources, test.images[draw])) for draw in draws}


def main(paths: list[str]) -> None:
    settings = load_settings()
    rows = []
    for path in paths:
        found = read_test(Path(path), settings, needs_photos=False)
        test = found.test.with_draws(found.language, settings)
        for name, (sees, is_disturbed) in MODELS.items():
            results = []
            for seed in range(SEEDS):
                # With notes, as `check` makes a run.
                run = Run(translations(test, sees, random.Random(seed), is_disturbed), notes=Notes())
                results.append(as_record(of_one_system(test, run, found.language, settings)))
            scores = [result["output_ranking_accuracy"] for result in results]
            verdicts = Counter(result["verdict"] for result in results)
            rows.append([Path(path).name, name, min(scores), max(scores), dict(verdicts)])
    print(tabulate(rows, ["test set", "model", "lowest", "highest", "verdicts"], floatfmt=".1f"))


if __name__ == "__main__":
    main(sys.argv[1:])
