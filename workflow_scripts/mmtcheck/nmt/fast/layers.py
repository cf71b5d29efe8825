"""Quicker forms of the model's layers. Each keeps its plain form's weights, and falls back on it."""

from torch import Tensor, nn

from mmtcheck.nmt.attention import CrossAttention, SelfAttention
from mmtcheck.nmt.fast.dropout import CheapDropout
from mmtcheck.nmt.fast.folded import folded_attention
from mmtcheck.nmt.fast.kernels.attention import PackedAttention
from mmtcheck.nmt.fast.kernels.compiler import kernel
from mmtcheck.nmt.fast.kernels.norm import DropAddNorm
from mmtcheck.nmt.fast.projection import ChunkedProjection
from mmtcheck.nmt.model import AddAndNorm, Transformer
from mmtcheck.nmt.packing import Memory, Packing
from mmtcheck.settings.sections import BUILT_IN_FUSIONS


class PackedSelfAttention(SelfAttention):
    def attend(self, projected: Tensor, packing: Packing, causal: bool) -> Tensor:
        if fast := kernel("attention", projected, WIDTH=projected.size(1) // 3, HEADS=self.heads):
            return PackedAttention.apply(fast, self.heads, projected, None, (packing.starts,) * 2, None, causal)
        return super().attend(projected, packing, causal)


class PackedCrossAttention(CrossAttention):
    def attend(self, queries: Tensor, packing: Packing, memory: Memory) -> Tensor:
        if memory.states.size(1) > 3 * packing.shape[1]:
            return folded_attention(queries.unflatten(-1, (self.heads, -1)), packing, memory, self.key_value)
        if fast := kernel("attention", queries, WIDTH=queries.size(1), HEADS=self.heads):
            keys, starts = self.key_value(memory.states.flatten(0, 1)), (packing.starts, memory.starts)
            return PackedAttention.apply(fast, self.heads, queries, keys, starts, memory.mask, False)
        return super().attend(queries, packing, memory)


class FusedAddAndNorm(AddAndNorm):
    def forward(self, states: Tensor, update: Tensor) -> Tensor:  # type: ignore[override]
        if fast := kernel("norm", update, WIDTH=update.size(1)):
            rate = self.dropout.p if self.training else 0
            return DropAddNorm.apply(fast, states.to(update.dtype), update, self.weight, self.bias, rate, self.eps)
        return super().forward(states, update)


FAST_LAYERS = [PackedSelfAttention, PackedCrossAttention, FusedAddAndNorm, ChunkedProjection, CheapDropout]


def accelerated(network: Transformer) -> Transformer:
    """In place. The layers inside a user's own fusion stay as they were written."""
    fast_form: dict[type | None, type[nn.Module]] = {layer.__base__: layer for layer in FAST_LAYERS}
    for name, layer in network.named_modules():
        if not name.startswith("fusion.") or network.fusion_name in BUILT_IN_FUSIONS:
            layer.__class__ = fast_form.get(type(layer), type(layer))
    return network
