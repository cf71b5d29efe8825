"""Our engine beside fairseq, and our search beside CTranslate2's: the paper's model, on Multi30k and the same threads.

The image features are synthetic: random numbers in the shapes of ResNet-50's.

    make bench DATA=data
"""

import json
import re
import sys
import time
from argparse import ArgumentParser
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from sacrebleu import corpus_bleu
from tabulate import tabulate

from measure import MMTCHECK, Measured, machine, measure
from mmtcheck.errors import InputError
from mmtcheck.models.fairseq.commands import HYPOTHESIS, Fairseq
from mmtcheck.models.fairseq.environment import KEEP_HEAP, find_python
from mmtcheck.nmt.batching import Example
from mmtcheck.nmt.checkpoints import load_model
from mmtcheck.nmt.subwords import Codec
from mmtcheck.nmt.translation import translate
from mmtcheck.runtime.hardware import has_bfloat16, set_up
from mmtcheck.runtime.products import linear
from mmtcheck.storage.files import write_json
from mmtcheck.testsets.conditions import RIGHT, by_draw
from mmtcheck.testsets.saved import save_test
from mmtcheck.testsets.test_set import TestSet
from search import against_ctranslate2, as_table, speedups
from workload import ARCHITECTURES, IN_THE_PAPER, PHOTOS, Workload

WARM_UP_UPDATES = 2
UPDATE = re.compile(r'\{.*"wpb": "?([\d.]+)')
SEARCH_TIMER = re.compile(r"Translated .* in ([\d.]+)s")
CPU = torch.device("cpu")
TRAINING_ROWS = {"tokens_per_second": "tokens/s", "first_update_seconds": "s to the first update", "peak_mb": "peak MB"}
TRANSLATION_ROWS = {"search_seconds": "1,000 sentences, beam 5: s", "six_conditions_seconds": "six images, whole: s"}


def product_rate() -> float:
    """The best that a large matrix product reaches, in FLOP/s, in the precision that we train in."""
    matrix, seconds = torch.randn(1024, 1024).to(torch.bfloat16 if has_bfloat16(CPU) else torch.float32), []
    for _ in range(30):
        start = time.perf_counter()
        linear(matrix, matrix)
        seconds.append(time.perf_counter() - start)
    return 2 * 1024**3 / min(seconds)


def steady_state(run: Measured) -> dict[str, Any]:
    updates = [(at, round(float(match[1]))) for at, line in run.lines if (match := UPDATE.search(line))]
    tokens = [count for _, count in updates[WARM_UP_UPDATES:]]
    rate = sum(tokens) / (updates[-1][0] - updates[WARM_UP_UPDATES - 1][0])
    return {"tokens_per_second": rate, "first_update_seconds": updates[0][0], "peak_mb": run.peak_mb, "batches": tokens}


def as_users_run(fairseq: Fairseq) -> dict[str, str]:
    return {name: value for name, value in fairseq.variables.items() if name not in KEEP_HEAP}


def training(work: Workload, system: str, python: str, threads: int) -> dict[str, Any]:
    fairseq = Fairseq(python, work.card(system), work.folder / f"fairseq-{system}", "cpu", threads)
    fairseq.write_split("train", [example for batch in work.timed_batches for example in batch])
    fairseq.write_split("valid", work.timed_batches[0])
    # --curriculum keeps the batches in their order.
    once = ["--max-epoch", 1, "--curriculum", 1, "--log-interval", 1, "--no-save", "--disable-validation"]
    theirs = [python, "-m", "fairseq_cli.train", *fairseq.training_flags(work.index), *once]
    ours = [sys.executable, Path(__file__).with_name("workload.py"), work.folder, system, threads]
    found = {
        "fairseq": steady_state(measure(theirs, as_users_run(fairseq))),
        "mmtcheck": steady_state(measure(ours)),
        "fairseq_keeping_heap": steady_state(measure(theirs, fairseq.variables)),
    }
    if len({tuple(engine.pop("batches")) for engine in found.values()}) > 1:
        sys.exit("The engines formed different batches, so their speeds cannot be compared.")
    rate = found["mmtcheck"]["tokens_per_second"]
    return found | {
        "speedup": rate / found["fairseq"]["tokens_per_second"],
        "speedup_keeping_heap": rate / found["fairseq_keeping_heap"]["tokens_per_second"],
        "memory_share": found["mmtcheck"]["peak_mb"] / found["fairseq"]["peak_mb"],
        "operations_per_second": rate * work.operations_per_token(system),
        "product_rate": product_rate(),
    }


def search_seconds(run: Measured) -> float:
    """By fairseq's own timer, which leaves out its start."""
    return next(float(timer[1]) for _, line in run.lines if (timer := SEARCH_TIMER.search(line)))


