"""Results with every state that a cell can be in, from simulated outputs, for the page and the terminal."""

import json
import re
from dataclasses import replace
from functools import cache
from itertools import cycle, product
from pathlib import Path

from mmtcheck.evaluation.table import Origin, Results
from mmtcheck.outputs.run import Run
from mmtcheck.runner.scoring import score_runs
from mmtcheck.settings.studies import load_settings
from mmtcheck.testsets.test_set import TestSet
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
    test = TestSet(Path(), sources, references, photos)
    test = replace(test, draws={"right": test.showing(photos), "wrong1": test.showing(photos[1:] + photos[:1])})
    guesses = sometimes(flipped, references, 0.4, 0)
    outputs = {
        "text": [guesses],
        "sees": [references, list(map(flipped, references))],
        "glimpses": [references, sometimes(flipped, references, 0.2, 1)],
        "blind": [guesses, guesses],
        "noisy": [guesses, sometimes(flipped, guesses, 0.1, 2)],
        "faulty": [guesses, ["Error: timed out"] * 9 + guesses[9:]],
    }
    runs = {name: Run(dict(zip(["right", "wrong1"], texts, strict=False))) for name, texts in outputs.items()}
    return replace(score_runs({"captions": (test, runs)}, settings, "mmtcheck compare", baseline="text"), tests={})


def as_synthetic(results):
    return replace(results, corpora=dict.fromkeys(results.sets, Origin("made up", is_synthetic=True)))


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
    pairs = [pair.model_copy(update={"first": labels[0], "second": labels[2]}) for pair in result.pairs[:3]]
    changes = {"sampled_from": None, "pairs": pairs}
    return Results(
        "crowded",
        {label: label for label in labels},
        every_state().rules,
        {name: result.model_copy(update=changes | {"systems": found}) for name, found in cells.items()},
        every_state().provenance,
        failures={(names[-1], labels[1]): "The server answered 503 five times."},
    )


def cards_in(page):
    """The gallery's, in its order, without a browser."""
    data = json.loads(re.search('<script type="application/json" id="lines">(.*?)</script>', Path(page).read_text())[1])
    names = ["set", "system", "outcome", "source", "reference"]
    texts, cards = data["texts"], []
    for line, outputs, _, *numbers in data["cards"]:
        thumbnails = sum(texts[output[2]].startswith("data:image/jpeg") for output in outputs)
        named = {name: texts[number] for name, number in zip(names, numbers, strict=False)}
        cards.append({"line": line, "thumbnails": thumbnails} | named)
    return cards
