"""What a network shows of its use of the image without translating: its gate, and how it scores references."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch

from mmtcheck.nmt.batching import Batch, Example, pack
from mmtcheck.nmt.fast.loss import token_losses
from mmtcheck.nmt.fusion import GatedFusion
from mmtcheck.nmt.model import Transformer
from mmtcheck.nmt.translation import FeatureReader, by_length

SENTENCES_AT_ONCE = 64


@torch.inference_mode()
def total_losses(
    network: Transformer, examples: Sequence[Example], conditions: Mapping[str, FeatureReader]
) -> dict[str, np.ndarray]:
    """Under each condition, minus the log-probability of each example's target."""
    totals = {name: np.empty(len(examples)) for name in conditions}
    for numbers in by_length([example.source for example in examples], SENTENCES_AT_ONCE):
        batch = Batch.of([examples[number] for number in numbers], None, network.device)
        text = network.encode(batch.source, batch.source_packing)
        for name, features_of in conditions.items():
            features = features_of(numbers)
            image = None if features is None else torch.from_numpy(features).to(network.device)
            states = network.decode(
                batch.previous, batch.target_packing, network.fuse(text, batch.source_packing, image)
            )
            losses = token_losses(states, network.embedding.weight, batch.target)
            totals[name][numbers] = batch.target_packing.pad(losses).sum(dim=1).cpu().numpy()
    return totals


@torch.inference_mode()
def mean_gate(network: Transformer, sources: Sequence[Sequence[int]], features_of: FeatureReader) -> float | None:
    """The mean of λ over tokens and channels, if the fusion has one."""
    if not isinstance(network.fusion, GatedFusion):
        return None
    total = 0.0
    for numbers in by_length(sources, SENTENCES_AT_ONCE):
        tokens, packing = pack([sources[number] for number in numbers], network.device)
        image = torch.as_tensor(features_of(numbers), device=network.device)
        gate = network.fusion.image_and_gate(network.encode(tokens, packing), image)[1]
        total += packing.pack(gate).mean(dim=1).sum().item()
    return total / sum(map(len, sources))
