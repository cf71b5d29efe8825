"""What the image encoder made of the latest photos. It is most of a photo's cost, and small to keep."""

import inspect
from collections.abc import Mapping
from typing import Any

import torch
from cachetools import LRUCache
from transformers import BatchFeature

KEPT_BYTES = 256 * 2**20
PIXELS = "pixel_values"


class Encodings:
    """With `keep` off, or for a network that takes only pixels, it just moves the inputs to the network."""

    def __init__(self, network: Any, keep: bool = True) -> None:
        self._network = network
        self._keeps = keep and "mm_encoder_outputs" in inspect.signature(network.forward).parameters
        self._kept: LRUCache[str, Any] = LRUCache(KEPT_BYTES, _bytes_of)

    def prepared(self, inputs: Mapping[str, Any], checksum: str) -> dict[str, Any]:
        """A processor's output as the network's input."""
        inputs = dict(BatchFeature(dict(inputs)).to(self._network.device, dtype=self._network.dtype))
        if not self._keeps or PIXELS not in inputs:
            return inputs
        encoding = self._kept.get(checksum) or self._encoded(inputs)
        if _bytes_of(encoding) <= KEPT_BYTES:
            self._kept[checksum] = encoding
        del inputs[PIXELS]
        return inputs | {"mm_encoder_outputs": {"image": encoding}}

    def _encoded(self, inputs: Mapping[str, Any]) -> Any:
        encoder = self._network.base_model.get_image_features
        taken = inspect.signature(encoder).parameters
        output = encoder(**{name: value for name, value in inputs.items() if name in taken}, return_dict=True)
        # The states before the projection are many times larger, and the text does not read them.
        read = {name: value for name, value in output.items() if "hidden_state" not in name}
        return type(output)(**read)


def _bytes_of(value: Any) -> int:
    if isinstance(value, torch.Tensor):
        return value.nbytes
    if isinstance(value, Mapping):
        return _bytes_of(list(value.values()))
    return sum(map(_bytes_of, value)) if isinstance(value, list | tuple) else 0
