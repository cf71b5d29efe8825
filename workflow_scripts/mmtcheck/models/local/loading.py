"""Loads a model and its PEFT adapter, if any, with one clear message for each way in which that can fail."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
import transformers
from safetensors import SafetensorError

from mmtcheck.errors import InputError, StepError
from mmtcheck.models.local.placement import Weights
from mmtcheck.models.local.sources import Source, Sources
from mmtcheck.net.failures import OUT_OF_MEMORY, PASSING
from mmtcheck.runtime import hub
from mmtcheck.runtime.products import with_fast_products

BITSANDBYTES_SHARE = 0.9  # transformers keeps the rest for quantising, also where that is done already.
ATTENTION_LAYERS = {"full_attention", "sliding_attention"}
PROCESSOR_FILES = ("processor_config.json", "preprocessor_config.json")
ADAPTER_WEIGHTS = "adapter_model.safetensors"


def first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__


def is_out_of_memory(error: Exception) -> bool:
    """PyTorch has an error of its own for a GPU, and only a message for a CPU."""
    return isinstance(error, MemoryError | torch.OutOfMemoryError) or bool(re.search(OUT_OF_MEMORY, str(error), re.I))


def may_pass(error: Exception) -> bool:
    """Whether it tells of the machine's state, and so nothing of the input."""
    return is_out_of_memory(error) or isinstance(error, OSError) or bool(PASSING.search(str(error)))


@contextmanager
def _loading(source: Source) -> Iterator[None]:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        yield
    except InputError:
        raise
    except (OSError, ValueError, ImportError, RuntimeError, SafetensorError) as error:
        if is_out_of_memory(error):
            raise StepError(
                f"Memory ran out while {source.name} was loading, perhaps as another job took it. "
                "Lower `compute: jobs_per_gpu`, or the weights' share by --max-memory."
            ) from error
        if "trust_remote_code" in str(error):
            raise InputError(
                f"The model {source.name} would run code of its own. If you trust that, add --trust-remote-code."
            ) from error
        raise InputError(f"Cannot load the model {source.name}: {first_line(error)}") from error


def load_config(source: Source, trust: bool) -> Any:
    with _loading(source):
        config = transformers.AutoConfig.from_pretrained(source.name, trust_remote_code=trust, **source.where)
        is_known = type(config) in transformers.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING
    if not is_known and "AutoModelForImageTextToText" not in getattr(config, "auto_map", ()):
        raise InputError(
            f"The model {source.name} is a '{config.model_type}', which does not write text from a photo and a prompt."
        )
    return config


def has_only_attention(config: Any) -> bool:
    """Whether a token reaches later ones by attention alone, and not by a convolution or a recurrence."""
    text = config.get_text_config()
    kinds = getattr(text, "layer_types", None) or getattr(text, "layers_block_type", None) or ()
    return set(kinds) <= ATTENTION_LAYERS


def load_processor(sources: Sources, trust: bool) -> Any:
    """An adapter's processor, tokeniser or template takes precedence over the base's, as it was trained with them."""
    adapter = sources.adapter
    source = adapter if adapter and any(map(adapter.file, PROCESSOR_FILES)) else sources.base
    if source is not adapter:
        source.make_whole(hub.PROCESSOR, hub.VOCABULARY)
    with _loading(source):
        processor = transformers.AutoProcessor.from_pretrained(source.name, trust_remote_code=trust, **source.where)
    if adapter and source is not adapter:
        with _loading(adapter):
            if adapter.file("tokenizer_config.json"):
                processor.tokenizer = transformers.AutoTokenizer.from_pretrained(
                    adapter.name, trust_remote_code=trust, **adapter.where
                )
            if template := adapter.file("chat_template.jinja"):
                processor.chat_template = template.read_text(encoding="utf-8")
    if not getattr(processor, "chat_template", None):
        raise _no_chat_model(source)
    return processor


def weights_of(sources: Sources, config: Any, trust: bool, dtype: torch.dtype) -> Weights:
    """Only a quantised model's checkpoint tells its size. Any other is counted as built, which needs no network."""
    base = sources.base
    of_adapter = "an adapter cannot act on weights that are offloaded" if sources.adapter else ""
    for part in (config, config.get_text_config()):
        if quantisation := getattr(part, "quantization_config", None):
            weights = Weights(base.name, base.checkpoint_bytes(dtype.itemsize), why_not_offloaded=of_adapter)
            if quantisation.get("quant_method") != "bitsandbytes":
                return weights
            return weights._replace(why_not_offloaded="bitsandbytes cannot offload", share_used=BITSANDBYTES_SHARE)
    with _loading(base), torch.device("meta"):
        empty = transformers.AutoModelForImageTextToText.from_config(config, trust_remote_code=trust)
    return Weights(base.name, dtype.itemsize * empty.num_parameters(), dtype.itemsize > 2, of_adapter)


