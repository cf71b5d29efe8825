"""How often the statistics are right, on synthetic translations through the real scoring code. See also gallery.py.

python benchmarks/simulations.py {verdicts,intervals,pairs} [--sets 1000] [--seed 0] [NUMBER...]
"""

import argparse
import statistics
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache, partial
from typing import Any
from unittest.mock import patch

import numpy as np

from mmtcheck.evaluation.evaluate import evaluate
from mmtcheck.evaluation.results import SystemResult
from mmtcheck.evaluation.table import SYSTEM
from mmtcheck.metrics.gender import GENDER_ACCURACY
from mmtcheck.metrics.ranking import RANKING_ACCURACY
from mmtcheck.metrics.registry import METRICS
from mmtcheck.outputs.extraction.words import words_in
from mmtcheck.stats.significance import LEVEL
from mmtcheck.testsets.test_set import References, TestSet
from mmtcheck.text.gender import Gender, gender_of, words_of
from mmtcheck.text.tokens import tokens_of
from mmtcheck.text.word_lists import gender_lexicon, load_nouns
from simulated_models import SETTINGS, Scenario, World

FIVE = {"photos": 80, "captions": 5}
STEADY = {"flips": 0, "rewords": 0}
UNNAMED = {**FIVE, **STEADY, "photos_known": False, "pushes": 0.3}
PAIRS = {"photos": 308, "pairs": True, "male": 0.5, "flips": 0.2, "language": "de"}
BLIND = [
    Scenario("deterministic", **STEADY),
    Scenario("disturbed"),
    Scenario("disturbed", photos=1000),
    Scenario("disturbed, 3 seeds", seeds=3),
    Scenario("disturbed, 5 seeds", seeds=5),
    Scenario("disturbed, without gender", rewords=0.3, language="de"),
    Scenario("disturbed, 94% male", photos=430, male=0.94),
    Scenario("disturbed, with likelihoods", likelihoods=True),
    Scenario("captions disturbed together", together=True, **FIVE),
    Scenario("singly, drawn by sentence", drawn_by_sentence=True, **FIVE),
    Scenario("singly, photos not named", photos_known=False, **FIVE),
    Scenario("together, drawn by sentence", together=True, drawn_by_sentence=True, **FIVE),
    Scenario("together, photos not named", together=True, photos_known=False, **FIVE),
    Scenario("pushed", pushes=0.3, male=0.5),
    Scenario("pushed, photos not named", **UNNAMED),
    Scenario("pushed, photos not named, runs not aligned", ragged=True, **UNNAMED),
    Scenario("pairs, each with the other's photo", **PAIRS),
    Scenario("pairs, no sources", sources_known=False, **PAIRS),
    Scenario("pairs, no sources, photos not named", sources_known=False, photos_known=False, **PAIRS),
    Scenario("hedges 20% under any photo", hedges=0.2),
    Scenario('says "he", 80% male, hedges 50% under wrong photos', male=0.8, says_he=True, hedges_if_wrong=0.5),
]
SEEING = [
    Scenario("drop at the margin", photos=100, drop=2, **STEADY),
    Scenario("drop at the margin", photos=500, drop=2, **STEADY),
    Scenario("drop at the margin, disturbed", photos=500, drop=2),
    Scenario("94% male, sees women: balanced drop of 7", photos=430, male=0.94, drop=7, women_only=True, **STEADY),
    Scenario("the same, at the margin", photos=430, male=0.94, drop=2, women_only=True, **STEADY),
    Scenario("drop of 15, seed deviation 9, 5 seeds", photos=200, seeds=5, drop=15, seed_sd=9),
    Scenario("takes only colours: a drop of 2 in chrF, disturbed", photos=500, colours=0.12),
]
SCENARIOS = BLIND + SEEING
SMALL_DROPS = [
    Scenario("drop of 2.5", photos=100, drop=2.5, **STEADY),
    Scenario("drop of 2.5, disturbed", photos=100, drop=2.5, rewords=0),
    Scenario("drop of 2.5", photos=200, drop=2.5, **STEADY),
    Scenario("drop of 2.5, disturbed", photos=200, drop=2.5, rewords=0),
    Scenario("drop of 3", photos=200, drop=3, **STEADY),
    Scenario("drop of 10", photos=100, drop=10, **STEADY),
    Scenario("drop of 30", photos=200, drop=30, **STEADY),
]


@dataclass(frozen=True)
class Pair:
    """Two models on one test set. The first gets 55% of the genders from the text, and the second 85%."""

    name: str
    drops: tuple[float, float]
    photos: int = 300
    captions: int = 1
    both: dict[str, Any] = field(default_factory=dict)
    second_flips: float = 0.02

    def scenarios(self) -> list[Scenario]:
        """Each has its true drop, although flipped genders shrink it, and a partner's photo always misleads."""
        shared = Scenario(self.name, self.photos, self.captions, **self.both)
        scale = 2 if shared.pairs else 1
        return [
            replace(shared, knows=knows, flips=flips, drop=drop / (1 - 2 * flips) / scale)
            for drop, knows, flips in zip(self.drops, (0.55, 0.85), (0.02, self.second_flips), strict=True)
        ]


