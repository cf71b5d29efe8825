"""Ranking with `mmtcheck check`, against a plain transformers loop: a call for each sentence, candidate and photo.

python benchmarks/plain_loop.py TEST [--lines 10] [--model NAME] [--threads 1]

Both get the right photos and the same five draws of wrong ones, in float32. Our time includes loading the model.
"""

import argparse
import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from PIL import Image

from mmtcheck.corpora.layouts.reading import read_test
from mmtcheck.evaluation.conditions import RIGHT, WRONG
from mmtcheck.settings.studies import define_system, load_settings
from mmtcheck.systems.asked.system import REWRITE
from mmtcheck.systems.interface import Supplies
from mmtcheck.systems.registry import system_of
from mmtcheck.vision.decoding import decode_photo
from mmtcheck.vision.photos import read_photos


@torch.inference_mode()
def plain_loss(processor: Any, network: Any, prompt: str, photo: Image.Image | None, text: str) -> float:
    """transformers' own loss, with every token but the text's masked."""
    content = [{"type": "image"}] * bool(photo) + [{"type": "text", "text": prompt}]
    chat = processor.apply_chat_template([{"role": "user", "content": content}], add_generation_prompt=True)
    inputs = processor(text=f"{chat} {text}", images=photo and [photo], return_tensors="pt")
    labels = inputs["input_ids"].clone()
    labels[:, : -len(processor.tokenizer(f" {text}", add_special_tokens=False)["input_ids"])] = -100
    return network(**inputs, labels=labels).loss.item()


def main(args: argparse.Namespace) -> None:
    import transformers

    torch.set_num_threads(args.threads)
    settings = load_settings()
    found = read_test(args.test, settings)
    test, language, folders = found.test, found.language, found.photos
    test = test.head(args.lines).with_draws(language or "en", settings)
    test = replace(test, images={d: names for d, names in test.images.items() if RIGHT.covers(d) or WRONG.covers(d)})
    photos = {name: decode_photo(content) for name, content in read_photos(folders, test.photos)}

    # The plain loop goes first, since ours retunes the heap.
    processor = transformers.AutoProcessor.from_pretrained(args.model, do_image_splitting=False)
    network = transformers.AutoModelForImageTextToText.from_pretrained(args.model, dtype=torch.float32).eval()
    start, lines = time.perf_counter(), list(zip(test.sources, test.references, test.rivals, strict=True))
    expected = {
        draw: [
            [plain_loss(processor, network, REWRITE.format(source=source), photos[name], text) for text in candidates]
            for (source, *candidates), name in zip(lines, names, strict=True)
        ]
        for draw, names in test.images.items()
    }
    theirs, start = time.perf_counter() - start, time.perf_counter()
    with TemporaryDirectory() as cache:
        system = system_of(
            define_system(model=args.model, precision="float32", prompt=REWRITE, rank_only=True), settings
        )
        found = system.answer(test, Supplies(None, folders, "cpu", args.threads, cache=Path(cache))).losses
    ours = time.perf_counter() - start
    print(f"{len(lines)} lines: mmtcheck {ours:.0f} s, the plain loop {theirs:.0f} s, ratio {theirs / ours:.1f}")
    print(f"Largest difference of a loss: {max(np.abs(found[draw] - own).max() for draw, own in expected.items()):.1e}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("test", type=Path)
    parser.add_argument("--lines", type=int, default=10)
    parser.add_argument("--model", default="HuggingFaceTB/SmolVLM-256M-Instruct")
    parser.add_argument("--threads", type=int, default=1)
    main(parser.parse_args())
