"""Backward passes on a GPU, replayed from CUDA graphs.

So small a model keeps a GPU waiting for Python to launch its kernels. But every epoch has the same batches,
so each batch's kernels are recorded once, and then launched as one. Dropout still draws anew each time.
"""

from collections.abc import Iterator, Sequence

import torch

from mmtcheck.nmt.batching import Batch, Example
from mmtcheck.nmt.fast.gradients import BackwardPass, batch_loss, prefetch
from mmtcheck.nmt.model import Transformer
from mmtcheck.nmt.recipe import Objective
from mmtcheck.runtime.hardware import copy_all
from mmtcheck.settings.sections import BUILT_IN_FUSIONS
from mmtcheck.vision.features import ImageFeatures

MAX_BATCHES = 1000  # Each graph takes memory.


def can_replay(network: Transformer, batches: Sequence[Sequence[Example]]) -> bool:
    """A user's fusion may branch in Python, which a replay would skip."""
    return network.device.type == "cuda" and network.fusion_name in BUILT_IN_FUSIONS and len(batches) <= MAX_BATCHES


class Replay:
    """The graphs share one memory pool, so the loss and gradients are copied to tensors outside it."""

    def __init__(
        self,
        batches: Sequence[Sequence[Example]],
        images: ImageFeatures | None,
        network: Transformer,
        objective: Objective,
    ) -> None:
        self._examples, self._images, self._network, self._objective = batches, images, network, objective
        self._weights = list(network.parameters())
        self._gradients = [torch.empty_like(weight) for weight in self._weights]
        self._loss = torch.empty((), device=network.device)
        shape = images and (max(map(len, batches)), *images.shape)
        buffer = torch.zeros(shape, dtype=torch.float16, device=network.device) if shape else None
        self._batches = [
            Batch.of(examples, None if buffer is None else buffer[: len(examples)], network.device)
            for examples in batches
        ]
        self._graphs = [torch.cuda.CUDAGraph() for _ in batches]
        self._record()

    def _record(self) -> None:
        self._network.train()
        memory = torch.cuda.graph_pool_handle()
        torch.cuda.synchronize()
        with torch.cuda.stream(torch.cuda.Stream()):
            self._compute(self._batches[0])  # Libraries set themselves up at first use, which cannot be recorded.
            torch.cuda.synchronize()
            # Largest first, so that the others fit in the memory that it leaves.
            for batch, graph in sorted(zip(self._batches, self._graphs, strict=True), key=lambda p: -len(p[0].target)):
                graph.capture_begin(memory)
                try:
                    self._compute(batch)
                finally:
                    graph.capture_end()
        torch.cuda.synchronize()

    def _compute(self, batch: Batch) -> None:
        loss = batch_loss(self._network, batch, *self._objective)
        copy_all(self._gradients, torch.autograd.grad(loss, self._weights))
        self._loss.copy_(loss.detach())

    def backward_passes(self, order: Sequence[int]) -> Iterator[BackwardPass]:
        read = prefetch([self._examples[number] for number in order], self._images)
        for number, features in zip(order, read, strict=True):
            batch = self._batches[number]
            if batch.image is not None and features is not None:
                batch.image.copy_(features)
            self._graphs[number].replay()
            for weight, gradient in zip(self._weights, self._gradients, strict=True):
                weight.grad = gradient
            yield self._loss, len(batch.target)
