"""Loads a model and its PEFT adapter, if any, with one clear message for each way in which that can fail."""

import ctypes
import gc
import platform
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil
import torch
import transformers
from safetensors import SafetensorError

from mmtcheck.errors import InputError
from mmtcheck.models.local.sources import Source, Sources
from mmtcheck.net.failures import PASSING
from mmtcheck.runtime import hub

WORKING_ROOM = 1.15  # the memory needed, as a multiple of the weights' size
CGROUP_LIMIT = Path("/sys/fs/cgroup/memory.max")
ATTENTION_LAYERS = {"full_attention", "sliding_attention"}
PROCESSOR_FILES = ("processor_config.json", "preprocessor_config.json")
ADAPTER_WEIGHTS = "adapter_model.safetensors"


def first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__


def may_pass(error: Exception) -> bool:
    """Whether it tells of the machine's state, and so nothing of the input."""
    is_of_the_machine = isinstance(error, MemoryError | OSError | torch.OutOfMemoryError)
    return is_of_the_machine or bool(PASSING.search(str(error)))


@contextmanager
def _loading(source: Source) -> Iterator[None]:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        yield
    except InputError:
        raise
    except (OSError, ValueError, ImportError, RuntimeError, SafetensorError) as error:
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


def require_room(source: Source, config: Any, trust: bool, dtype: torch.dtype, device: torch.device) -> None:
    with _loading(source), torch.device("meta"):
        empty = transformers.AutoModelForImageTextToText.from_config(config, trust_remote_code=trust)
    needed = WORKING_ROOM * dtype.itemsize * sum(weight.numel() for weight in empty.parameters())
    if needed > _free_bytes(device):
        release_memory()
    if needed > (free := _free_bytes(device)):
        halving = "Use --precision bfloat16, or serve" if needed / 2 < free and dtype.itemsize > 2 else "Serve"
        raise InputError(
            f"The model {source.name} needs about {needed / 1e9:,.1f} GB of memory, but {device} has "
            f"{free / 1e9:,.1f} GB free. {halving} it on a larger machine and give --url, or take a smaller model."
        )


def load_network(sources: Sources, config: Any, trust: bool, dtype: torch.dtype, device: torch.device) -> Any:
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
            **base.where,
        )
    if missing := found["missing_keys"]:  # transformers would initialise them at random.
        raise InputError(f"{base.name} lacks {len(missing):,} weights, such as {min(missing)}.")
    if adapter:
        with _loading(adapter):
            network = _with_adapter(network, adapter, peft_config)
    return network.to(device).eval()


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
            "Wrap it in a function, as docs/check.md shows."
        )
    return config


def _with_adapter(network: Any, adapter: Source, config: Any) -> Any:
    import peft

    wrapped = peft.PeftModel(network, config)
    found = wrapped.load_adapter(
        str(adapter.file(ADAPTER_WEIGHTS)).removesuffix(ADAPTER_WEIGHTS), "default", torch_device="cpu"
    )
    # PEFT ignores weights that do not match, so the base model would be evaluated as if it were the adapter.
    if unmatched := [*found.missing_keys, *found.unexpected_keys]:
        raise InputError(
            f"The adapter {adapter.name} does not fit its base: {len(unmatched):,} weights have no counterpart, "
            f"such as {min(unmatched)}."
        )
    # Added to a weight in bfloat16, a small change would be rounded away.
    return wrapped.merge_and_unload() if network.dtype == torch.float32 else wrapped.get_base_model()


def release_memory() -> None:
    """Returns the memory of earlier models and failed passes to the system. The allocators would keep it."""
    gc.collect()
    torch.cuda.empty_cache()
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def _free_bytes(device: torch.device) -> int:
    if device.type == "cuda":
        return torch.cuda.mem_get_info(device)[0]
    with suppress(OSError, ValueError):
        return min(psutil.virtual_memory().available, int(CGROUP_LIMIT.read_text()))
    return psutil.virtual_memory().available


def _no_chat_model(source: Source) -> InputError:
    return InputError(f"The model {source.name} is no chat model. Wrap it in a function, as docs/check.md shows.")
