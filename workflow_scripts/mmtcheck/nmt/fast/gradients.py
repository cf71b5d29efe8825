"""A batch's loss, and its gradient."""

from collections.abc import Iterable, Iterator

import torch
from torch import Tensor

from mmtcheck.nmt.batching import Batch, drop_channels, drop_words
from mmtcheck.nmt.fast.loss import chunked_loss
from mmtcheck.nmt.fast.precision import mixed_precision
from mmtcheck.nmt.loss import Objective
from mmtcheck.nmt.model import Transformer

# A batch's loss and its target tokens, once its gradient is in the weights' `grad`.
BackwardPass = tuple[Tensor, int]


def batch_loss(
    network: Transformer, batch: Batch, smoothing: float, word_dropout: float = 0, feature_dropout: float = 0
) -> Tensor:
    """Summed over the batch's target tokens."""
    with mixed_precision(network.device):
        text = network.encode(drop_words(batch.source, word_dropout), batch.source_packing)
        memory = network.fuse(text, batch.source_packing, drop_channels(batch.image, feature_dropout))
        states = network.decode(batch.previous, batch.target_packing, memory)
        return chunked_loss(states, network.embedding.weight, batch.target, smoothing)


def backward_passes(
    batches: Iterable[Iterable[Batch]], network: Transformer, objective: Objective
) -> Iterator[BackwardPass]:
    """One for each batch, whose parts' gradients add up."""
    network.train()
    for parts in batches:
        total, tokens = torch.zeros((), device=network.device), 0
        for part in parts:
            loss = batch_loss(network, part, *objective)
            loss.backward()
            total += loss.detach()
            tokens += len(part.target)
        yield total, tokens
