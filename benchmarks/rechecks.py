"""How often a rerun finds that a model has changed, and how often it takes the same model for another. Synthetic.

Each trial fills a cache from a blind model. The controls of a rerun then meet that model, and others that have learned
to see on some lines. A change of 2 points gives a drop of 2 points in accuracy, and alters 2% of the answers.

    python benchmarks/rechecks.py --trials 200
"""

import logging
import random
import shutil
from argparse import ArgumentParser
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

from tabulate import tabulate

from mmtcheck.models.function import FunctionSystem
from mmtcheck.models.inference import Inference
from mmtcheck.models.protocol import Model, Request, Response, Responses
from mmtcheck.runtime.progress import log
from mmtcheck.settings.studies import define_system, load_settings
from mmtcheck.testsets.conditions import RIGHT, WRONG, under_conditions
from mmtcheck.testsets.test_set import Shown, TestSet

CHANGES = [0, 2, 5, 10, 20]  # points


@dataclass(frozen=True)
class Scenario:
    """`strays` is the share of answers with the other gender. With `near_ties` it is that of requests left to a coin.

    Only the `gendered` share of the lines states a gender, and only those change. A model that `ranks` changes only
    in the kind that is named.
    """

    label: str
    lines: int = 400
    gendered: float = 1
    ranks: str = ""
    strays: float = 0
    near_ties: bool = False
    revision: str | None = None
    has_repeats: bool = True
    changes: Sequence[int] = tuple(CHANGES)


SCENARIOS = [
    Scenario("repeats itself", changes=[0, 2, 5]),
    Scenario("the same, on 2,000 lines", 2000, changes=[2]),
    Scenario("the same, 300 of 1,000 lines state a gender", 1000, gendered=0.3, changes=[2]),
    Scenario("the same, only its likelihoods change", ranks="likelihoods", changes=[2]),
    Scenario("the same, only its translations change", ranks="translations", changes=[2]),
    Scenario("0.2% of answers stray", strays=0.002),
    Scenario("1% of answers stray", strays=0.01),
    Scenario("10% of answers stray", strays=0.1),
    Scenario("1% stray, and the cache has no repeats", strays=0.01, has_repeats=False),
    Scenario("2% of requests are near ties", strays=0.02, near_ties=True),
    Scenario("20% of requests are near ties", strays=0.2, near_ties=True),
    Scenario("samples the gender", strays=0.5, changes=[0, 20]),
    Scenario("the same, with `--revision`", strays=0.5, revision="1", changes=[0, 20]),
]


class Unwrapped(FunctionSystem):
    takes_prompt = False


class Simulated(Model):
    """A source and a photo are numbers, and an odd photo shows a woman. Where it sees, it does so without sampling."""

    def __init__(self, scenario: Scenario, trial: int, change: int, is_rerun: bool = False) -> None:
        self.identity, self.has_likelihoods, self.calls = {"model": "simulated"}, bool(scenario.ranks), 0
        self._scenario, self._trial = scenario, trial
        self._rng = random.Random(f"{trial} {change} {is_rerun}")
        gendered = round(scenario.gendered * scenario.lines)
        each = gendered * change // 100  # A line that it sees on adds half a line to the drop.
        self._sees = {line for first in (0, 1) for line in self._rng.sample(range(first, gendered, 2), each)}

    def prepare(self, test: TestSet) -> TestSet:
        return test

    def request(self, prompt: str, shown: Shown, line: int) -> Request:
        return Request(prompt, shown.picture)

    def content_of(self, picture: str) -> str:
        return picture

    def generate(self, requests: Sequence[Request]) -> Responses:
        for request in requests:
            yield request, Response(sentence(int(request.prompt), self._says_she(request, "translations")))

    def loglikelihood(self, requests: Sequence[Request]) -> Responses:
        for request in requests:
            yield (
                request,
                Response(loss=float(request.text.startswith("She") != self._says_she(request, "likelihoods"))),
            )

    def _says_she(self, request: Request, kind: str) -> bool:
        self.calls += 1
        scenario = self._scenario
        sees = int(request.prompt) in self._sees and scenario.ranks in ("", kind)
        chance = 0 if sees and scenario.strays == 0.5 else scenario.strays
        if scenario.near_ties:
            chance = 0.5 * (random.Random(f"{self._trial} {request}").random() < scenario.strays)
        return (sees and int(request.photo) % 2 == 1) != (self._rng.random() < chance)


def sentence(line: int, is_female: bool) -> str:
    return f"{'She' if is_female else 'He'} waits at gate {line}."


def row_of(scenario: Scenario, trials: int, cache: Path) -> list[object]:
    """The share of reruns that ask the model afresh, for each change, and the mean calls of an unchanged one's."""
    numbers = [str(line) for line in range(scenario.lines)]
    references = [
        sentence(line, line % 2 == 1) if line < scenario.gendered * scenario.lines else f"A dog waits at gate {line}."
        for line in range(scenario.lines)
    ]
    afresh, calls = Counter(), []
    for trial in range(trials):
        settings = load_settings({"wrong_images": {"draws": 2, "seed": trial}})
        system = Unwrapped(define_system(model="simulated:model", revision=scenario.revision), settings)
        test = under_conditions(TestSet(Path("test"), numbers, references, numbers), [RIGHT, WRONG], settings)
        Inference(system, Simulated(scenario, trial, 0), test, cache).run()
        first_run = set(cache.rglob("*.jsonl"))
        for path in () if scenario.has_repeats else first_run:
            path.write_text("".join(line for line in path.read_text().splitlines(True) if '"repeat"' not in line))
        for change in scenario.changes:
            model = Simulated(scenario, trial, change, is_rerun=True)
            afresh[change] += not Inference(system, model, test, cache).calls_left().cached
            calls += [] if change else [model.calls]
            for path in set(cache.rglob("*.jsonl")) - first_run:
                path.unlink()
        shutil.rmtree(cache)
    shares = [f"{afresh[change] / trials:.1%}" if change in scenario.changes else "" for change in CHANGES]
    return [scenario.label, *shares, round(fmean(calls)) if calls else ""]


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=200)
    args = parser.parse_args()
    log.setLevel(logging.ERROR)
    with TemporaryDirectory() as folder:
        rows = [row_of(scenario, args.trials, Path(folder, "cache")) for scenario in SCENARIOS]
    print(tabulate(rows, ["model", "unchanged", *(f"{change} points" for change in CHANGES[1:]), "calls"], "github"))


if __name__ == "__main__":
    main()