KINDS_OF_PAIR = [
    ("plain", {}),
    ("any photo flips 15% of one model's genders", {"second_flips": 0.15}),
    ("with likelihoods", {"both": {"likelihoods": True}}),
    ("captions disturbed together", {"photos": 60, "captions": 5, "both": {"together": True}}),
    ("partner lines, one draw", {"both": {"pairs": True, "male": 0.5}}),
    ("3 seeds, deviation 2", {"both": {"seeds": 3, "seed_sd": 2}}),
    ("5 seeds, deviation 5", {"both": {"seeds": 5, "seed_sd": 5}}),
]
EQUAL_DROPS = [Pair(name, (20, 20), **rest) for name, rest in KINDS_OF_PAIR]
EQUAL_DROPS += [Pair("blind", (0, 0)), Pair("small drops", (3, 3)), Pair("few lines", (20, 20), photos=40)]
UNEQUAL_DROPS = [Pair(name, (30, 20), **rest) for name, rest in KINDS_OF_PAIR]
UNEQUAL_DROPS += [Pair("one is blind", (10, 0)), Pair("large drops", (45, 35))]


def judged(scenario: Scenario, rng: np.random.Generator) -> SystemResult:
    world = World(scenario, rng)
    runs = {seed: world.run() for seed in range(scenario.seeds)}
    test = replace(world.test, images=world.test.images if scenario.photos_known else (), draws={})
    return evaluate(test, {SYSTEM: runs}, SETTINGS).systems[SYSTEM]


@contextmanager
def remembering() -> Iterator[None]:
    """The sentences repeat, so what is found in one is remembered. Metrics that no verdict reads are not taken."""
    lexicon, lexicons = cache(partial(gender_lexicon, SETTINGS)), {}
    gender = lru_cache(2**18)(lambda key, text: gender_of(words_of(text), lexicons[key]))

    def remembered_gender(self: References, text: str) -> Gender | None:
        lexicons[id(self.lexicon)] = self.lexicon
        return gender(id(self.lexicon), text)

    read = [metric for metric in METRICS if metric.policy.margin or metric.name in ("undetermined", "ranking_ties")]
    with (
        patch.object(References, "gender", remembered_gender),
        patch.object(TestSet, "lexicon", lambda self, settings: lexicon(self.language, self.counts_nouns)),
        patch("mmtcheck.metrics.gender.load_nouns", cache(load_nouns)),
        patch("mmtcheck.outputs.faults.tokens_of", lru_cache(2**16)(tokens_of)),
        patch("mmtcheck.outputs.relatedness.words_in", lru_cache(2**16)(words_in)),
        patch("mmtcheck.evaluation.evaluate.METRICS", read),
    ):
        yield


def shares(verdicts: list[str | None]) -> dict[str, float]:
    found = Counter(verdicts)
    return {verdict: 100 * found[verdict] / len(verdicts) for verdict in ("uses image", "ignores image")}


def simulate(scenario: Scenario, sets: int, seed: int = 0) -> dict[str, float]:
    """The percentage of each verdict."""
    rng = np.random.default_rng(seed)
    with remembering():
        return shares([judged(scenario, rng).verdict for _ in range(sets)])


def simulate_intervals(scenario: Scenario, sets: int, seed: int = 0) -> dict[str, float]:
    """How often the interval of the drop in gender accuracy holds the true one, which flipped genders shrink."""
    rng, true = np.random.default_rng(seed), scenario.drop * (1 - 2 * scenario.flips)
    with remembering():
        drops = [judged(scenario, rng).cells["gender_accuracy"].drop for _ in range(sets)]
    return {"covered, %": 100 * statistics.mean(drop.low <= true <= drop.high for drop in drops)}


def simulate_pairs(pair: Pair, sets: int, seed: int = 0) -> dict[str, float]:
    """How often the one test of the drops finds a difference, and the mean differences that it measured."""
    rng, (first, second), tests = np.random.default_rng(seed), pair.scenarios(), []
    # The other metrics have no part in that test.
    with remembering(), patch("mmtcheck.evaluation.evaluate.METRICS", [GENDER_ACCURACY, RANKING_ACCURACY]):
        for _ in range(sets):
            world = World(first, rng)
            models = {"first": first, "second": second}
            runs = {name: {seed: world.run(model) for seed in range(model.seeds)} for name, model in models.items()}
            tests += [test for test in evaluate(world.test, runs, SETTINGS).pairs if test.leads]
    return {
        "difference in score": statistics.mean(test.difference.value for test in tests),
        "difference in drop": statistics.mean(test.drop_difference.value for test in tests),
        "found, %": 100 * statistics.mean(test.drop_difference.p < LEVEL for test in tests),
    }


TABLES = {
    "verdicts": (simulate, SCENARIOS),
    "intervals": (simulate_intervals, SMALL_DROPS),
    "pairs": (simulate_pairs, EQUAL_DROPS + UNEQUAL_DROPS),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=TABLES)
    parser.add_argument("numbers", type=int, nargs="*", help="of the scenarios (default: all)")
    parser.add_argument("--sets", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_intermixed_args()
    measure, scenarios = TABLES[args.table]
    for number in args.numbers or range(len(scenarios)):
        scenario = scenarios[number]
        cells = " | ".join(f"{figure:.1f}" for figure in measure(scenario, args.sets, args.seed).values())
        print(f"| {number} | {scenario.name} | {scenario.photos} × {scenario.captions} | {cells} |", flush=True)
