"""Batches on the device, with their image features."""

import math
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import torch
from torch import Tensor

from mmtcheck.nmt.batching import Batch, Example
from mmtcheck.vision.features import ImageFeatures

PART_FEATURE_VALUES = 80_000_000  # 400 grids of ResNet-50


def feed(
    batches: Sequence[Sequence[Example]], images: ImageFeatures | None, device: torch.device
) -> Iterator[Iterable[Batch]]:
    """Each batch in parts. A CPU takes a few hundred large grids at a time, which keeps its memory low.

    A GPU takes a batch whole.
    """
    if device.type == "cuda":
        for examples, features in zip(batches, prefetch(batches, images), strict=True):
            yield [Batch.of(examples, None if features is None else features.to(device), device)]
        return

    def read(part: Sequence[Example]) -> Tensor | None:
        return None if images is None else torch.from_numpy(images.read([example.image for example in part]))

    size = math.prod(images.shape) if images else 1
    for examples in batches:
        count = min(len(examples), math.ceil(len(examples) * size / PART_FEATURE_VALUES))
        parts = [examples[first::count] for first in range(count)]
        yield (Batch.of(part, read(part), device) for part in parts)


def prefetch(batches: Sequence[Sequence[Example]], images: ImageFeatures | None) -> Iterator[Tensor | None]:
    """Each batch's features in pinned memory, read while the GPU works on the batch before."""
    if images is None:
        yield from (None for _ in batches)
        return

    def read(examples: Sequence[Example]) -> Tensor:
        pinned = torch.empty(len(examples), *images.shape, dtype=torch.float16, pin_memory=True)
        images.read_into(pinned.numpy(), [example.image for example in examples])
        return pinned

    with ThreadPoolExecutor(1) as reader:
        ahead = reader.submit(read, batches[0])
        for examples in batches[1:]:
            current, ahead = ahead, reader.submit(read, examples)
            yield current.result()
        yield ahead.result()
