"""A photo's way into the network: the image processor's options, and a cache of the image encoder's output."""

import copy
import inspect
from collections.abc import Mapping
from typing import Any

import torch
from cachetools import LRUCache
from transformers import BatchFeature

from mmtcheck.errors import InputError, suggest
from mmtcheck.models.local.chat_template import ChatTemplate, trial_photo
from mmtcheck.models.local.loading import first_line, input_device

# Split into tiles, a photo would cost seventeen times as much.
DEFAULTS = {"do_image_splitting": False}
# An option may affect only small photos, or long ones, or large ones.
TRIAL_SIZES = [(640, 480), (40, 60), (2400, 400), (4800, 3600)]
KEPT_BYTES = 256 * 2**20
PIXELS = "pixel_values"


def with_options(processor: Any, options: Mapping[str, Any]) -> Any:
    defaults = {name: value for name, value in DEFAULTS.items() if hasattr(processor.image_processor, name)}
    options = defaults | {name: value for name, value in options.items() if hasattr(processor.image_processor, name)}
    changed = copy.copy(processor)
    changed.image_processor = copy.copy(processor.image_processor)
    for name, value in options.items():
        setattr(changed.image_processor, name, value)
    changed.images_kwargs = {name: options.get(name, value) for name, value in _overrides(processor).items()}
    return changed


def are_overridden(processor: Any, options: Mapping[str, Any]) -> bool:
    """Whether the processor passes values that would override these options, as InternVL's does."""
    return any(options.get(name, value) != value for name, value in _overrides(processor).items())


def require_effect(model: str, processor: Any, options: Mapping[str, Any]) -> None:
    """Refuses an option that is unknown, invalid or without effect, which would otherwise be silently ignored."""
    known = [name for name in processor.image_processor.to_dict() if not name.endswith(("_type", "_class"))]
    chosen = ChatTemplate(with_options(processor, options), options)
    switches = chosen.variables | ({"enable_thinking"} if ChatTemplate(processor).skips_reasoning else set())
    for name in options:
        if not hasattr(processor.image_processor, name) and name not in switches:
            raise InputError(f"The model {model} has no option '{name}'. {suggest(name, [*known, *sorted(switches)])}")
    try:
        chosen.inputs("Hello", trial_photo(TRIAL_SIZES[0]))
    except Exception as error:  # A processor's checks raise many kinds.
        raise InputError(f"The processor of {model} refuses these options: {first_line(error)}") from error
    for name, value in options.items():
        without = with_options(processor, {other: options[other] for other in options if other != name})
        default = without.images_kwargs.get(name, _as_in_yaml(getattr(without.image_processor, name, value)))
        if value == default:  # It restates that, or is the template's.
            continue
        other = ChatTemplate(without, options)
        if all(_inputs_digest(chosen, size) == _inputs_digest(other, size) for size in TRIAL_SIZES):
            raise InputError(
                f"The option '{name}' has no effect on the image processor of {model}. "
                f"Its others are: {', '.join(other for other in known if other != name)}."
            )


def _overrides(processor: Any) -> dict[str, Any]:
    """The arguments that the processor passes to its image processor in each call."""
    return dict(getattr(processor, "images_kwargs", {}))


def _as_in_yaml(value: Any) -> Any:
    if isinstance(value, tuple):
        return list(value)
    return dict(value) if hasattr(value, "get") else value


def _inputs_digest(template: ChatTemplate, size: tuple[int, int]) -> dict[str, object]:
    try:
        inputs = template.inputs("Hello", trial_photo(size))
    except Exception:  # Refusing a photo is an outcome too.
        return {}
    return {name: (t.shape, hash(t.float().numpy().tobytes())) for name, t in inputs.items() if torch.is_tensor(t)}


class EncoderCache:
    """The image encoder's output for the latest photos, which is most of a photo's cost and small to keep.

    With `keep` off, or for a network that takes only pixels, the inputs are just moved to the network's device.
    """

    def __init__(self, network: Any, keep: bool = True) -> None:
        self._network = network
        self._keeps = keep and "mm_encoder_outputs" in inspect.signature(network.forward).parameters
        self._kept: LRUCache[str, Any] = LRUCache(KEPT_BYTES, _bytes_of)

    def network_inputs(self, inputs: Mapping[str, Any], checksum: str) -> dict[str, Any]:
        """The processor's output, with the photo's encoding in place of its pixels."""
        inputs = dict(BatchFeature(dict(inputs)).to(input_device(self._network), dtype=self._network.dtype))
        if not self._keeps or PIXELS not in inputs:
            return inputs
        encoding = self._kept.get(checksum) or self._encoded(inputs)
        if _bytes_of(encoding) <= KEPT_BYTES:
            self._kept[checksum] = encoding
        del inputs[PIXELS]
        return inputs | {"mm_encoder_outputs": {"image": encoding}}

    def _encoded(self, inputs: Mapping[str, Any]) -> Any:
        encoder = self._network.base_model.get_image_features
        accepted = inspect.signature(encoder).parameters
        output = encoder(**{name: value for name, value in inputs.items() if name in accepted}, return_dict=True)
        # The states before the projection are many times larger, and the decoder does not use them.
        used = {name: value for name, value in output.items() if "hidden_state" not in name}
        return type(output)(**used)


def _bytes_of(value: Any) -> int:
    if isinstance(value, torch.Tensor):
        return value.nbytes
    if isinstance(value, Mapping):
        return _bytes_of(list(value.values()))
    return sum(map(_bytes_of, value)) if isinstance(value, list | tuple) else 0
