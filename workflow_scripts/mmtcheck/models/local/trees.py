"""Prefix trees of tokens, and an attention function that computes many trees in one forward pass.

The new tokens of all trees go through the network as one sequence, with no padding. Each attends only to its
tree's prefix, which holds the photo, and to its ancestors in the tree.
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
class Prefix:
    """The tokens that all of a tree's texts start with. `kv_cache` has their keys and values, by layer."""

    length: int
    next_position: int = 0
    kv_cache: dict[torch.nn.Module, tuple[Tensor, Tensor]] = field(default_factory=dict)


class Tree:
    """Nodes are numbered as they are added. Those from `computed` on have not been through the network yet.

    Under guidance, the `blind` tree has the same texts without the photo. All that is added below a node of `twins`
    is added below its twin there too.
    """

    def __init__(self, prefix: Prefix, blind: "Tree | None" = None) -> None:
        self.prefix, self.blind = prefix, blind
        self.twins: dict[int, int] = {}
        self.tokens: list[int] = []
        self.needs_logits: list[bool] = []
        self.best_after: dict[int, int] = {}
        self.computed = 0
        self._paths: list[list[int]] = []
        self._children: dict[tuple[int, int, bool], int] = {}
        self._kv_cache = dict(prefix.kv_cache)
        self._masks: dict[tuple[int, int | None, torch.device], Tensor] = {}

    def add(self, parent: int, tokens: Sequence[int], needs_logits: bool = True) -> list[int]:
        """Adds a path below `parent` and returns its nodes. Nodes that exist already are reused."""
        nodes = []
        for token in tokens:
            node = self._children.setdefault((parent, token, needs_logits), len(self.tokens))
            if node == len(self.tokens):
                self.tokens.append(token)
                self.needs_logits.append(needs_logits)
                self._paths.append([node] if parent == ROOT else [*self._paths[parent], node])
                if self.blind and parent in self.twins:
                    [self.twins[node]] = self.blind.add(self.twins[parent], [token])
            nodes.append(node)
            parent = node
        return nodes

    def add_prompt(self, suffix: Sequence[int]) -> int:
        """Adds a prompt's tokens after the prefix. Returns the last one's node, which alone needs logits."""
        before = [ROOT, *self.add(ROOT, suffix[:-1], needs_logits=False)][-1]
        return self.add(before, suffix[-1:])[0]

    @property
    def pending(self) -> range:
        return range(self.computed, len(self.tokens))

    def position(self, node: int) -> int:
        return self.prefix.next_position + len(self._paths[node]) - 1

    def mark_computed(self) -> None:
        self.computed = len(self.tokens)
        self._masks.clear()

    def attend(
        self, layer: torch.nn.Module, query: Tensor, key: Tensor, value: Tensor, scale: float | None, window: int | None
    ) -> Tensor:
        """Attention for the pending nodes. The tensors are (1, heads, nodes, width)."""
        keys, values = self._kv_cache[layer]
        keys, values = torch.cat([keys, key], dim=2), torch.cat([values, value], dim=2)
        self._kv_cache[layer] = keys, values
        # In grouped-query attention, a group's heads are folded into one with more queries, to avoid copying keys.
        groups = query.size(1) // keys.size(1)
        if (kind := (groups, window, query.device)) not in self._masks:
            hidden = torch.from_numpy(~self._visible(window)).to(query.device).repeat(groups, 1)
            self._masks[kind] = query.new_zeros(hidden.shape).masked_fill(hidden, -torch.inf)
        queries = query.reshape(1, keys.size(1), -1, query.size(3))
        output = F.scaled_dot_product_attention(queries, keys, values, self._masks[kind], scale=scale)
        return output.reshape(1, query.size(1), query.size(2), -1)

    def _visible(self, window: int | None) -> np.ndarray:
        start = self.prefix.length
        visible = np.zeros((len(self.pending), start + len(self.tokens)), bool)
        for row, node in zip(visible, self.pending, strict=True):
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
    shared_prefix: Prefix | None = None,
    trees: Sequence[Tree] = (),
    **options: Any,
) -> tuple[Tensor, None]:
    """transformers forwards unknown keyword arguments to here. Without `trees`, this is its standard attention."""
    if shared_prefix:
        shared_prefix.kv_cache[layer] = key, value
    if not trees:
        return STANDARD_ATTENTION(layer, query, key, value, mask, **options)
    sizes = [len(tree.pending) for tree in trees]
    parts = zip(trees, query.split(sizes, dim=2), key.split(sizes, dim=2), value.split(sizes, dim=2), strict=True)
    scale, window = options.get("scaling"), options.get("sliding_window")
    outputs = [
        tree.attend(layer, queries, keys, values, scale, window).transpose(1, 2)
        for tree, queries, keys, values in parts
    ]
    return torch.cat(outputs, dim=1), None


transformers.AttentionInterface.register(ATTENTION, attention)
transformers.AttentionMaskInterface.register(ATTENTION, transformers.AttentionMaskInterface()["sdpa"])
