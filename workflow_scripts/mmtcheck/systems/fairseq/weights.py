"""The same weights under our names and fairseq's."""

from collections.abc import Iterable, Mapping

import numpy as np
import torch
from torch import Tensor

MODULES = {
    "self_attention.query_key_value": ["self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"],
    "self_attention.output": ["self_attn.out_proj"],
    "self_norm": ["self_attn_layer_norm"],
    "cross_attention.query": ["encoder_attn.q_proj"],
    "cross_attention.key_value": ["encoder_attn.k_proj", "encoder_attn.v_proj"],
    "cross_attention.output": ["encoder_attn.out_proj"],
    "cross_norm": ["encoder_attn_layer_norm"],
    "feed_forward.0": ["fc1"],
    "feed_forward.2": ["fc2"],
    "final_norm": ["final_layer_norm"],
}


def _their_names(name: str) -> list[str]:
    """Several where we join their matrices into one."""
    if name == "embedding.weight":
        return ["encoder.embed_tokens.weight"]
    if name.startswith("fusion."):
        return [f"encoder.{name.removeprefix('fusion.')}"]
    stack, layer, *module, kind = name.split(".")
    return [f"{stack}.layers.{layer}.{part}.{kind}" for part in MODULES[".".join(module)]]


def to_fairseq(weights: Mapping[str, Tensor]) -> dict[str, np.ndarray]:
    return {
        theirs: part.detach().cpu().numpy()
        for name, weight in weights.items()
        for theirs, part in zip(_their_names(name), weight.chunk(len(_their_names(name))), strict=True)
    }


def from_fairseq(arrays: Mapping[str, np.ndarray], names: Iterable[str]) -> dict[str, Tensor]:
    return {name: torch.cat([torch.from_numpy(arrays[theirs]) for theirs in _their_names(name)]) for name in names}
