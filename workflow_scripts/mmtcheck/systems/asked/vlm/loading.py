"""Loading a model, with one clear message for each way in which that can fail."""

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
from mmtcheck.systems.asked.vlm.adapters import adapted, adapter_config
from mmtcheck.systems.asked.vlm.sources import Source, Sources
from mmtcheck.systems.asked.vlm.tuning import tuned

WORKING_ROOM = 1.15
CGROUP_LIMIT = Path("/sys/fs/cgroup/memory.max")
ATTENTION_LAYERS = {"full_attention", "sliding_attention"}
PROCESSOR_FILES = ("processor_config.json", "preprocessor_config.json")


def first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__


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
    """What an adapter brings of a processor is what it was trained with, and goes before its base's."""
    adapter = sources.adapter
    source = adapter if adapter and any(map(adapter.file, PROCESSOR_FILES)) else sources.base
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
    with _loading(adapter or base):
        adapting = adapter_config(adapter) if adapter else None  # It may be refused, so before any weights come.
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
    if missing := found["missing_keys"]:  # transformers would draw them at random.
        raise InputError(f"{base.name} lacks {len(missing):,} weights, such as {min(missing)}.")
    if adapter:
        with _loading(adapter):
            network = adapted(network, adapter, adapting)
    return tuned(network.to(device).eval())


def release_memory() -> None:
    """Hands back what earlier models took. The allocators would keep it for themselves."""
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
