"""What a network shows of its use of the image without translating: its gate, and how it scores references."""

from collections.abc import Mapping, Sequence

import torch

from mmtcheck.nmt.batching import Batch, Example
from mmtcheck.nmt.fast.loss import token_losses
from mmtcheck.nmt.fusion import GatedFusion
from mmtcheck.nmt.model import Transformer
from mmtcheck.nmt.translation import FeatureReader, by_length

SENTENCES_AT_ONCE = 64


@torch.inference_mode()
def probe(
    network: Transformer, examples: Sequence[Example], conditions: Mapping[str, FeatureReader], own: str
) -> dict[str, dict[str, float]]:
    """For each condition: `contrastive`, the percentage of references that are likelier under the condition
    `own` (a tie counts half), and `gate`, the mean of λ over tokens and channels."""
    wins, gates = dict.fromkeys(conditions, 0.0), 0.0
    for numbers in by_length([example.source for example in examples], SENTENCES_AT_ONCE):
        batch = Batch.of([examples[number] for number in numbers], None, network.device)
        text, likelihood = network.encode(batch.source, batch.source_packing), {}
        for name, features_of in conditions.items():
            image = torch.as_tensor(features_of(numbers), device=network.device)
            memory = network.fuse(text, batch.source_packing, image)
            states = network.decode(batch.previous, batch.target_packing, memory)
            losses = token_losses(states, network.embedding.weight, batch.target)
            likelihood[name] = -batch.target_packing.pad(losses).sum(dim=1)
            if name == own and isinstance(network.fusion, GatedFusion):
                gate = batch.source_packing.pack(network.fusion.image_and_gate(text, image)[1])
                gates += gate.mean(dim=1).sum().item()
        for name in conditions:
            wins[name] += ((likelihood[own] - likelihood[name]).sign().add(1) / 2).sum().item()
    found = {name: {} if name == own else {"contrastive": 100 * wins[name] / len(examples)} for name in conditions}
    if isinstance(network.fusion, GatedFusion):
        found[own]["gate"] = gates / sum(len(example.source) for example in examples)
    return found
