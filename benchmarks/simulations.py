"""How often verdicts are right, on synthetic translations whose truth is known, through the real scoring code.

python benchmarks/simulations.py [--sets 1000] [NUMBER...]
"""

import argparse
import random
from collections import Counter
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from unittest.mock import patch

import numpy as np

from mmtcheck.evaluation.comparison import compare
from mmtcheck.evaluation.conditions import RIGHT, WRONG, Lines, image_lists
from mmtcheck.evaluation.metrics.overlap import Counting
from mmtcheck.evaluation.results import SystemResult
from mmtcheck.evaluation.runs import Notes, Run
from mmtcheck.evaluation.test_sets import TestSet
from mmtcheck.settings.studies import load_settings

SETTINGS = load_settings()
VERBS, THINGS = ["holds", "carries", "finds", "drops"], ["kite", "bicycle", "old book", "red umbrella", "dog"]
PLACES = ["in the park", "on a sandy beach", "near the river bank", "at home"]


@dataclass(frozen=True)
class Scenario:
    """A model gets 70% of genders right. Any photo, right or wrong, flips `flips` of them and rewords `rewords`.

    With `together`, it flips all captions of a photo at once. `drop` is the true drop in gender accuracy, or with
    `women_only` in balanced accuracy, and each seed's own differs from it by `seed_sd`.
    """

    name: str
    photos: int = 120
    captions: int = 1
    seeds: int = 1
    male: float = 0.6
    flips: float = 0.02
    rewords: float = 0.05
    together: bool = False
    drawn_by_sentence: bool = False
    photos_known: bool = True
    language: str = "en"
    drop: float = 0
    seed_sd: float = 0
    women_only: bool = False


FIVE = {"photos": 80, "captions": 5}
STEADY = {"flips": 0, "rewords": 0}
SCENARIOS = [
    Scenario("blind, deterministic", **STEADY),
    Scenario("blind, disturbed by any photo"),
    Scenario("the same", photos=1000),
    Scenario("the same, 3 seeds", seeds=3),
    Scenario("the same, 5 seeds", seeds=5),
    Scenario("the same, without gender", rewords=0.3, language="de"),
    Scenario("the same, 94% male", photos=430, male=0.94),
    Scenario("five captions a photo, disturbed together", together=True, **FIVE),
    Scenario("five captions, disturbed singly, drawn by sentence", drawn_by_sentence=True, **FIVE),
    Scenario("five captions, disturbed singly, photos not given", photos_known=False, **FIVE),
    Scenario("five captions, disturbed together, drawn by sentence", together=True, drawn_by_sentence=True, **FIVE),
    Scenario("five captions, disturbed together, photos not given", together=True, photos_known=False, **FIVE),
    Scenario("drop at the margin", photos=100, drop=2, **STEADY),
    Scenario("drop at the margin", photos=500, drop=2, **STEADY),
    Scenario("drop at the margin, disturbed", photos=500, drop=2),
    Scenario("94% male, sees women: balanced drop of 7", photos=430, male=0.94, drop=7, women_only=True, **STEADY),
    Scenario("the same, at the margin", photos=430, male=0.94, drop=2, women_only=True, **STEADY),
    Scenario("drop of 15, seed deviation 9, 5 seeds", photos=200, seeds=5, drop=15, seed_sd=9),
]


@cache
def sentence(frame: int, is_male: bool, style: int) -> str:
    """Style 0 is the reference's wording, and the others are ways to miss it."""
    verb, thing, place = random.Random(frame).choice(VERBS), THINGS[frame % 5], PLACES[frame % 4]
    verb, place = [(verb, place), ("has", place), (verb, "outside"), ("takes", f"{place} today")][style]
    return f"{'He' if is_male else 'She'} {verb} {'his' if is_male else 'her'} {thing} {place}."


def one_set(scenario: Scenario, rng: np.random.Generator) -> SystemResult:
    count = scenario.photos
    own = np.arange(count).repeat(scenario.captions)
    male, frames = (rng.random(count) < scenario.male)[own], rng.integers(60, size=len(own)).tolist()
    settings = SETTINGS.wrong_images.model_copy(update={"seed": int(rng.integers(2**30))})
    lists = image_lists(Lines(own.astype(str).tolist(), [None] * len(own), {}), settings)
    shown = {draw: np.array(names, int) for draw, names in lists.items() if RIGHT.covers(draw) or WRONG.covers(draw)}
    for draw in filter(WRONG.covers, shown) if scenario.drawn_by_sentence else []:
        shown[draw] = (own + rng.integers(1, count, len(own))) % count
    photo_is_male = male[:: scenario.captions]

    def run() -> Run:
        # A model that reads the gender off a wrong photo errs when that shows the other one.
        errs = scenario.male / 2 if scenario.women_only else 2 * scenario.male * (1 - scenario.male)
        share = rng.normal(scenario.drop, scenario.seed_sd) / 100 / errs
        sees = (rng.random(count) < share)[own] & ~(male & scenario.women_only)
        guess, styles = male ^ (rng.random(len(own)) >= 0.7), rng.integers(4, size=len(own))
        by_pair, translations = rng.random((count, count)) if scenario.together else None, {}
        for draw, photos in shown.items():
            chance = rng.random(len(own)) if by_pair is None else by_pair[own, photos]
            said = np.where(sees, photo_is_male[photos], guess) ^ (chance < scenario.flips)
            style = np.where(rng.random(len(own)) < scenario.rewords, rng.integers(4, size=len(own)), styles)
            translations[draw] = list(map(sentence, frames, said.tolist(), style.tolist()))
        return Run(translations, notes=Notes())

    references = list(map(sentence, frames, male.tolist(), [0] * len(own)))
    test = TestSet(Path(), [], references, {RIGHT.name: lists[RIGHT.name]} if scenario.photos_known else {})
    runs = {seed: run() for seed in range(scenario.seeds)}
    return compare(test, {"model": runs}, scenario.language, SETTINGS).systems["model"]


def simulate(scenario: Scenario, sets: int) -> dict[str, float]:
    """The percentage of each verdict. sacrebleu's counts are remembered, as the sentences repeat."""
    rng, remembered = np.random.default_rng(0), cache(Counting.counts)

    def counts(self: Counting, language: str, references: list[str], texts: list[str]) -> list[list[int]]:
        return [remembered(self, language, tuple(references), (text,))[0] for text in texts]

    with patch.object(Counting, "counts", counts):
        verdicts = Counter(one_set(scenario, rng).verdict for _ in range(sets))
    return {verdict: 100 * verdicts[verdict] / sets for verdict in ("uses image", "ignores image")}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("numbers", type=int, nargs="*", default=range(len(SCENARIOS)), help="of the scenarios")
    parser.add_argument("--sets", type=int, default=1000)
    args = parser.parse_args()
    for scenario in map(SCENARIOS.__getitem__, args.numbers):
        shares = " | ".join(f"{share:.1f}" for share in simulate(scenario, args.sets).values())
        print(f"| {scenario.name} | {scenario.photos} × {scenario.captions} | {shares} |", flush=True)
