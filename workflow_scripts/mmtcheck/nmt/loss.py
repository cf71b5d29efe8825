"""Label-smoothed cross-entropy, fused with the output layer.

The logits of a batch would fill 160 MB. Here a few hundred tokens' worth exist at a time, and their
gradient is taken while they are still in the CPU's cache.
"""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from mmtcheck.nmt.precision import add_product, product_dtype

CHUNK_TOKENS = 256


def smoothed_loss(states: Tensor, embedding: Tensor, targets: Tensor, smoothing: float) -> Tensor:
    """Summed over tokens, in nats. As in fairseq, the other words share `smoothing` evenly."""
    words = embedding.size(0)
    if not states.is_cpu:
        logits = F.linear(states, embedding).float()
        return F.cross_entropy(logits, targets, reduction="sum", label_smoothing=smoothing * words / (words - 1))
    floor, learn = smoothing / (words - 1), torch.is_grad_enabled()
    return _ChunkedLoss.apply(states.float(), embedding, targets, floor, learn, product_dtype())


class _ChunkedLoss(torch.autograd.Function):
    """loss = logsumexp(z) - (1 - floor·V)·z[target] - floor·sum(z), where z = states · embeddingᵀ."""

    @staticmethod
    @torch.autocast("cpu", enabled=False)
    def forward(
        ctx: Any, states: Tensor, embedding: Tensor, targets: Tensor, floor: float, learn: bool, dtype: torch.dtype
    ) -> Tensor:
        peak = 1 - floor * embedding.size(0)
        state_gradient, embedding_gradient = torch.empty_like(states), torch.zeros_like(embedding)
        table, loss = embedding.to(dtype), states.new_zeros(())
        for start in range(0, len(states), CHUNK_TOKENS):
            chunk = slice(start, start + CHUNK_TOKENS)
            rows, wanted = states[chunk].to(dtype), targets[chunk, None]
            logits = (rows @ table.T).float()
            wanted_logit = logits.gather(1, wanted)
            probabilities = torch.softmax(logits, 1, out=logits)
            wanted_probability = probabilities.gather(1, wanted)
            # logsumexp(z) = z[target] - log p[target], which saves a pass over the logits.
            loss += ((1 - peak) * wanted_logit - wanted_probability.clamp_min(1e-37).log()).sum()
            if learn:
                error = probabilities.scatter_(1, wanted, wanted_probability - peak).to(dtype)
                state_gradient[chunk] = error @ table
                add_product(embedding_gradient, error.T, rows)
        # sum(z) is linear, so it needs no logits.
        all_states, all_words = states.sum(0), embedding.sum(0)
        if learn:
            ctx.save_for_backward(state_gradient.sub_(floor * all_words), embedding_gradient.sub_(floor * all_states))
        return loss - floor * all_states.dot(all_words)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        state_gradient, embedding_gradient = ctx.saved_tensors
        return state_gradient * gradient, embedding_gradient * gradient, None, None, None, None
