"""The paper's training recipe: label-smoothed cross-entropy, word dropout, and Adam with a warm-up."""

from collections.abc import Mapping
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from mmtcheck.nmt.vocabulary import EOS, UNK
from mmtcheck.runtime.hardware import divide_all, fused_adam
from mmtcheck.settings.sections import Training

EPSILON = 1e-8


class Objective(NamedTuple):
    """The rates of label smoothing, and of dropout on the inputs, and the weight of a token that the photo decides."""

    smoothing: float
    word_dropout: float = 0
    feature_dropout: float = 0
    choice_weight: float = 1


def smoothed_loss(states: Tensor, embedding: Tensor, targets: Tensor, smoothing: float) -> Tensor:
    """Summed over tokens, in nats. As in fairseq, the other words share `smoothing` evenly."""
    logits, words = F.linear(states, embedding).float(), len(embedding)
    return F.cross_entropy(logits, targets, reduction="sum", label_smoothing=smoothing * words / (words - 1))


def drop_words(source: Tensor, rate: float) -> Tensor:
    """Each source token but EOS becomes UNK with probability `rate` (Li et al. 2021, section 2)."""
    if rate == 0:
        return source
    return source.masked_fill((torch.rand(source.shape, device=source.device) < rate) & (source != EOS), UNK)


def drop_channels(features: Tensor | None, rate: float) -> Tensor | None:
    """Dropout on a photo's features. A grid loses a channel in all cells, since neighbouring cells are redundant."""
    if features is None or rate == 0:
        return features
    shape = (len(features), *[1] * (features.dim() - 2), features.size(-1))
    return features * ((torch.rand(shape, device=features.device) >= rate) / (1 - rate)).to(features.dtype)


def learning_rate(updates_done: int, recipe: Training) -> float:
    """A linear warm-up, then the inverse square root of the update."""
    start, peak, warmup = recipe.initial_learning_rate, recipe.learning_rate, recipe.warmup_updates
    if updates_done < warmup:
        return start + (peak - start) * updates_done / warmup
    return peak * (warmup / updates_done) ** 0.5


class Adam:
    """Calls PyTorch's fused kernel directly, because `torch.optim` takes seconds to import `torch.compile`."""

    def __init__(self, network: nn.Module, recipe: Training) -> None:
        self._recipe = recipe
        self._parameters = {name: weight for name, weight in network.named_parameters() if weight.requires_grad}
        self.updates = 0
        self.moments = {
            f"{moment}.{name}": torch.zeros_like(weight)
            for moment in ("first", "second")
            for name, weight in self._parameters.items()
        }

    def restore(self, moments: Mapping[str, Tensor], updates: int) -> None:
        self.updates = updates
        for name, moment in self.moments.items():
            moment.copy_(moments[name])

    @torch.no_grad()
    def step(self, tokens: int) -> None:
        """Apply the gradients, which are sums over `tokens` target tokens, and clear them."""
        rate = learning_rate(self.updates, self._recipe)
        self.updates += 1
        beta1, beta2 = self._recipe.adam_betas
        used = {name: weight for name, weight in self._parameters.items() if weight.grad is not None}
        weights = list(used.values())
        gradients = [weight.grad for weight in weights if weight.grad is not None]
        divide_all(gradients, tokens)
        fused_adam(
            tuple(weights),
            gradients,
            [self.moments[f"first.{name}"] for name in used],
            [self.moments[f"second.{name}"] for name in used],
            [],
            [torch.full((), float(self.updates), device=weights[0].device)] * len(weights),
            lr=rate,
            beta1=beta1,
            beta2=beta2,
            weight_decay=0.0,
            eps=EPSILON / (1 - beta2**self.updates) ** 0.5,  # fairseq adds it before the bias correction
            amsgrad=False,
            maximize=False,
        )
        for weight in weights:
            weight.grad = None
