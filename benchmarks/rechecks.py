"""How often a rerun takes a noisy server for another model, and how often it finds one that has changed. Synthetic.

Each trial fills a cache through real HTTP on loopback, from a blind or a seeing model of which a tenth of the answers
vary. The controls of a rerun then meet the same model, or the other one.

    python benchmarks/rechecks.py --trials 200
"""

import logging
import random
import shutil
import sys
from argparse import ArgumentParser
from collections import Counter
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

from tabulate import tabulate

from mmtcheck.models.inference import Inference
from mmtcheck.runner.running import run_in_full
from mmtcheck.runtime.progress import log

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.asking import as_version_1, check_of
from support.chat_server import blind, chat_server, other_gender, reworded, sees
from support.seeing import coloured_test

LINES = 20
NOISES = {"wording": reworded, "gender": other_gender}


def rerun(check, model, cache: str) -> tuple[bool, int]:
    """On a copy of the cache: whether the model is taken to have changed, and how many requests that took."""
    shutil.copytree(cache, "copy")
    [[row]], [column], before = check.rows, check.columns, model.requests_sent
    calls = Inference(row.system, model, column.test, Path("copy")).calls_left()
    shutil.rmtree("copy")
    return not calls.cached, model.requests_sent - before


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1000)
    args = parser.parse_args()
    log.setLevel(logging.ERROR)
    found, trials = Counter(), Counter()
    with TemporaryDirectory() as folder, chdir(folder), chat_server(varies=0.1) as server:
        coloured_test(LINES)
        check = check_of(server, draws=1, asking={"threads": 1})
        [[row]], [column] = check.rows, check.columns
        model = row.system.load(check.context)
        for trial in range(args.trials):
            noise = list(NOISES)[trial // 2 % 2]
            first, other = (blind, sees) if trial % 2 else (sees, blind)
            server.answer.model, server.answer.vary = first, NOISES[noise]
            server.answer.rng = random.Random(args.seed + trial)
            run_in_full(Inference(row.system, model, column.test, Path("present")))
            shutil.copytree("present", "0.2.0")
            as_version_1("0.2.0")
            for cache in ("present", "0.2.0"):
                trials[cache, noise] += 1
                for server.answer.model in (first, other):
                    has_changed, requests = rerun(check, model, cache)
                    found[cache, noise, server.answer.model is other] += has_changed
                    assert server.answer.model is other or has_changed or requests <= 30
                shutil.rmtree(cache)
            server.seen.clear()
    rows = [[*kind, count, found[*kind, False], found[*kind, True]] for kind, count in sorted(trials.items())]
    print(tabulate(rows, ["cache", "what varies", "trials", "same model taken for another", "change found"], "github"))


if __name__ == "__main__":
    main()
