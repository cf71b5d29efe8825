"""The output layer in a search, which needs only each hypothesis's likeliest few words."""

import torch
import torch.nn.functional as F
from torch import Tensor

from mmtcheck.nmt.fast.kernels.compiler import kernel

CHUNK_ROWS = 160  # whose logits stay in the CPU's cache


def best_words(states: Tensor, embedding: Tensor, bans: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Their log-probabilities and their numbers. `bans` is minus infinity for a word that may not come, else 0."""
    if not (fast := kernel("best_words", states)):
        gains, words = (F.linear(states, embedding).log_softmax(-1) + bans).topk(count)
        return gains, words
    gains, words = torch.full((len(states), count), -torch.inf), torch.zeros(len(states), count, dtype=torch.int64)
    for rows, *found in zip(*(part.split(CHUNK_ROWS) for part in (states, gains, words)), strict=True):
        fast("best_words", F.linear(rows, embedding), bans, *found, len(rows), len(embedding), count)
    return gains, words
