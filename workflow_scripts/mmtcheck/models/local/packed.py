"""The fastest strategy: requests for several photos share forward passes, and no token is computed twice.

A photo's prompts, references and rivals form a prefix tree, which one pass computes. Its translations are then
decoded in that tree, in the same passes as those of other photos, and with draft tokens (speculative decoding).
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import torch
from cachetools import LRUCache
from PIL import Image

from mmtcheck.models.local.chat_template import Continuation
from mmtcheck.models.local.decoding import Hypothesis, Strategy, by_prompt, guided_logits
from mmtcheck.models.local.loading import input_device
from mmtcheck.models.local.trees import ATTENTION, Prefix, Tree
from mmtcheck.models.protocol import Request, Responses

# The cost of a tree's attention is quadratic in its size, so a photo with many prompts gets several trees.
TREE_TOKENS = 400
PROMPTS_KEPT, RESPONSES_KEPT = 10_000, 4
START = -1  # stands before a response's first token, so that beginnings match each other
# A rejected draft token is wasted work, so a draft's length is in proportion to the match that suggested it.
SHORTEST_MATCH, LONGEST_MATCH, TOKENS_PER_MATCH = 2, 8, 2


class Drafts:
    """Draft tokens by n-gram lookup. Most responses repeat one under another photo, and many quote the prompt."""

    def __init__(self) -> None:
        self._responses: LRUCache[str, list[list[int]]] = LRUCache(PROMPTS_KEPT)

    def remember(self, prompt: str, ids: Sequence[int]) -> None:
        response = [START, *ids]
        others = [earlier for earlier in self._responses.get(prompt, []) if earlier != response]
        self._responses[prompt] = [response, *others][:RESPONSES_KEPT]

    def propose(self, prompt: str, hypothesis: Hypothesis) -> list[int]:
        """What follows the longest match of the hypothesis's end, in an earlier response or in the prompt."""
        ending = [START, *hypothesis.ids][-LONGEST_MATCH:]
        longest, draft = SHORTEST_MATCH - 1, []
        for earlier in [*self._responses.get(prompt, []), hypothesis.prompt_ids]:
            for end in range(1, len(earlier)):
                if earlier[end - 1] == ending[-1] and (length := _match_length(earlier, end, ending)) > longest:
                    longest, draft = length, earlier[end : end + TOKENS_PER_MATCH * length]
        room = hypothesis.max_tokens - len(hypothesis.ids) - 1
        return [token for token in draft if token not in hypothesis.end_ids][:room]


def _match_length(earlier: Sequence[int], end: int, ending: Sequence[int]) -> int:
    """The length of the common suffix of `earlier[:end]` and `ending`."""
    length = 0
    while length < min(end, len(ending)) and earlier[end - 1 - length] == ending[-1 - length]:
        length += 1
    return length


class PendingScore(NamedTuple):
    """`nodes` are those whose logits predict the continuation's tokens."""

    request: Request
    continuation: Continuation
    nodes: list[int]
    prompt_tokens: int


@dataclass(eq=False)
class PendingGeneration:
    """`node` holds the hypothesis's latest token."""

    request: Request
    hypothesis: Hypothesis
    tree: Tree
    node: int
    prompt_tokens: int

    def best_tokens(self) -> Iterator[int]:
        """As far as the tree is computed. A right draft token is a node that already is, so it needs no new pass."""
        while self.node < self.tree.computed:
            token = self.tree.best_after[self.node]
            yield token
            [self.node] = self.tree.add(self.node, [token])


