"""What training minimises: label-smoothed cross-entropy."""

from typing import NamedTuple

import torch.nn.functional as F
from torch import Tensor


class Objective(NamedTuple):
    smoothing: float
    word_dropout: float = 0
    feature_dropout: float = 0


def smoothed_loss(states: Tensor, embedding: Tensor, targets: Tensor, smoothing: float) -> Tensor:
    """Summed over tokens, in nats. As in fairseq, the other words share `smoothing` evenly."""
    logits, words = F.linear(states, embedding).float(), len(embedding)
    return F.cross_entropy(logits, targets, reduction="sum", label_smoothing=smoothing * words / (words - 1))
