"""The largest few of many values. PyTorch's CPU `topk` copies every row; a block's maximum is far cheaper."""

import torch
from torch import Tensor

MIN_VALUES = 1024


def topk(values: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """As `values.topk(count)` for [row, value]. The best values lie in the blocks with the best maxima."""
    rows, size = values.shape
    blocks = 256
    if values.is_cuda or size < MIN_VALUES or count > blocks:
        best, where = values.topk(count)
        return best, where
    # Block b holds the values b, b + 256, ..., so its maximum is taken with whole vectors.
    depth = size // blocks
    maxima = values[:, : depth * blocks].unflatten(1, (depth, blocks)).amax(1)
    chosen = maxima.topk(count, sorted=False).indices
    members = (chosen[:, :, None] + blocks * torch.arange(depth)).flatten(1)
    candidates = torch.cat([members, torch.arange(depth * blocks, size).expand(rows, -1)], dim=1)
    best, where = values.gather(1, candidates).topk(count)
    return best, candidates.gather(1, where)
