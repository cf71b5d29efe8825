"""What guidance costs a local model, and whether its fast path agrees with two plain passes. In float32, on one thread.

python benchmarks/guidance.py TEST [--lines N] [--guidance X]

TEST is a folder from `make-test`. Each line is translated and ranked with its own photo and with a wrong one.
"""

import argparse
import time
from collections.abc import Sequence
from typing import Any

import transformers

from local_model import requests_of
from measure import absolute, machine
from mmtcheck.models.local.images import EncoderCache
from mmtcheck.models.local.sequential import PlainStrategy
from mmtcheck.models.protocol import Request, Response
from mmtcheck.models.registry import system_of
from mmtcheck.models.system import Context
from mmtcheck.settings.studies import define_system, load_settings
from mmtcheck.testsets.conditions import RIGHT, WRONG, under_conditions
from mmtcheck.testsets.reading import read_test
from mmtcheck.testsets.sampling import sample_of


def timed(model: Any, requests: Sequence[Request], guidance: float) -> tuple[dict[Request, Response], float]:
    """Each run encodes the photos anew, and has no drafts from another."""
    strategy = model._strategy
    strategy.encoder_cache = EncoderCache(strategy.network)
    if hasattr(strategy, "_drafts"):
        strategy._drafts = type(strategy._drafts)()
    model.guidance, start = guidance, time.process_time()
    return dict(model.respond(requests)), time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("test", type=absolute)
    parser.add_argument("--model", default="HuggingFaceTB/SmolVLM-256M-Instruct")
    parser.add_argument("--lines", type=int, default=4)
    parser.add_argument("--guidance", type=float, default=1.5)
    args = parser.parse_args()
    transformers.logging.disable_progress_bar()
    print(machine(), flush=True)

    settings = load_settings({"wrong_images": {"draws": 1}})
    test = under_conditions(sample_of(read_test(args.test, settings), args.lines, settings), [RIGHT, WRONG], settings)
    model: Any = system_of(define_system(model=args.model, precision="float32"), settings).load(Context("cpu", 1))
    model.prepare(test)
    requests = requests_of(test, model.photos, translates=True)
    unguided, unguided_seconds = timed(model, requests, 1)
    guided, seconds = timed(model, requests, args.guidance)
    fast = model._strategy
    model._strategy = PlainStrategy(fast.template, fast.network, fast.encoder_cache, fast.max_tokens)
    plain, plain_seconds = timed(model, requests, args.guidance)

    translations = [request for request in requests if request.text is None]
    unchanged, same = (sum(guided[r].raw == other[r].raw for r in translations) for other in (unguided, plain))
    difference = max(abs(guided[request].loss - plain[request].loss) for request in requests if request.text)
    print(f"Unguided: {unguided_seconds:.1f} s. Guided: {seconds:.1f} s, ratio {seconds / unguided_seconds:.2f}.")
    print(f"Two plain passes: {plain_seconds:.1f} s, ratio {plain_seconds / seconds:.2f}.")
    print(f"Of {len(translations)} guided translations, {same} are theirs, and {unchanged} are the unguided ones.")
    print(f"A loss differs from theirs by at most {difference:.0e}.")


if __name__ == "__main__":
    main()
