"""Measures of how a network uses the image, taken without a search: likelihoods, the gate, and attention maps."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple, cast

import numpy as np
import torch

from mmtcheck.nmt.attention import CrossAttention
from mmtcheck.nmt.batching import Batch, Example, pack
from mmtcheck.nmt.fast.loss import token_losses
from mmtcheck.nmt.fusion import GatedFusion, SelectiveAttention
from mmtcheck.nmt.model import DecoderLayer, Transformer
from mmtcheck.nmt.translation import FeatureReader, by_length, on_device

SENTENCES_AT_ONCE = 64


class Losses(NamedTuple):
    """Minus the log-probability of each example's target, and of each of its subwords."""

    totals: np.ndarray
    by_subword: list[list[float]]


@torch.inference_mode()
def target_losses(
    network: Transformer, examples: Sequence[Example], conditions: Mapping[str, FeatureReader], guidance: float = 1
) -> dict[str, Losses]:
    """The losses of all examples under each condition. What needs no photo is computed once for all conditions."""
    found = {name: Losses(np.empty(len(examples)), [[] for _ in examples]) for name in conditions}
    for numbers in by_length([example.source for example in examples], SENTENCES_AT_ONCE):
        batch = Batch.of([examples[number] for number in numbers], None, network.device)
        text, blind = network.encode(batch.source, batch.source_packing), None
        decode = partial(network.decode, batch.previous, batch.target_packing)
        for name, features_of in conditions.items():
            image = on_device(features_of(numbers), network.device)
            states = decode(network.fuse(text, batch.source_packing, image))
            if guidance != 1 and image is not None:  # as in GuidedDecoder
                if blind is None:
                    blind = decode(network.fuse_blind(text, batch.source_packing, image))
                states = blind.lerp(states, guidance)
            losses = batch.target_packing.pad(token_losses(states, network.embedding.weight, batch.target))
            found[name].totals[numbers] = losses.sum(dim=1).cpu().numpy()
            for number, padded in zip(numbers, losses.tolist(), strict=True):
                found[name].by_subword[number] = padded[: len(examples[number].target)]
    return found


@torch.inference_mode()
def mean_gate(network: Transformer, sources: Sequence[Sequence[int]], features_of: FeatureReader) -> float | None:
    """The mean of λ over tokens and channels, if the fusion has one."""
    if not isinstance(network.fusion, GatedFusion | SelectiveAttention):
        return None
    total = 0.0
    for numbers in by_length(sources, SENTENCES_AT_ONCE):
        tokens, packing = pack([sources[number] for number in numbers], network.device)
        image = torch.as_tensor(features_of(numbers), device=network.device)
        gate = network.fusion.image_and_gate(network.encode(tokens, packing), image)[1]
        total += packing.pack(gate).mean(dim=1).sum().item()
    return total / sum(map(len, sources))


@torch.inference_mode()
def attention_maps(network: Transformer, examples: Sequence[Example], features_of: FeatureReader) -> list[np.ndarray]:
    """For the last token of each target, the weight of each patch under selective attention.

    That is the decoder's attention to the source, as a mean over layers and heads, times the source's to the patches.
    """
    fusion, found = cast(SelectiveAttention, network.fusion), dict[int, np.ndarray]()
    layers = [cast(DecoderLayer, layer).cross_attention for layer in network.decoder]
    queries: dict[CrossAttention, torch.Tensor] = {}

    def keep_queries(layer: CrossAttention, inputs: tuple[torch.Tensor, ...]) -> None:
        queries[layer] = inputs[0]

    hooks = [layer.register_forward_pre_hook(keep_queries) for layer in layers]
    for numbers in by_length([example.source for example in examples], SENTENCES_AT_ONCE):
        batch = Batch.of([examples[number] for number in numbers], None, network.device)
        grid = torch.as_tensor(features_of(numbers), device=network.device)
        text = network.encode(batch.source, batch.source_packing)
        memory = network.fuse(text, batch.source_packing, grid)
        network.decode(batch.previous, batch.target_packing, memory)
        last = batch.target_packing.starts[1:] - 1
        to_source = torch.stack([layer.weights(queries[layer][last], memory) for layer in layers]).mean(0)
        to_patches = to_source[:, None] @ fusion.attention(text, fusion.project(grid))
        found.update(zip(numbers, to_patches.squeeze(1).cpu().numpy(), strict=True))
    for hook in hooks:
        hook.remove()
    return [found[number] for number in range(len(examples))]
