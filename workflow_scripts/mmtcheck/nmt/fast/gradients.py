"""From examples to gradients: batches on the device with their image features, and their backward passes."""

import math
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import torch
from torch import Tensor

from mmtcheck.nmt.batching import Batch, Example
from mmtcheck.nmt.fast.loss import chunked_loss
from mmtcheck.nmt.model import Transformer
from mmtcheck.nmt.recipe import Objective, drop_channels, drop_words
from mmtcheck.runtime.hardware import has_bfloat16
from mmtcheck.vision.features import ImageFeatures

PART_FEATURE_VALUES = 80_000_000  # 400 grids of ResNet-50

# A batch's loss and its number of target tokens, yielded once its gradient is in the weights' `grad`.
BackwardPass = tuple[Tensor, int]


def feed(
    batches: Sequence[Sequence[Example]], images: ImageFeatures | None, device: torch.device
) -> Iterator[Iterable[Batch]]:
    """Each batch in parts: one on a GPU, and on a CPU a few hundred large grids each, to keep memory low."""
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


def batch_loss(
    network: Transformer,
    batch: Batch,
    smoothing: float,
    word_dropout: float = 0,
    feature_dropout: float = 0,
    choice_weight: float = 1,
) -> Tensor:
    """Summed over the batch's target tokens. Where the hardware has bfloat16, only the products use it."""
    with torch.autocast(network.device.type, torch.bfloat16, enabled=has_bfloat16(network.device)):
        text = network.encode(drop_words(batch.source, word_dropout), batch.source_packing)
        memory = network.fuse(text, batch.source_packing, drop_channels(batch.image, feature_dropout))
        states = network.decode(batch.previous, batch.target_packing, memory)
        loss = chunked_loss(states, network.embedding.weight, batch.target, smoothing)
        if batch.decided is None:
            return loss
        decided, wanted = (tokens.index_select(0, batch.decided) for tokens in (states, batch.target))
        return loss + (choice_weight - 1) * chunked_loss(decided, network.embedding.weight, wanted, smoothing)


def backward_passes(
    batches: Iterable[Iterable[Batch]], network: Transformer, objective: Objective
) -> Iterator[BackwardPass]:
    """One pass for each batch, accumulating the gradients of its parts."""
    network.train()
    for parts in batches:
        total, tokens = torch.zeros((), device=network.device), 0
        for part in parts:
            loss = batch_loss(network, part, *objective)
            loss.backward()
            total += loss.detach()
            tokens += len(part.target)
        yield total, tokens
