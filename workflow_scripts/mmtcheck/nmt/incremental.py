"""The decoder a token at a time, with a key-value cache. A sentence's beams share one copy of its memory."""

from typing import cast

import torch
import torch.nn.functional as F
from torch import Tensor

from mmtcheck.nmt.attention import Memory, attend
from mmtcheck.nmt.model import DecoderLayer, Transformer


class IncrementalDecoder:
    def __init__(self, network: Transformer, memory: Memory) -> None:
        self._network = network
        self._layers = cast(list[DecoderLayer], list(network.decoder))
        self._memory = [layer.cross_attention.keys_and_values(memory) for layer in self._layers]
        self._mask = memory.mask
        self._length = 0
        # [position, hypothesis, keys and values] for each layer, with room for the next position.
        width = network.shape.width
        self._past = [memory.states.new_empty(1, len(memory.states), 2 * width) for _ in self._layers]

    def logits(self, tokens: Tensor) -> Tensor:
        """From each hypothesis's last token [sentence, beam] to [sentence, beam, word]."""
        heads, width = self._network.shape.heads, self._network.shape.width
        states = self._network.embed(tokens.flatten(), self._length, self._length + 1)
        for layer, past, memory in zip(self._layers, self._past, self._memory, strict=True):
            query, past[-1] = layer.self_attention.query_key_value(states).split([width, 2 * width], dim=1)
            keys, values = past.transpose(0, 1).unflatten(-1, (2, heads, -1)).unbind(2)
            context = attend(query.unflatten(-1, (1, heads, -1)), keys, values, None)
            states = layer.self_norm(states, layer.self_attention.output(context.flatten(0, 1)))
            queries = layer.cross_attention.query(states).view(*tokens.shape, heads, -1)
            context = attend(queries, *memory, self._mask)
            states = layer.cross_norm(states, layer.cross_attention.output(context.flatten(0, 1)))
            states = layer.final_norm(states, layer.feed_forward(states))
        self._length += 1
        return F.linear(states, self._network.embedding.weight).unflatten(0, tokens.shape)

    def select(self, hypotheses: Tensor, sentences: Tensor | None) -> None:
        """Go on with these hypotheses (flat numbers), and only these sentences if some have finished."""
        for number, past in enumerate(self._past):
            self._past[number] = past.new_empty(len(past) + 1, len(hypotheses), past.size(2))
            torch.index_select(past, 1, hypotheses, out=self._past[number][:-1])
        if sentences is not None:
            self._memory = [(keys[sentences], values[sentences]) for keys, values in self._memory]
            self._mask = None if self._mask is None else self._mask[sentences]
