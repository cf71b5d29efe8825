"""The options of a model's image processor. Each takes effect, or is refused."""

import copy
from collections.abc import Mapping
from typing import Any

import torch
from PIL import Image

from mmtcheck.errors import InputError, suggest
from mmtcheck.systems.asked.vlm.chat import Chat, trial_photo
from mmtcheck.systems.asked.vlm.loading import first_line

# In tiles, one photo would cost as much as seventeen.
DEFAULTS = {"do_image_splitting": False}
# An option may bear only on small photos, on long ones or on large ones.
TRIAL_SIZES = [(640, 480), (40, 60), (2400, 400), (4800, 3600)]


def with_options(processor: Any, options: Mapping[str, Any]) -> Any:
    defaults = {name: value for name, value in DEFAULTS.items() if hasattr(processor.image_processor, name)}
    options = defaults | dict(options)
    changed = copy.copy(processor)
    changed.image_processor = copy.copy(processor.image_processor)
    for name, value in options.items():
        setattr(changed.image_processor, name, value)
    changed.images_kwargs = {name: options.get(name, value) for name, value in _overrides(processor).items()}
    return changed


def are_overridden(processor: Any, options: Mapping[str, Any]) -> bool:
    """Whether the processor would put values of its own in their place, as InternVL's does."""
    return any(options.get(name, value) != value for name, value in _overrides(processor).items())


def require_effect(model: str, processor: Any, options: Mapping[str, Any]) -> None:
    known = [name for name in processor.image_processor.to_dict() if not name.endswith(("_type", "_class"))]
    for name in options:
        if not hasattr(processor.image_processor, name):
            raise InputError(f"The image processor of {model} has no option '{name}'. {suggest(name, known)}")
    chosen = Chat(with_options(processor, options))
    try:
        chosen.inputs("Hello", trial_photo(TRIAL_SIZES[0]))
    except Exception as error:  # A processor's checks raise many kinds.
        raise InputError(f"The image processor of {model} refuses these options: {first_line(error)}") from error
    for name, value in options.items():
        without = with_options(processor, {other: options[other] for other in options if other != name})
        if value == without.images_kwargs.get(name, _plain(getattr(without.image_processor, name))):
            continue  # It only states what holds anyway.
        if all(_are_alike(chosen, Chat(without), trial_photo(size)) for size in TRIAL_SIZES):
            raise InputError(
                f"The option '{name}' has no effect on the image processor of {model}. "
                f"Its others are: {', '.join(other for other in known if other != name)}."
            )


def _overrides(processor: Any) -> dict[str, Any]:
    """What the processor hands its image processor in each call."""
    return dict(getattr(processor, "images_kwargs", {}))


def _plain(value: Any) -> Any:
    """As it would be typed in YAML."""
    if isinstance(value, tuple):
        return list(value)
    return dict(value) if hasattr(value, "get") else value


def _are_alike(first: Chat, second: Chat, photo: Image.Image) -> bool:
    ours, theirs = _made_of(photo, first), _made_of(photo, second)
    return ours.keys() == theirs.keys() and all(torch.equal(ours[name], theirs[name]) for name in ours)


def _made_of(photo: Image.Image, chat: Chat) -> dict[str, torch.Tensor]:
    try:
        return {name: value for name, value in chat.inputs("Hello", photo).items() if torch.is_tensor(value)}
    except Exception:  # Refusing a photo is an outcome too.
        return {}
