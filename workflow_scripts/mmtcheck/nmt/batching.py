"""Sentence pairs in batches of about equal length, formed as fairseq forms them.

They are packed, without padding. Only attention needs the padded layout, so all other layers skip the padding.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, chain
from typing import Any, Self

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

SENTENCE_MULTIPLE = 8


class Packing:
    """Moves between padded [sentence, position, ...] and packed [token, ...]."""

    def __init__(self, real: Tensor, device: torch.device | None = None) -> None:
        """`real` [sentence, position] is false at padding. Pass it on the CPU, since counting would stall a GPU."""
        flat = real.flatten()
        self.shape = real.shape
        self.has_padding = not bool(flat.all())
        self.real = real.to(device)
        self._token_indices = flat.nonzero().squeeze(1).to(device)
        self.positions = self._token_indices % real.size(1)
        self._padding_indices = (~flat).nonzero().squeeze(1).to(device)
        self.starts = F.pad(real.sum(1).cumsum(0), (1, 0))
        self._token_at = (flat.cumsum(0) - 1).to(device)

    def pack(self, padded: Tensor) -> Tensor:
        rows = padded.flatten(0, 1)
        return _PackOrPad.apply(rows, self._take, self._spread) if self.has_padding else rows

    def pad(self, packed: Tensor) -> Tensor:
        rows = _PackOrPad.apply(packed, self._spread, self._take) if self.has_padding else packed
        return rows.unflatten(0, self.shape)

    def _take(self, rows: Tensor) -> Tensor:
        return rows.index_select(0, self._token_indices)

    def _spread(self, rows: Tensor) -> Tensor:
        return rows.index_select(0, self._token_at).index_fill_(0, self._padding_indices, 0)


@dataclass(frozen=True)
class Memory:
    """What the decoder attends to: states [sentence, position, width], and a mask to add to the scores."""

    states: Tensor
    mask: Tensor | None

    @property
    def starts(self) -> Tensor:
        return torch.arange(len(self.states) + 1) * self.states.size(1)


class _PackOrPad(torch.autograd.Function):
    """Packing and padding are each other's gradient. Autograd would scatter and add, which is slower."""

    @staticmethod
    def forward(ctx: Any, rows: Tensor, move: Any, inverse: Any) -> Tensor:
        ctx.inverse = inverse
        return move(rows)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return ctx.inverse(gradient.contiguous()), None, None


@dataclass(frozen=True)
class Example:
    """A sentence pair as token ids, each side ending in EOS, and the name of its photo.

    `decided` has the positions of the target's tokens that the photo decides.
    """

    source: list[int]
    target: list[int]
    image: str = ""
    decided: Sequence[int] = ()


def pack(sentences: Sequence[Sequence[int]], device: torch.device) -> tuple[Tensor, Packing]:
    lengths = torch.tensor([len(sentence) for sentence in sentences])
    real = torch.arange(int(lengths.max())) < lengths[:, None]
    return torch.from_numpy(np.fromiter(chain(*sentences), np.int64)).to(device), Packing(real, device)


@dataclass(frozen=True)
class Batch:
    """`decided` indexes the target."""

    source: Tensor
    source_packing: Packing
    target: Tensor
    target_packing: Packing
    image: Tensor | None
    decided: Tensor | None = None

    @classmethod
    def of(cls, examples: Sequence[Example], image: Tensor | None, device: torch.device) -> Self:
        sources, targets = [example.source for example in examples], [example.target for example in examples]
        starts = accumulate(map(len, targets), initial=0)
        decided = [start + place for example, start in zip(examples, starts, strict=False) for place in example.decided]
        return cls(
            *pack(sources, device),
            *pack(targets, device),
            image,
            torch.tensor(decided, device=device) if decided else None,
        )

    @property
    def previous(self) -> Tensor:
        """The decoder's input: the target shifted by one, so that each sentence starts with EOS as in fairseq."""
        return self.target.roll(1)


def make_batches(examples: Sequence[Example], max_tokens: int, seed: int) -> list[list[Example]]:
    """`max_tokens` bounds the padded size: the number of sentences times the longest source or target."""
    shuffled = [examples[index] for index in np.random.RandomState(seed).permutation(len(examples))]
    batches, batch, longest = [], list[Example](), 0

    def length(example: Example) -> int:
        return max(len(example.source), len(example.target))

    for example in sorted(shuffled, key=lambda example: (len(example.source), len(example.target))):
        while batch and (len(batch) + 1) * max(longest, length(example)) > max_tokens:
            full = len(batch) - len(batch) % SENTENCE_MULTIPLE or len(batch)
            batches.append(batch[:full])
            batch = batch[full:]
            longest = max(map(length, batch), default=0)
        batch.append(example)
        longest = max(longest, length(example))
    return [*batches, batch]
