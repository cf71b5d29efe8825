"""Label-smoothed cross-entropy, fused with the output layer.

The logits of a batch would fill 160 MB. Here a few hundred tokens' worth exist at a time, and their
gradient is taken while they are still in the CPU's cache.
"""

from typing import Any

import torch
from torch import Tensor

from mmtcheck.nmt.fast.compiler import kernel
from mmtcheck.nmt.fast.layers import product_dtype
from mmtcheck.nmt.recipe import smoothed_loss
from mmtcheck.runtime.products import add_product, linear, product

CHUNK_TOKENS = 512


def chunked_loss(states: Tensor, embedding: Tensor, targets: Tensor, smoothing: float) -> Tensor:
    if not states.is_cpu:
        return smoothed_loss(states, embedding, targets, smoothing)
    floor, with_grad = smoothing / (len(embedding) - 1), torch.is_grad_enabled()
    return _ChunkedLoss.apply(states.float(), embedding, targets, floor, with_grad, product_dtype())


def token_losses(states: Tensor, embedding: Tensor, targets: Tensor) -> Tensor:
    """Minus the log-probability of each target. It has no gradient."""
    chunks = zip(states.split(CHUNK_TOKENS), targets.split(CHUNK_TOKENS), strict=True)
    return torch.cat([_softmax_error(linear(rows, embedding), wanted, 1)[0].flatten() for rows, wanted in chunks])


def _softmax_error(logits: Tensor, targets: Tensor, peak: float) -> tuple[Tensor, Tensor]:
    """logsumexp(z) - peak·z[target] for each row, and its gradient."""
    if fast := kernel("loss", logits):
        losses = torch.empty(len(logits))
        fast("softmax_error", logits, targets, losses, *logits.shape, float(peak))
        return losses, logits
    wanted, exact = targets[:, None], logits.float()
    wanted_logit = exact.gather(1, wanted)
    probabilities = torch.softmax(exact, 1, out=exact)
    wanted_probability = probabilities.gather(1, wanted)
    # logsumexp(z) = z[target] - log p[target], which saves a pass over the logits.
    losses = (1 - peak) * wanted_logit - wanted_probability.clamp_min(1e-37).log()
    return losses, probabilities.scatter_(1, wanted, wanted_probability - peak).to(logits.dtype)


class _ChunkedLoss(torch.autograd.Function):
    """loss = logsumexp(z) - peak·z[target] - floor·sum(z), where z = states · embeddingᵀ.

    `floor` is the smoothed target's probability for each other word, and peak = 1 - floor·V for V words.
    """

    @staticmethod
    @torch.autocast("cpu", enabled=False)
    def forward(
        ctx: Any,
        states: Tensor,
        embedding: Tensor,
        targets: Tensor,
        floor: float,
        with_grad: bool,
        dtype: torch.dtype,
    ) -> Tensor:
        peak = 1 - floor * embedding.size(0)
        state_gradient, gradient_by_channel = torch.empty_like(states), embedding.new_zeros(embedding.T.shape)
        table, loss = embedding.to(dtype), states.new_zeros(())
        columns = table.T.contiguous()
        for start in range(0, len(states), CHUNK_TOKENS):
            chunk = slice(start, start + CHUNK_TOKENS)
            rows = states[chunk].to(dtype)
            losses, error = _softmax_error(product(rows, columns), targets[chunk].contiguous(), peak)
            loss += losses.sum()
            if with_grad:
                state_gradient[chunk] = product(error, table)
                add_product(gradient_by_channel, rows.T.contiguous(), error)
        # sum(z) is linear, so it needs no logits.
        all_states, all_words = states.sum(0), embedding.sum(0)
        if with_grad:
            ctx.save_for_backward(state_gradient.sub_(floor * all_words), gradient_by_channel.T - floor * all_states)
        return loss - floor * all_states.dot(all_words)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        state_gradient, embedding_gradient = ctx.saved_tensors
        return state_gradient * gradient, embedding_gradient * gradient, None, None, None, None
