"""A PEFT adapter, such as a LoRA, put into its base model."""

from typing import Any

import torch

from mmtcheck.errors import InputError
from mmtcheck.systems.asked.vlm.sources import Source

WEIGHTS = "adapter_model.safetensors"


def adapter_config(adapter: Source) -> Any:
    try:
        import peft
    except ModuleNotFoundError as error:
        raise InputError(
            f"The adapter {adapter.name} needs the extra 'vlm', as there is no {error.name}. "
            "In mmtcheck's folder: pip install -e '.[vlm]'"
        ) from error
    if not (weights := adapter.file(WEIGHTS)):
        raise InputError(f"The adapter {adapter.name} has no {WEIGHTS}. Save it with safe_serialization=True.")
    try:
        config = peft.PeftConfig.from_pretrained(str(weights.parent))
    except (KeyError, TypeError) as error:
        raise InputError(f"PEFT {peft.__version__} does not know the kind of the adapter {adapter.name}.") from error
    if config.is_prompt_learning or getattr(config, "alora_invocation_tokens", None):
        raise InputError(
            f"The adapter {adapter.name} acts on the prompt, and not only on the weights. "
            "Wrap it in a function, as docs/check.md shows."
        )
    return config


def adapted(network: Any, adapter: Source, config: Any) -> Any:
    import peft

    tuned = peft.PeftModel(network, config)
    found = tuned.load_adapter(str(adapter.file(WEIGHTS)).removesuffix(WEIGHTS), "default", torch_device="cpu")
    # PEFT goes on without them, and the base would be checked in the adapter's name.
    if odd := [*found.missing_keys, *found.unexpected_keys]:
        raise InputError(
            f"The adapter {adapter.name} does not fit its base: {len(odd):,} weights have no counterpart, "
            f"such as {min(odd)}."
        )
    # Added to a weight in bfloat16, a small change would be rounded away.
    return tuned.merge_and_unload() if network.dtype == torch.float32 else tuned.get_base_model()
