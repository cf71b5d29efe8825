"""The paper's Transformer: post-norm, sinusoidal positions, one embedding for source, target and output.

This is the plain form. `fast/layers.py` replaces some of its layers with faster ones.
"""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from mmtcheck.errors import InputError
from mmtcheck.nmt.attention import CrossAttention, SelfAttention, additive_mask
from mmtcheck.nmt.batching import Memory, Packing
from mmtcheck.nmt.fusion import BUILT_IN, fusion_class
from mmtcheck.nmt.vocabulary import PAD
from mmtcheck.runtime.extensions import users_code
from mmtcheck.settings.sections import ModelShape


def sinusoids(length: int, width: int, device: torch.device) -> Tensor:
    """As in fairseq: all sines and then all cosines, with positions counted from PAD + 1."""
    half = width // 2
    rates = torch.exp(torch.arange(half, device=device) * (-math.log(10_000) / (half - 1)))
    angles = torch.arange(PAD + 1, PAD + 1 + length, device=device)[:, None] * rates
    return torch.cat([angles.sin(), angles.cos()], dim=1)


class AddAndNorm(nn.LayerNorm):
    def __init__(self, shape: ModelShape) -> None:
        super().__init__(shape.width)
        self.dropout = nn.Dropout(shape.dropout)

    def forward(self, states: Tensor, update: Tensor) -> Tensor:  # type: ignore[override]
        return super().forward(states + self.dropout(update))


def feed_forward(shape: ModelShape) -> nn.Module:
    return nn.Sequential(
        nn.Linear(shape.width, shape.feed_forward), nn.ReLU(inplace=True), nn.Linear(shape.feed_forward, shape.width)
    )


class EncoderLayer(nn.Module):
    def __init__(self, shape: ModelShape) -> None:
        super().__init__()
        self.self_attention, self.self_norm = SelfAttention(shape.width, shape.heads), AddAndNorm(shape)
        self.feed_forward, self.final_norm = feed_forward(shape), AddAndNorm(shape)

    def forward(self, states: Tensor, packing: Packing) -> Tensor:
        states = self.self_norm(states, self.self_attention(states, packing, causal=False))
        return self.final_norm(states, self.feed_forward(states))


class DecoderLayer(nn.Module):
    def __init__(self, shape: ModelShape) -> None:
        super().__init__()
        self.self_attention, self.self_norm = SelfAttention(shape.width, shape.heads), AddAndNorm(shape)
        self.cross_attention, self.cross_norm = CrossAttention(shape.width, shape.heads), AddAndNorm(shape)
        self.feed_forward, self.final_norm = feed_forward(shape), AddAndNorm(shape)

    def forward(self, states: Tensor, packing: Packing, memory: Memory) -> Tensor:
        states = self.self_norm(states, self.self_attention(states, packing, causal=True))
        states = self.cross_norm(states, self.cross_attention(states, packing, memory))
        return self.final_norm(states, self.feed_forward(states))


class Transformer(nn.Module):
    """Tokens and their states are packed: [token] and [token, width], with no padding."""

    def __init__(self, shape: ModelShape, words: int, fusion: str = "none", image_width: int = 0) -> None:
        super().__init__()
        self.shape = shape
        self.embedding = nn.Embedding(words, shape.width)
        nn.init.normal_(self.embedding.weight, std=shape.width**-0.5)
        nn.init.zeros_(self.embedding.weight[PAD])
        self.dropout = nn.Dropout(shape.dropout)
        self.encoder = nn.ModuleList(EncoderLayer(shape) for _ in range(shape.encoder_layers))
        self.decoder = nn.ModuleList(DecoderLayer(shape) for _ in range(shape.decoder_layers))
        options = {"convex": shape.gate == "authors_code"} if fusion == "gated" else {}
        self.fusion_name = fusion
        with users_code(fusion):
            self.fusion = None if fusion == "none" else fusion_class(fusion)(shape.width, image_width, **options)

    @property
    def device(self) -> torch.device:
        return self.embedding.weight.device

    def embed(self, tokens: Tensor, positions: Tensor | int, length: int) -> Tensor:
        encoding = sinusoids(length, self.shape.width, tokens.device)[positions]
        return self.dropout(encoding.add(self.embedding(tokens), alpha=self.shape.width**0.5))

    def encode(self, source: Tensor, packing: Packing) -> Tensor:
        """The text alone, padded: [sentence, position, width]."""
        states = self.embed(source, packing.positions, packing.shape[1])
        for layer in self.encoder:
            states = layer(states, packing)
        return packing.pad(states)

    def fuse(self, text: Tensor, packing: Packing, image: Tensor | None) -> Memory:
        # The built-in fusions convert float16 features a little at a time. A user's fusion gets float32.
        if image is not None and self.fusion_name not in BUILT_IN:
            image = image.float()
        with users_code(self.fusion_name):
            states = text if self.fusion is None else self.fusion(text, image)
        if states.dim() != 3 or states.size(1) < text.size(1) or states.shape[::2] != text.shape[::2]:
            raise InputError(
                f"The fusion turned {list(text.shape)} into {list(states.shape)}. It may only add positions."
            )
        if not packing.has_padding:
            return Memory(states, None)
        return Memory(states, F.pad(additive_mask(packing.real), (0, states.size(1) - text.size(1))))

    def fuse_blind(self, text: Tensor, packing: Packing, image: Tensor) -> Memory:
        """What guidance takes for no photo: features of 0, in the shape of these."""
        memory = self.fuse(text, packing, torch.zeros_like(image))
        if not memory.states.isfinite().all():
            raise InputError(f"{self.fusion_name} cannot be guided, as it gives NaN or infinity for features of 0.")
        return memory

    def decode(self, previous: Tensor, packing: Packing, memory: Memory) -> Tensor:
        """The state that predicts each next token. Its product with the embedding gives the logits."""
        states = self.embed(previous, packing.positions, packing.shape[1])
        for layer in self.decoder:
            states = layer(states, packing, memory)
        return states
