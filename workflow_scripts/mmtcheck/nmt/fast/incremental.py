"""The decoder during a search: one token at a time, with a key-value cache."""

from typing import cast

import torch
from torch import Tensor

from mmtcheck.nmt.attention import attend
from mmtcheck.nmt.batching import Memory
from mmtcheck.nmt.fast.compiler import kernel
from mmtcheck.nmt.model import DecoderLayer, Transformer
from mmtcheck.runtime.products import Int8Linear, has_onednn, linear

CHUNK_ROWS = 160  # The logits of this many rows fit in the CPU's cache.
# The most frequent words, which come first, hold most of the softmax's sum. Rounding them would decide close contests.
EXACT_WORDS = 1024


class OutputLayer:
    """Finds each hypothesis's likeliest few words, which is all that a search needs of the softmax.

    With `in_int8`, the rarer words get a product in 8 bits, if the CPU has one. Those that it selects are then scored
    in float32.
    """

    def __init__(self, embedding: Tensor, in_int8: bool = False) -> None:
        self._kernel = kernel("best_words", embedding, WIDTH=embedding.size(1))
        self._embedding = self._exact = embedding
        self._rough = None
        if in_int8 and len(embedding) >= 2 * EXACT_WORDS and self._kernel and has_onednn():
            # What all words share makes no difference to the softmax, and would only add to the rounding errors.
            self._embedding = embedding - embedding.mean(0)
            self._exact, self._rough = self._embedding[:EXACT_WORDS], Int8Linear(self._embedding[EXACT_WORDS:])

    def best_words(self, states: Tensor, bans: Tensor, count: int) -> tuple[Tensor, Tensor]:
        """The log-probabilities and ids of the `count` best. `bans` is minus infinity for a banned word, else 0."""
        if not self._kernel:
            log_probs, words = (linear(states, self._embedding).log_softmax(-1) + bans).topk(count)
            return log_probs, words
        log_probs = torch.full((len(states), count), -torch.inf)
        words = torch.zeros(len(states), count, dtype=torch.int64)
        chunks = (part.split(CHUNK_ROWS) for part in (states.contiguous(), log_probs, words))
        for rows, *found in zip(*chunks, strict=True):
            logits = linear(rows, self._exact), *(self._rough(rows) if self._rough else (None, None))
            sizes = len(rows), len(self._exact), len(bans), count
            self._kernel("best_words", *logits, rows, self._embedding, bans, *found, *sizes)
        return log_probs, words


def attend_to_rows(queries: Tensor, table: Tensor, rows: Tensor, mask: Tensor | None, heads: int) -> Tensor:
    """Queries [token, width] come in equal groups, one for each list of rows in the table [row, key and value]."""
    if fast := kernel("step_attention", queries, WIDTH=queries.size(1), HEADS=heads):
        context, shape = queries.new_empty(queries.shape), (len(rows), len(queries) // len(rows), rows.size(1))
        fast("step_attention", queries, table, rows, mask, context, queries.stride(0), *shape)
        return context
    keys, values = table[rows].unflatten(-1, (2, heads, -1)).unbind(2)
    return attend(queries.unflatten(0, (len(rows), -1)).unflatten(-1, (heads, -1)), keys, values, mask).flatten(0, 1)


class IncrementalDecoder:
    """Cached keys and values are never reordered.

    Instead, each hypothesis lists the cache rows of its past tokens, and each sentence those of its memory.
    """

    def __init__(self, network: Transformer, memory: Memory, output: OutputLayer) -> None:
        self._network, self._output, self.words = network, output, len(network.embedding.weight)
        self._layers = cast(list[DecoderLayer], list(network.decoder))
        self._memories = [layer.cross_attention.key_value(memory.states.flatten(0, 1)) for layer in self._layers]
        self._memory_rows = torch.arange(len(self._memories[0]), device=network.device).view(len(memory.states), -1)
        self._mask = memory.mask
        self._pasts = memory.states.new_empty(len(self._layers), 0, 2 * network.shape.width)
        self._past_rows, self._used = self._memory_rows[:, :0], 0

    def next_words(self, tokens: Tensor, bans: Tensor, count: int) -> tuple[Tensor, Tensor]:
        """Decodes one step from each hypothesis's last token, and returns the output layer's `best_words`."""
        return self._output.best_words(self._next_states(tokens), bans, count)

    def _next_states(self, tokens: Tensor) -> Tensor:
        heads, width, position = self._network.shape.heads, self._network.shape.width, self._past_rows.size(1)
        states, new_rows = self._network.embed(tokens, position, position + 1), self._add_rows(len(tokens))
        for layer, past, memory in zip(self._layers, self._pasts, self._memories, strict=True):
            queries, past[new_rows] = layer.self_attention.query_key_value(states).split([width, 2 * width], dim=1)
            context = attend_to_rows(queries, past, self._past_rows, None, heads)
            states = layer.self_norm(states, layer.self_attention.output(context))
            context = attend_to_rows(layer.cross_attention.query(states), memory, self._memory_rows, self._mask, heads)
            states = layer.cross_norm(states, layer.cross_attention.output(context))
            states = layer.final_norm(states, layer.feed_forward(states))
        return states

    def _add_rows(self, count: int) -> slice:
        start, self._used = self._used, self._used + count
        layers, capacity, width = self._pasts.shape
        if self._used > capacity:
            smaller, self._pasts = self._pasts, self._pasts.new_empty(layers, max(2 * capacity, 16 * count), width)
            self._pasts[:, :start] = smaller[:, :start]
        new = torch.arange(start, self._used, device=self._pasts.device)
        self._past_rows = torch.cat([self._past_rows, new[:, None]], dim=1)
        return slice(start, self._used)

    def select(self, hypotheses: Tensor, sentences: Tensor) -> None:
        """Keeps only these hypotheses, indexed across the batch, and the sentences that they belong to."""
        self._past_rows, self._memory_rows = self._past_rows[hypotheses], self._memory_rows[sentences]
        self._mask = None if self._mask is None else self._mask[sentences]


class GuidedDecoder(IncrementalDecoder):
    """Decodes each hypothesis with its photo and without. A token's logit is blind + guidance · (seeing - blind).

    Logits are linear in the last states, so those are mixed instead, and the output layer runs only once.
    """

    def __init__(
        self, network: Transformer, memory: Memory, output: OutputLayer, blind: Memory, guidance: float
    ) -> None:
        super().__init__(network, memory, output)
        self._blind, self._guidance = IncrementalDecoder(network, blind, output), guidance

    def _next_states(self, tokens: Tensor) -> Tensor:
        return self._blind._next_states(tokens).lerp(super()._next_states(tokens), self._guidance)

    def select(self, hypotheses: Tensor, sentences: Tensor) -> None:
        super().select(hypotheses, sentences)
        self._blind.select(hypotheses, sentences)
