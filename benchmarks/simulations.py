"""How often verdicts and intervals are right, on synthetic outcomes whose truth is known.

python benchmarks/simulations.py
"""

from dataclasses import dataclass

import numpy as np
from tabulate import tabulate

from mmtcheck.evaluation.metrics.gender import GENDER_ACCURACY, MALE, MALE_RIGHT
from mmtcheck.evaluation.uncertainty import Bootstrap, estimate
from mmtcheck.evaluation.verdict import verdict
from mmtcheck.settings.studies import load_settings

ACCURACY, DRAWS = 0.7, 5


@dataclass(frozen=True)
class Scenario:
    """`drop` is the true one, in points; each seed's own differs from it by `seed_sd`."""

    drop: float
    photos: int
    captions_each: int
    seeds: int
    seed_sd: float = 0


SCENARIOS = [
    Scenario(0, 1000, 1, 1),
    Scenario(0, 200, 5, 5, 1.5),
    Scenario(0, 40, 1, 1),
    Scenario(10, 1000, 1, 1),
    Scenario(10, 200, 5, 5, 1.5),
    Scenario(10, 1000, 1, 3, 1.5),
]


def simulate(scenario: Scenario, repeats: int) -> dict[str, float]:
    """Percentages. Captions of one photo mostly succeed together, under all seeds and photos."""
    rng, rules = np.random.default_rng(0), load_settings().evaluation
    photo_of = np.arange(scenario.photos).repeat(scenario.captions_each)
    bootstrap = Bootstrap(photo_of.astype(str).tolist(), rules.resamples)

    def sometimes_anew(luck: np.ndarray, share: float) -> np.ndarray:
        """Still uniform, but for a share of photos drawn again."""
        return np.where((rng.random(scenario.photos) < share)[photo_of], rng.random(scenario.photos)[photo_of], luck)

    def resampled(*correct: np.ndarray) -> np.ndarray:
        counts = np.zeros((len(correct), len(photo_of), 5))
        counts[..., MALE], counts[..., MALE_RIGHT] = 1, correct
        return bootstrap.scores(list(counts), GENDER_ACCURACY.formula)

    tally = []
    for _ in range(repeats):
        own_luck = rng.random(len(photo_of))
        with_own = np.where(rng.random(len(photo_of)) < 0.3, own_luck, rng.random(scenario.photos)[photo_of])
        with_others, right, wrong = sometimes_anew(with_own, 0.3), [], []
        for shift in rng.normal(0, scenario.seed_sd / 100, scenario.seeds):
            right.append(resampled(sometimes_anew(with_own, 0.1) < ACCURACY + shift))
            draws = [sometimes_anew(with_others, 0.3) < ACCURACY - scenario.drop / 100 for _ in range(DRAWS)]
            wrong.append(resampled(*draws))
        score, drop = (estimate(np.array(right) - minus, scenario.photos) for minus in (0, np.array(wrong)))
        tally.append(
            [
                verdict(drop, GENDER_ACCURACY, scenario.photos, rules) == "uses image",
                drop.low <= scenario.drop <= drop.high,
                score.low <= 100 * ACCURACY <= score.high,
            ]
        )
    return dict(zip(["uses image", "drop covered", "score covered"], 100 * np.mean(tally, axis=0), strict=True))


if __name__ == "__main__":
    print(tabulate([vars(scenario) | simulate(scenario, 2000) for scenario in SCENARIOS], "keys", floatfmt=".1f"))