def translation(work: Workload, python: str, threads: int) -> dict[str, Any]:
    """A briefly trained gated model, on Test2016, with the right image and five wrong ones."""
    network, card = load_model(work.brief_model())
    search, test = work.settings.search, TestSet(work.folder / "test2016", *work.test_text)
    draws = np.random.default_rng(0).integers(PHOTOS, size=(6, len(test.sources))).astype(str).tolist()
    photos_by_draw = by_draw(draws[0], draws[1:])
    save_test(replace(test, draws={name: test.showing(photos) for name, photos in photos_by_draw.items()}), test.path)
    sources = list(map(Codec(card.codec).encode_source, test.sources))

    fairseq = Fairseq(python, card, work.folder / "fairseq-search", "cpu", threads)
    fairseq.write_checkpoint(network.state_dict(), work.index)
    runs = []
    for name, photos in photos_by_draw.items():
        fairseq.write_split(name, list(map(Example, sources, sources, photos)))
        command = [python, "-m", "fairseq_cli.generate", *fairseq.generation_flags(name, work.index, search)]
        runs.append(measure(command, as_users_run(fairseq)))
    keeping_heap = measure(command, fairseq.variables)
    theirs = {int(found[1]): found[2].split() for _, line in runs[0].lines if (found := HYPOTHESIS.match(line))}

    images, seconds = work.images("gated"), []
    right = {RIGHT.name: lambda numbers: images and images.read([draws[0][number] for number in numbers])}
    for _ in range(3):
        start = time.perf_counter()
        ours = translate(network, sources, right, search)[RIGHT.name]
        seconds.append(time.perf_counter() - start)
    exact = translate(network, sources, right, search.model_copy(update={"precision": "float32"}))[RIGHT.name]
    bleu = {
        name: corpus_bleu(list(map(Codec(card.codec).decode, own)), [test.references], lowercase=True).score
        for name, own in [("as_timed", ours), ("float32", exact)]
    }
    files = ["--model", work.brief_model(), "--test", test.path, "--features", work.index]
    limit = ["--settings", f"search: {search.model_dump_json()}"]
    whole = measure(
        [*MMTCHECK, "decode", *files, "-o", work.folder / "out", "--device", "cpu", "--threads", threads, *limit]
    )
    same = [[card.codec.vocabulary[word] for word in words] == theirs[number] for number, words in enumerate(exact)]
    return {
        "search_seconds": {
            "fairseq": float(np.median(list(map(search_seconds, runs)))),
            "mmtcheck": float(np.median(seconds)),
            "fairseq_keeping_heap": search_seconds(keeping_heap),
        },
        "bleu": bleu,
        "six_conditions_seconds": {"fairseq": sum(run.seconds for run in runs), "mmtcheck": whole.seconds},
        "same_output_share": float(np.mean(same)),
        "mean_length": float(np.mean(list(map(len, ours)))),
    }


def text_only_search(work: Workload) -> dict[str, Any]:
    """CTranslate2 has no fusion, so this takes a text-only model. It trains until it seldom repeats itself."""
    network, card = load_model(work.brief_model("transformer", updates=1500))
    sources = list(map(Codec(card.codec).encode_source, work.test_text[0]))
    return against_ctranslate2(network, sources, work.settings.search)


def print_results(results: dict[str, Any]) -> None:
    rows = []
    for system, found in results["training"].items():
        for key, label in TRAINING_ROWS.items():
            ours, theirs = found["mmtcheck"][key], found["fairseq"][key]
            rows.append([f"{system}: {label}", ours, theirs, ours / theirs, found["fairseq_keeping_heap"][key]])
        rows.append([f"{system}: % of the matrix product rate", 100 * found["product_rate_share"]])
    for key, label in TRANSLATION_ROWS.items():
        seconds = results["translation"][key]
        ours, theirs = seconds["mmtcheck"], seconds["fairseq"]
        rows.append([label, ours, theirs, ours / theirs, seconds.get("fairseq_keeping_heap")])
    rows += [[f"BLEU, {name.replace('_', ' ')}", score] for name, score in results["translation"]["bleu"].items()]
    rows.append(["% of translations the same", 100 * results["translation"]["same_output_share"]])
    print(f"{results['machine']}; {results['threads']} thread(s); synthetic image features")
    print(tabulate(rows, ["", "mmtcheck", "fairseq", "ratio", "fairseq keeping its heap"], floatfmt=",.2f"))
    print(as_table(results["text_only_search"]))
    print(json.dumps({key: round(value, 2) for key, value in results.items() if key.endswith("speedup")}))


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("data_dir", help="holds multi30k/")
    parser.add_argument("--fairseq-python", required=True)
    parser.add_argument("--threads", type=int, default=1, help="default: 1, as for a job of the workflow")
    parser.add_argument("-o", "--output", type=Path, default=Path("results/benchmark.json"))
    args = parser.parse_args()
    python = find_python(args.fairseq_python)
    set_up("cpu", args.threads)
    with TemporaryDirectory() as scratch:
        work, trained = Workload.prepare(Path(scratch), args.data_dir), {}
        for system in ARCHITECTURES:
            print(f"Training {system} in both engines", flush=True)
            trained[system] = training(work, system, python, args.threads)
        print("Translating in each engine", flush=True)
        translated, searched = translation(work, python, args.threads), text_only_search(work)
    # The best of the whole run, since a busy moment would lower the ceiling.
    ceiling = max(found["product_rate"] for found in trained.values())
    for found in trained.values():
        found["product_rate_share"] = found["operations_per_second"] / ceiling
    search, whole = translated["search_seconds"], translated["six_conditions_seconds"]
    results = {
        "train_speedup": min(trained[system]["speedup"] for system in IN_THE_PAPER),
        "translate_speedup": search["fairseq"] / search["mmtcheck"],
        "six_conditions_speedup": whole["fairseq"] / whole["mmtcheck"],
        **speedups(searched),
        "machine": machine(),
        "threads": args.threads,
        "bfloat16": has_bfloat16(CPU),
        "image_features": "synthetic",
        "training": trained,
        "translation": translated,
        "text_only_search": searched,
    }
    write_json(args.output, results)
    print_results(results)


if __name__ == "__main__":
    try:
        main()
    except InputError as error:
        sys.exit(f"error: {error}")
