"""Batches on the device, with their image features."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import torch
from torch import Tensor

from mmtcheck.features import ImageFeatures
from mmtcheck.nmt.batching import Batch, Example


def feed(batches: Sequence[Sequence[Example]], images: ImageFeatures | None, device: torch.device) -> Iterator[Batch]:
    """While a GPU works on one batch, the next one's features are read into pinned memory."""

    def read(examples: Sequence[Example]) -> Tensor | None:
        if images is None:
            return None
        features = torch.from_numpy(images.read([example.image for example in examples]))
        return features.pin_memory() if device.type == "cuda" else features

    def on_device(examples: Sequence[Example], features: Tensor | None) -> Batch:
        return Batch.of(examples, None if features is None else features.to(device, non_blocking=True), device)

    if device.type == "cpu":
        yield from (on_device(examples, read(examples)) for examples in batches)
        return
    with ThreadPoolExecutor(1) as reader:
        ahead = reader.submit(read, batches[0])
        for number, examples in enumerate(batches, 1):
            features = ahead.result()
            if number < len(batches):
                ahead = reader.submit(read, batches[number])
            yield on_device(examples, features)
