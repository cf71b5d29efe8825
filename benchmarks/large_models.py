"""A real model, quantised and split over two devices: how far we and transformers' own calls are from the plain model.

    python benchmarks/large_models.py flickr_test

It compares each reference's and rival's mean loss, with the right photo, on the CPU in float32.
"""

from argparse import ArgumentParser
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import transformers
from tabulate import tabulate

from local_model import loaded, requests_of
from local_model_peers import plain_loss
from measure import machine
from mmtcheck.models.registry import system_of
from mmtcheck.models.system import Context
from mmtcheck.settings.studies import define_system, load_settings
from mmtcheck.testsets.conditions import RIGHT, under_conditions
from mmtcheck.testsets.pictures import PictureStore
from mmtcheck.testsets.reading import read_test
from mmtcheck.testsets.sampling import sample_of
from mmtcheck.vision.decoding import decode_photo


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("test", type=Path)
    parser.add_argument("--model", default="HuggingFaceTB/SmolVLM-256M-Instruct")
    parser.add_argument("--lines", type=int, default=8)
    parser.add_argument("--in-memory", type=int, default=700_000_000, help="bytes of the split model")
    args, settings = parser.parse_args(), load_settings()
    test = under_conditions(sample_of(read_test(args.test, settings), args.lines, settings), [RIGHT], settings)
    store = PictureStore(test)
    requests = requests_of(test, store)
    photos = {name: decode_photo(content) for name, content in store.read({request.photo for request in requests})}

    def theirs(model: str, **options: Any) -> np.ndarray:
        processor, network = loaded(model, **options)
        return np.array([plain_loss(processor, network, photos[request.photo], request) for request in requests])

    def ours(name: str, **options: Any) -> np.ndarray:
        model = system_of(define_system(model=name, precision="float32", **options), settings).load(Context("cpu"))
        model.prepare(test)
        responses = dict(model.respond(requests))
        return np.array([responses[request].loss for request in requests])

    plain, rows, split = theirs(args.model), [], {"max_memory": {"cpu": args.in_memory}}
    with TemporaryDirectory() as folder:
        four_bits = transformers.BitsAndBytesConfig(load_in_4bit=True, bnb_4bit_quant_type="nf4")
        for part in loaded(args.model, quantization_config=four_bits):
            part.save_pretrained(folder)
        for name, our_losses, their_losses in [
            ("4 bits", ours(folder), theirs(folder)),
            ("CPU and disk", ours(args.model, **split), theirs(args.model, device_map="auto", **split)),
        ]:
            pairs = [(our_losses, plain), (their_losses, plain), (our_losses, their_losses)]
            rows.append([name, *(np.abs(first - second).mean() for first, second in pairs)])
    print(f"{machine()}; the mean difference of {len(requests)} losses, in nats")
    print(
        tabulate(rows, ["", "ours from plain", "transformers' from plain", "ours from transformers'"], floatfmt=".2g")
    )


if __name__ == "__main__":
    main()