@dataclass
class PackedStrategy(Strategy):
    batch_size: int
    _generations: list[PendingGeneration] = field(default_factory=list, init=False)
    _drafts: Drafts = field(default_factory=Drafts, init=False)

    @torch.inference_mode()
    def submit(self, photo: Image.Image | None, requests: Sequence[Request]) -> Responses:
        grouped = by_prompt(requests)
        prefix, suffixes = self._prefill(list(grouped), photo, requests[0].photo)
        blind_prefix, blind_suffixes = self._prefill(list(grouped), None, "") if self.is_guided(photo) else (None, {})
        # Sorted, so that prompts which begin alike share a tree.
        waiting = sorted(grouped, key=suffixes.__getitem__, reverse=True)
        while waiting:
            tree = Tree(prefix, Tree(blind_prefix) if blind_prefix else None)
            scores: list[PendingScore] = []
            for _ in range(self.batch_size):
                if waiting and len(tree.tokens) < TREE_TOKENS:
                    prompt = waiting.pop()
                    last = tree.add_prompt(suffixes[prompt])
                    if tree.blind:
                        tree.twins[last] = tree.blind.add_prompt(blind_suffixes[prompt])
                    scores += self._add_requests(tree, last, prefix.length + len(suffixes[prompt]), grouped[prompt])
            yield from self._step(tree, scores)
            while len(self._generations) >= self.batch_size:
                yield from self._step()

    @torch.inference_mode()
    def finish(self) -> Responses:
        while self._generations:
            yield from self._step()

    def cancel(self) -> None:
        self._generations.clear()

    def halve_batch(self) -> int | None:
        if self.batch_size == 1:
            return None
        self.batch_size //= 2
        return self.batch_size

    def _prefill(
        self, prompts: Sequence[str], photo: Image.Image | None, checksum: str
    ) -> tuple[Prefix, dict[str, list[int]]]:
        """What the prompts start with, computed, and each one's remaining tokens."""
        shared, suffixes = self.template.split(prompts, photo)
        inputs = self.encoder_cache.network_inputs(shared, checksum)
        prefix = Prefix(inputs["input_ids"].size(1))
        self.network(**inputs, use_cache=False, logits_to_keep=1, shared_prefix=prefix)
        prefix.next_position = self.position_after(prefix.length, photo)
        if len(prefix.kv_cache) != self.network.config.get_text_config().num_hidden_layers:
            raise NotImplementedError(f"Some layers do not go through {ATTENTION}.")
        return prefix, suffixes

    def _add_requests(
        self, tree: Tree, last: int, prompt_tokens: int, requests: Sequence[Request]
    ) -> Iterator[PendingScore]:
        """Those of the prompt that ends in the node `last`."""
        for request in requests:
            if request.text is None:
                hypothesis = self.new_hypothesis(request.prompt)
                self._generations.append(PendingGeneration(request, hypothesis, tree, last, prompt_tokens))
            else:
                continuation = self.template.continuation(request)
                nodes = [last, *tree.add(last, continuation.ids[:-1])]
                yield PendingScore(request, continuation, nodes, prompt_tokens)

    def _step(self, new_tree: Tree | None = None, scores: Sequence[PendingScore] = ()) -> Responses:
        """One forward pass over all pending nodes. `scores` are those of the new tree."""
        trees = [new_tree] if new_tree else []
        trees += [generation.tree for generation in self._generations]
        trees += [tree.blind for tree in trees if tree.blind]
        logits, rows = self._forward(list(dict.fromkeys(trees)))
        for request, continuation, nodes, prompt_tokens in scores:
            yield request, continuation.response(logits[[rows[new_tree, node] for node in nodes]], prompt_tokens)
        for generation in list(self._generations):
            request, hypothesis = generation.request, generation.hypothesis
            hypothesis.extend(generation.best_tokens())
            if hypothesis.is_finished:
                self._generations.remove(generation)
                self._drafts.remember(request.prompt, hypothesis.ids)
                yield request, hypothesis.response(generation.prompt_tokens)
            else:
                generation.tree.add(generation.node, self._drafts.propose(request.prompt, hypothesis))

    def _forward(self, trees: Sequence[Tree]) -> tuple[torch.Tensor, dict[tuple[Tree | None, int], int]]:
        """The logits of the nodes that need them, and each such node's row."""
        nodes = [(tree, node) for tree in trees for node in tree.pending]
        kept = [place for place, (tree, node) in enumerate(nodes) if tree.needs_logits[node]]
        device = input_device(self.network)
        tokens = torch.tensor([[tree.tokens[node] for tree, node in nodes]], device=device)
        logits = self.network(
            input_ids=tokens,
            position_ids=torch.tensor([[tree.position(node) for tree, node in nodes]], device=device),
            attention_mask=torch.ones_like(tokens),
            use_cache=False,
            logits_to_keep=kept,  # A tensor would have to be on the last layer's device.
            trees=trees,
        ).logits[0]
        rows: dict[tuple[Tree | None, int], int] = {nodes[place]: row for row, place in enumerate(kept)}
        twins = {rows[tree, node]: rows[tree.blind, tree.twins[node]] for tree, node in nodes if node in tree.twins}
        if twins:
            logits = logits.float()
            logits[list(twins)] = guided_logits(logits[list(twins)], logits[list(twins.values())], self.guidance)
        for place, best in zip(kept, logits.argmax(-1).tolist(), strict=True):
            tree, node = nodes[place]
            tree.best_after[node] = best
        for tree in trees:
            tree.mark_computed()
        return logits, rows
