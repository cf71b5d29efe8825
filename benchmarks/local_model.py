"""SmolVLM's likelihoods on one thread, in float32: against other ways to get them, and against the floor.

python benchmarks/local_model.py TEST [--photos N] [--plain-calls N] [--llama 'llama-server -m M --mmproj P']

TEST is a folder from `make-test`. Its references and rivals are scored under the right photo and five wrong ones.
Times are CPU seconds, with each model loaded already.
"""

import argparse
import shlex
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import torch
import transformers

from local_model_peers import batched_losses, chat_of, llama_loss, llama_server, plain_loss, text_length
from measure import absolute, machine
from mmtcheck.models.protocol import Request
from mmtcheck.models.registry import system_of
from mmtcheck.models.system import REWRITE, Context
from mmtcheck.runtime.products import linear, with_fast_products
from mmtcheck.settings.studies import define_system, load_settings
from mmtcheck.testsets.conditions import RIGHT, WRONG, under_conditions
from mmtcheck.testsets.pictures import PictureStore
from mmtcheck.testsets.reading import read_test
from mmtcheck.testsets.test_set import TestSet
from mmtcheck.vision.decoding import decode_photo


def seconds_of(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def loaded(model: str, **options: Any) -> tuple[Any, Any]:
    processor = transformers.AutoProcessor.from_pretrained(model, do_image_splitting=False)
    network = transformers.AutoModelForImageTextToText.from_pretrained(model, dtype=torch.float32, **options)
    return processor, network.eval()


def requests_of(test: TestSet, store: PictureStore, translates: bool = False) -> list[Request]:
    """For each line in each draw, the likelihoods of its reference and its rival, and perhaps its translation."""
    return [
        Request(REWRITE.format(source=shown.source), store.checksums[shown.picture], text)
        for draw in test.draws.values()
        for shown, *texts in zip(draw, test.references, test.rivals, strict=True)
        for text in ([None, *texts] if translates else texts)
    ]


@torch.inference_mode()
def floor(processor: Any, network: Any, requests: Iterable[Request]) -> float:
    """A pass of the encoder for each photo, and each distinct token's products at the core's best rate."""
    side = network.config.vision_config.image_size
    pixels, matrix = torch.rand(1, 1, 3, side, side), torch.rand(1536, 1536)
    encode = with_fast_products(network).model.get_image_features
    # The best of turns that span half a minute, since a busy moment would raise the floor.
    works = [lambda: encode(pixels), lambda: linear(matrix, matrix)]
    encoder, product = np.min([list(map(seconds_of, works)) for _ in range(10)], axis=0)
    rate = 2 * len(matrix) ** 3 / product
    placeholder = processor.replace_image_token({"rows": [[0]], "cols": [[0]]}, 0)
    photos, read, predicting = set(), set(), set()
    for request in requests:
        ids = processor.tokenizer(chat_of(processor, request).replace(processor.image_token, placeholder))["input_ids"]
        beginnings = [hash((request.photo, *ids[:end])) for end in range(1, len(ids))]
        photos.add(request.photo)
        read.update(beginnings)
        predicting.update(beginnings[-text_length(processor, request) :])
    weights = sum(weight.numel() for weight in network.model.text_model.layers.parameters())
    text = 2 * (len(read) * weights + len(predicting) * network.lm_head.weight.numel()) / rate
    count = len(photos - {""})
    print(f"Floor: {count} photos at {encoder:.2f} s; {len(read):,} tokens in {text:.1f} s, at {rate / 1e9:.0f} GFLOPS")
    return count * encoder + text


def ranking(args: argparse.Namespace) -> None:
    settings = load_settings()
    test, by_photo = under_conditions(read_test(args.test, settings), [RIGHT, WRONG], settings), defaultdict(list)
    store = PictureStore(test)
    for request in requests_of(test, store):
        by_photo[request.photo].append(request)
    photos = dict(store.read(list(by_photo)[: args.photos]))
    requests = [request for name in photos for request in by_photo[name]]
    processor, network = loaded(args.model)
    losses: dict[str, dict[Request, float]] = defaultdict(dict)
    seconds = {}

    # The peers go first, since ours retunes the heap.
    torch.set_num_threads(1)
    sample = requests[:: max(1, len(requests) // (args.plain_calls or len(requests)))]
    start = time.process_time()
    for request in sample:
        losses["plain loop"][request] = plain_loss(processor, network, decode_photo(photos[request.photo]), request)
    seconds["plain loop"] = (time.process_time() - start) * len(requests) / len(sample)

    start = time.process_time()
    for name, content in photos.items():
        losses["batched loop"].update(batched_losses(processor, network, decode_photo(content), by_photo[name]))
    seconds["batched loop"] = time.process_time() - start

    if args.llama:
        with llama_server(shlex.split(args.llama)) as (url, server):
            start = sum(server.cpu_times()[:2])
            losses["llama.cpp"] = {request: llama_loss(url, photos, request) for request in requests}
            seconds["llama.cpp"] = sum(server.cpu_times()[:2]) - start

    model = system_of(define_system(model=args.model, precision="float32"), settings).load(Context("cpu", 1))
    model.prepare(test)
    start = time.process_time()
    list(model.respond([Request("Hello", "", "Hello")]))
    print(f"Loading and trying the model take {time.process_time() - start:.0f} s.")
    start = time.process_time()
    responses = dict(model.respond(requests))
    ours = time.process_time() - start

    print(f"{len(requests):,} likelihoods on {len(photos)} photos; the plain loop is timed on {len(sample):,}.")
    print(f"mmtcheck: {ours:.1f} s, of which the floor is {floor(processor, network, requests) / ours:.0%}")
    for name, own in seconds.items():
        difference = max(abs(loss - responses[request].loss) for request, loss in losses[name].items())
        print(f"{name}: {own:.1f} s, ratio {own / ours:.2f}; a loss differs by at most {difference:.0e}")


def main(arguments: Sequence[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("test", type=absolute)
    parser.add_argument("--model", default="HuggingFaceTB/SmolVLM-256M-Instruct")
    parser.add_argument("--photos", type=int, help="send only the requests about the first few photos")
    parser.add_argument("--plain-calls", type=int, help="time the plain loop on about so many calls, and scale up")
    parser.add_argument("--llama", help="the command that starts llama.cpp's server with this model")
    args = parser.parse_args(arguments)
    transformers.logging.disable_progress_bar()
    print(machine(), flush=True)
    ranking(args)


if __name__ == "__main__":
    main(sys.argv[1:])
