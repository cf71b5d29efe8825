"""Texts that share their beginnings, as trees of tokens, and the attention that reads many trees in one pass.

The new tokens of all trees go through the network as one sequence, with no padding. In attention, each sees only its
own tree's head, which holds the photo, and the tokens on its way from there.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
import transformers
from torch import Tensor

ATTENTION = "mmtcheck_trees"
ROOT = -1
STANDARD_ATTENTION = transformers.AttentionInterface()["sdpa"]


@dataclass
class Head:
    """The tokens that all of a tree's texts start with. `memory` has their keys and values in each layer."""

    length: int
    next_position: int = 0
    memory: dict[torch.nn.Module, tuple[Tensor, Tensor]] = field(default_factory=dict)


class Tree:
    """A node is a number. Those from `read` on have not been through the network yet."""

    def __init__(self, head: Head) -> None:
        self.head = head
        self.tokens: list[int] = []
        self.predicts: list[bool] = []
        self.best_after: dict[int, int] = {}
        self.read = 0
        self._paths: list[list[int]] = []
        self._children: dict[tuple[int, int, bool], int] = {}
        self._memory = dict(head.memory)
        self._masks: dict[tuple[int, int | None], Tensor] = {}

    def add(self, parent: int, tokens: Sequence[int], predicts: bool = True) -> list[int]:
        """The tokens' nodes, new or not. `predicts` says that the logits after them are needed."""
        nodes = []
        for token in tokens:
            node = self._children.setdefault((parent, token, predicts), len(self.tokens))
            if node == len(self.tokens):
                self.tokens.append(token)
                self.predicts.append(predicts)
                self._paths.append([node] if parent == ROOT else [*self._paths[parent], node])
            nodes.append(node)
            parent = node
        return nodes

    @property
    def unread(self) -> range:
        return range(self.read, len(self.tokens))

    def position(self, node: int) -> int:
        return self.head.next_position + len(self._paths[node]) - 1

    def mark_read(self) -> None:
        self.read = len(self.tokens)
        self._masks.clear()

    def attend(
        self, layer: torch.nn.Module, query: Tensor, key: Tensor, value: Tensor, scale: float | None, window: int | None
    ) -> Tensor:
        """For the unread nodes. The tensors are (1, heads, nodes, width)."""
        keys, values = self._memory[layer]
        keys, values = torch.cat([keys, key], dim=2), torch.cat([values, value], dim=2)
        self._memory[layer] = keys, values
        # Heads that share their keys are read as one with more queries, which spares a copy of the keys.
        groups = query.size(1) // keys.size(1)
        if (groups, window) not in self._masks:
            hidden = torch.from_numpy(~self._visible(window)).to(query.device).repeat(groups, 1)
            self._masks[groups, window] = query.new_zeros(hidden.shape).masked_fill(hidden, -torch.inf)
        queries = query.reshape(1, keys.size(1), -1, query.size(3))
        output = F.scaled_dot_product_attention(queries, keys, values, self._masks[groups, window], scale=scale)
        return output.reshape(1, query.size(1), query.size(2), -1)

    def _visible(self, window: int | None) -> np.ndarray:
        start = self.head.length
        visible = np.zeros((len(self.unread), start + len(self.tokens)), bool)
        for row, node in zip(visible, self.unread, strict=True):
            seen = np.concatenate([np.arange(start), start + np.array(self._paths[node])])
            row[seen[-window:] if window else seen] = True
        return visible


def attention(
    layer: torch.nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None,
    *,
    head: Head | None = None,
    trees: Sequence[Tree] = (),
    **options: Any,
) -> tuple[Tensor, None]:
    """transformers hands on the arguments that it does not know. Without ours, this is its standard attention."""
    if head:
        head.memory[layer] = key, value
    if not trees:
        return STANDARD_ATTENTION(layer, query, key, value, mask, **options)
    sizes = [len(tree.unread) for tree in trees]
    parts = zip(trees, query.split(sizes, dim=2), key.split(sizes, dim=2), value.split(sizes, dim=2), strict=True)
    scale, window = options.get("scaling"), options.get("sliding_window")
    outputs = [
        tree.attend(layer, queries, keys, values, scale, window).transpose(1, 2)
        for tree, queries, keys, values in parts
    ]
    return torch.cat(outputs, dim=1), None


transformers.AttentionInterface.register(ATTENTION, attention)
transformers.AttentionMaskInterface.register(ATTENTION, transformers.AttentionMaskInterface()["sdpa"])
