"""Sentence pairs in batches of about equal length, formed as fairseq forms them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Self

import numpy as np
import torch
from torch import Tensor

from mmtcheck.nmt.packing import Packing

SENTENCE_MULTIPLE = 8


@dataclass(frozen=True)
class Example:
    """A sentence pair as token ids, each side ending in EOS, and the name of its photo."""

    source: list[int]
    target: list[int]
    image: str = ""


def pack(sentences: Sequence[Sequence[int]], device: torch.device) -> tuple[Tensor, Packing]:
    lengths = torch.tensor([len(sentence) for sentence in sentences])
    real = torch.arange(int(lengths.max())) < lengths[:, None]
    return torch.from_numpy(np.fromiter(chain(*sentences), np.int64)).to(device), Packing(real, device)


@dataclass(frozen=True)
class Batch:
    source: Tensor
    source_packing: Packing
    target: Tensor
    target_packing: Packing
    image: Tensor | None

    @classmethod
    def of(cls, examples: Sequence[Example], image: Tensor | None, device: torch.device) -> Self:
        sources, targets = [example.source for example in examples], [example.target for example in examples]
        return cls(*pack(sources, device), *pack(targets, device), image)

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
