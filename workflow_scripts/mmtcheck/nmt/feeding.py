"""Batches on the device, with their image features."""

import math
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import torch
from torch import Tensor

from mmtcheck.features import ImageFeatures
from mmtcheck.nmt.batching import Batch, Example

PART_FEATURE_VALUES = 12_000_000  # 60 grids of ResNet-50


def feed(
    batches: Sequence[Sequence[Example]], images: ImageFeatures | None, device: torch.device
) -> Iterator[Iterable[Batch]]:
    """Each batch in parts. A CPU takes large grids a few at a time, which keeps them in its cache and memory low.

    A GPU takes a batch whole. While it works on one, the next one's features are read into pinned memory.
    """

    def read(examples: Sequence[Example]) -> Tensor | None:
        if images is None:
            return None
        features = torch.from_numpy(images.read([example.image for example in examples]))
        return features.pin_memory() if device.type == "cuda" else features

    def on_device(examples: Sequence[Example], features: Tensor | None) -> Batch:
        return Batch.of(examples, None if features is None else features.to(device, non_blocking=True), device)

    if device.type == "cpu":
        size = math.prod(images.shape) if images else 1
        for examples in batches:
            count = min(len(examples), math.ceil(len(examples) * size / PART_FEATURE_VALUES))
            parts = [examples[first::count] for first in range(count)]
            yield (on_device(part, read(part)) for part in parts)
        return
    with ThreadPoolExecutor(1) as reader:
        ahead = reader.submit(read, batches[0])
        for number, examples in enumerate(batches, 1):
            features = ahead.result()
            if number < len(batches):
                ahead = reader.submit(read, batches[number])
            yield [on_device(examples, features)]