def load_network(sources: Sources, config: Any, trust: bool, dtype: torch.dtype, places: Mapping[str, Any]) -> Any:
    """`places` are the arguments that say where the weights go. They are loaded straight to there."""
    base, adapter = sources.base, sources.adapter
    if config.is_encoder_decoder:
        raise _no_chat_model(base)
    if adapter:
        adapter.make_whole([ADAPTER_WEIGHTS])
    with _loading(adapter or base):
        peft_config = _adapter_config(adapter) if adapter else None  # Checked before the base is downloaded.
    base.make_whole(hub.SAFE_WEIGHTS)
    kind: Any = transformers.AutoModelForImageTextToText
    with _loading(base):
        network, found = kind.from_pretrained(
            base.name,
            dtype=dtype,
            use_safetensors=True,
            output_loading_info=True,
            trust_remote_code=trust,
            **places,
            **base.where,
        )
    if missing := found["missing_keys"]:  # transformers would initialise them at random.
        raise InputError(f"{base.name} lacks {len(missing):,} weights, such as {min(missing)}.")
    if adapter:
        with _loading(adapter):
            network = _with_adapter(network, adapter, peft_config)
    network.register_forward_hook(partial(_require_numbers, base.name))
    return with_fast_products(network).eval()


def _require_numbers(name: str, network: Any, inputs: object, output: Any) -> None:
    """The best of logits that have overflowed would pass for an answer."""
    if not output.logits.max() < torch.inf:
        advice = " It overflows in float16, so give --precision float32." if network.dtype == torch.float16 else ""
        raise InputError(f"The model {name} gives NaN or infinity.{advice}")


def is_offloaded(network: Any) -> bool:
    """Whether some weights stay on the disk, or in the host's memory, until a pass needs them."""
    return any(weight.is_meta for weight in network.parameters())


def input_device(network: Any) -> torch.device:
    """If its first weights are offloaded, they are on no device, and the network moves its inputs itself."""
    return torch.device("cpu") if network.device.type == "meta" else network.device


def _adapter_config(adapter: Source) -> Any:
    try:
        import peft
    except ModuleNotFoundError as error:
        raise InputError(
            f"The adapter {adapter.name} needs the extra 'vlm', as there is no {error.name}. "
            "In mmtcheck's folder: pip install -e '.[vlm]'"
        ) from error
    if not (weights := adapter.file(ADAPTER_WEIGHTS)):
        raise InputError(f"The adapter {adapter.name} has no {ADAPTER_WEIGHTS}. Save it with safe_serialization=True.")
    try:
        config = peft.PeftConfig.from_pretrained(str(weights.parent))
    except (KeyError, TypeError) as error:
        raise InputError(f"PEFT {peft.__version__} does not know the kind of the adapter {adapter.name}.") from error
    if config.is_prompt_learning or getattr(config, "alora_invocation_tokens", None):
        raise InputError(
            f"The adapter {adapter.name} acts on the prompt, and not only on the weights. "
            "Wrap it in a function, as docs/models.md shows."
        )
    return config


def _with_adapter(network: Any, adapter: Source, config: Any) -> Any:
    import peft

    if is_offloaded(network):  # PEFT would lose the adapter's weights for those.
        raise InputError(
            f"The adapter {adapter.name} needs its whole base on the GPUs, or in the memory of a machine without any. "
            "Merge it into its base, or take a quantised base."
        )
    wrapped = peft.PeftModel(network, config)
    folder = str(adapter.file(ADAPTER_WEIGHTS)).removesuffix(ADAPTER_WEIGHTS)
    found = wrapped.load_adapter(folder, "default", torch_device="cpu")
    # PEFT ignores weights that do not match, so the base model would be evaluated as if it were the adapter.
    if unmatched := [*found.missing_keys, *found.unexpected_keys]:
        raise InputError(
            f"The adapter {adapter.name} does not fit its base: {len(unmatched):,} weights have no counterpart, "
            f"such as {min(unmatched)}."
        )
    # Added to a weight of 16 bits or fewer, a small change would be rounded away.
    can_merge = all(weight.dtype == torch.float32 for weight in network.parameters())
    return wrapped.merge_and_unload() if can_merge else wrapped.get_base_model()


def _no_chat_model(source: Source) -> InputError:
    return InputError(f"The model {source.name} is no chat model. Wrap it in a function, as docs/models.md shows.")
