"""Every synthetic model on every kind of test set by every route, through the real code. docs/results.md has the table.

    python benchmarks/gallery.py run DATA -o cells.jsonl [--sets 6] [--seed 1000] [--part 1/2] [--models NAME...]
    python benchmarks/gallery.py table cells.jsonl...

A cell is one model, kind of test set and route. Every other set's model gives likelihoods. The verdict's rules were
developed on the seeds below 400, so the default ones are held out. A run goes on from the cells that its file has.
"""

import argparse
import json
import logging
import random
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

from tabulate import tabulate

from gallery_models import BEHAVIOURS, SimulatedModel
from gallery_sets import KINDS
from mmtcheck.evaluation.evaluate import evaluate
from mmtcheck.evaluation.results import SystemResult
from mmtcheck.models.function import FunctionSystem
from mmtcheck.models.inference import Inference
from mmtcheck.outputs.run import Run
from mmtcheck.runner.running import run_in_full, run_until_known
from mmtcheck.runtime.progress import log
from mmtcheck.settings.sections import SystemDefinition
from mmtcheck.settings.studies import load_settings
from mmtcheck.testsets.conditions import RIGHT, WRONG, under_conditions
from mmtcheck.testsets.sampling import sample_of
from simulations import remembering

ROUTES = ["full", "quick", "ranking", "sample", "score"]
LINES, LINES_FOR_QUICK, SAMPLED_FROM = 120, 200, 400
SETTINGS = load_settings()


@dataclass(frozen=True)
class Cell:
    model: str
    kind: str
    route: str

    @property
    def wrong_verdicts(self) -> set[str]:
        return BEHAVIOURS[self.model].wrong_verdicts(KINDS[self.kind].needs_photo, self.route == "ranking")

    @property
    def _lines(self) -> int:
        """A quick check stops for want of any change only on a larger set, and never where answers are noisy."""
        if self.route == "quick" and not BEHAVIOURS[self.model].is_noisy:
            return LINES_FOR_QUICK
        return SAMPLED_FROM if self.route == "sample" else LINES

    def judged(self, data: Path, seed: int) -> tuple[SystemResult, int]:
        """On the set of that seed. Also gives the number of calls."""
        route, rng = self.route, random.Random(f"{self} {seed}")
        draws = SETTINGS.wrong_images.model_copy(update={"seed": rng.randrange(2**30)})
        settings = SETTINGS.model_copy(update={"wrong_images": draws})
        test, scenes = KINDS[self.kind].drawn(data, self._lines, rng)
        test = sample_of(test, LINES, settings) if route == "sample" else test
        test = under_conditions(test, [RIGHT, WRONG], settings)
        model = SimulatedModel(BEHAVIOURS[self.model], scenes, seed, route == "ranking" or seed % 2 == 1)
        system = FunctionSystem(SystemDefinition(model="gallery", rank_only=route == "ranking"), settings)
        quick = None
        if route == "score":
            run = Run(self._files(model, test, rng))
            test = replace(test, draws={})
            if seed % 2 == 0:  # Every other user gives the references alone.
                test = replace(test, sources=(), images=(), rivals=())
        elif route == "quick":
            test, run, quick = run_until_known(Inference(system, model, test, Path()))
        else:
            run = run_in_full(Inference(system, model, test, Path()))
        return evaluate(test, {"model": {1: run}}, settings, quick=quick).systems["model"], model.calls

    @staticmethod
    def _files(model: SimulatedModel, test, rng: random.Random) -> dict[str, list[str]]:
        """The answers as they come, each on one line. They are asked for in a random order, as the docs advise."""
        asked = list(dict.fromkeys(shown for draw in test.draws.values() for shown in draw))
        answers = {shown: model.answer(shown.source, shown.photo) for shown in rng.sample(asked, len(asked))}
        return {name: [" ".join(answers[shown].split()) for shown in draw] for name, draw in test.draws.items()}

    def measured(self, data: Path, seeds: range) -> dict:
        reasons, wrong = Counter(), []
        for seed in seeds:
            found, _ = self.judged(data, seed)
            reasons[found.reason_code] += 1
            wrong += [seed] if found.verdict in self.wrong_verdicts else []
        return vars(self) | {"sets": len(seeds), "wrong": wrong, "reasons": reasons}


def read_cells(paths: list[Path]) -> list[dict]:
    return [json.loads(line) for path in paths if path.exists() for line in path.read_text().splitlines()]


def run(args: argparse.Namespace) -> None:
    log.setLevel(logging.ERROR)
    part, parts = map(int, args.part.split("/"))
    done = {Cell(found["model"], found["kind"], found["route"]) for found in read_cells([args.output])}
    cells = [Cell(*names) for names in product(args.models, args.kinds, args.routes)][part - 1 :: parts]
    with remembering():
        for cell in cells:
            if cell not in done:
                found = cell.measured(args.data, range(args.seed, args.seed + args.sets))
                with args.output.open("a") as file:
                    print(json.dumps(found), file=file)


def table(args: argparse.Namespace) -> None:
    """For each model, over all kinds of set and all routes."""
    by_model = defaultdict(list)
    for found in read_cells(args.files):
        by_model[found["model"]].append(found)
    rows = []
    for model in filter(by_model.__contains__, BEHAVIOURS):
        cells = by_model[model]
        sets, wrong = sum(cell["sets"] for cell in cells), sum(len(cell["wrong"]) for cell in cells)
        settled = sum(cell["reasons"].get(code, 0) for cell in cells for code in ("effect_shown", "effect_ruled_out"))
        rows.append([model, sets, settled - wrong, sets - settled, wrong])
    print(tabulate(rows, ["model", "sets", "right", "inconclusive", "wrong"], "github"))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    commands = parser.add_subparsers(required=True)
    running, printing = commands.add_parser("run"), commands.add_parser("table")
    running.add_argument("data", type=Path)
    running.add_argument("-o", "--output", type=Path, required=True)
    running.add_argument("--part", default="1/1")
    running.add_argument("--sets", type=int, default=6, help="for each cell")
    running.add_argument("--seed", type=int, default=1000, help="of the first set")
    for name, choices in {"models": BEHAVIOURS, "kinds": KINDS, "routes": ROUTES}.items():
        running.add_argument(f"--{name}", nargs="+", choices=choices, default=list(choices))
    printing.add_argument("files", type=Path, nargs="+")
    running.set_defaults(command=run)
    printing.set_defaults(command=table)
    arguments = parser.parse_args()
    arguments.command(arguments)
