"""The output layer in a search, which needs only each hypothesis's likeliest few words."""

import torch
import torch.nn.functional as F
from torch import Tensor

from mmtcheck.nmt.fast.kernels.compiler import kernel

CHUNK_ROWS = 320  # whose logits stay in the CPU's cache
BFLOAT16_ROWS = 16  # oneDNN compiles a kernel for each shape, so rows are rounded up to a multiple of this.


class OutputLayer:
    """With bfloat16, the product only picks the words. Their own logits are then computed again in float32."""

    def __init__(self, embedding: Tensor, dtype: torch.dtype = torch.float32) -> None:
        self.embedding = embedding
        self._columns = embedding.T.to(dtype).contiguous()
        self._kernel = kernel("best_words", self._columns, WIDTH=embedding.size(1))

    def best_words(self, states: Tensor, bans: Tensor, count: int) -> tuple[Tensor, Tensor]:
        """Their log-probabilities and numbers. `bans` is minus infinity for a word that may not come, else 0."""
        if not self._kernel:
            gains, words = (F.linear(states, self.embedding).log_softmax(-1) + bans).topk(count)
            return gains, words
        gains, words = torch.full((len(states), count), -torch.inf), torch.zeros(len(states), count, dtype=torch.int64)
        for rows, *found in zip(*(part.split(CHUNK_ROWS) for part in (states.contiguous(), gains, words)), strict=True):
            rough = rows.to(self._columns.dtype)
            logits = (rows if rough is rows else F.pad(rough, (0, 0, 0, -len(rows) % BFLOAT16_ROWS))) @ self._columns
            self._kernel("best_words", logits, rows, self.embedding, bans, *found, len(rows), len(bans), count)
        return gains, words
