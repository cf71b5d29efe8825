"""Findings with every state that a cell can be in, from simulated outputs, for the page and the terminal."""

from functools import cache
from itertools import cycle, product
from pathlib import Path

from mmtcheck.evaluation.comparison import compare
from mmtcheck.evaluation.runs import Run
from mmtcheck.evaluation.test_sets import TestSet
from mmtcheck.report.findings import Findings
from mmtcheck.settings.studies import load_settings
from support.scoring import captions, flipped, sometimes

LINES = 160
SOURCES = ["彼は港の近くで赤い凧を持っている。", "يحمل طائرة ورقية حمراء قرب الميناء (2)."]
LONG_NAME = "an-organisation/A-Very-Long-Vision-Language-Model-72B-Instruct-AWQ-checkpoint-012000"


@cache
def every_state():
    """`sees` gets every gender wrong with a wrong photo. `faulty` has errors on 9 lines."""
    settings = load_settings({"evaluation": {"resamples": 200, "permutations": 1000}})
    references = captions(LINES)
    photos = [f"{number}.png" for number in range(LINES)]
    sources = [f"{source} {number}" for number, source in zip(range(LINES), cycle(SOURCES))]
    test = TestSet(Path(), sources, references, {"right": photos, "wrong1": photos[1:] + photos[:1]})
    guesses = sometimes(flipped, references, 0.4, 0)
    outputs = {
        "text": [guesses],
        "sees": [references, list(map(flipped, references))],
        "glimpses": [references, sometimes(flipped, references, 0.2, 1)],
        "blind": [guesses, guesses],
        "noisy": [guesses, sometimes(flipped, guesses, 0.1, 2)],
        "faulty": [guesses, ["Error: timed out"] * 9 + guesses[9:]],
    }
    runs = {name: {1: Run(dict(zip(["right", "wrong1"], own, strict=False)))} for name, own in outputs.items()}
    result = compare(test, runs, "en", settings, baseline="text")
    return Findings.of_one_set("captions", result, {name: name for name in runs}, settings)


def crowded(systems=20, sets=6):
    """The same results in turns, under long and foreign names, with one cell that failed."""
    [result] = every_state().sets.values()
    labels = [LONG_NAME, "日本語モデル", "نموذج الترجمة", *(f"model {number}" for number in range(4, systems + 1))]
    names = ["DejaVu", "CoMMuTE-en-ar", "test_2017_flickr_with_a_long_name", "flickr8k", "3AM", "mine"][:sets]
    cells = {name: {} for name in names}
    in_turns = list(result.systems.values())
    for (row, label), (column, name) in product(enumerate(labels), enumerate(names)):
        cells[name][label] = in_turns[(row + column + 1) % len(in_turns)]
    del cells[names[-1]][labels[1]]
    return Findings(
        "crowded",
        {label: label for label in labels},
        every_state().rules,
        {name: result.model_copy(update={"systems": own, "sampled_from": None}) for name, own in cells.items()},
        failures={(names[-1], labels[1]): "The server answered 503 five times."},
    )
