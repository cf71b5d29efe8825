"""Finding a model and loading it, with one clear message for each way in which that can fail."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil
import torch
import transformers
from huggingface_hub import errors, hf_hub_download

from mmtcheck.errors import InputError, StepError
from mmtcheck.runtime.bfloat16 import has_bfloat16
from mmtcheck.settings.sections import SystemDefinition
from mmtcheck.storage.files import file_sha256, fingerprint, users_files

WORKING_ROOM = 1.15
CGROUP_LIMIT = Path("/sys/fs/cgroup/memory.max")


def revision_of(definition: SystemDefinition) -> str:
    """The hub's commit, or a checksum of the folder."""
    name = str(definition.model)
    if (folder := Path(name)).is_dir():
        if not (folder / "config.json").exists():
            raise InputError(f"{name} is no model: it has neither config.json nor model.safetensors.")
        return fingerprint({str(path.relative_to(folder)): file_sha256(path) for path in users_files(folder)})
    try:
        return Path(hf_hub_download(name, "config.json", revision=definition.revision)).parent.name
    except Exception as error:  # The hub's client raises its HTTP library's errors as well as its own.
        status = getattr(getattr(error.__cause__ or error, "response", None), "status_code", None)
        if isinstance(error, errors.GatedRepoError):
            raise InputError(
                f"The model {name} is gated. Accept its terms on Hugging Face, and log in with `hf auth login`."
            ) from error
        if isinstance(error, errors.HFValidationError | errors.RepositoryNotFoundError) or status in (401, 403, 404):
            raise InputError(
                f"There is no model '{name}'{f' at {definition.revision}' * bool(definition.revision)}, neither as a "
                "folder nor open to you on Hugging Face. An endpoint's model needs --url, and a function is written "
                "module:function."
            ) from error
        raise StepError(
            f"Cannot reach Hugging Face for {name} ({type(error).__name__}). Run this once with a network."
        ) from error


def precision_of(definition: SystemDefinition, device: torch.device) -> str:
    if definition.precision != "auto":
        return definition.precision
    return "bfloat16" if has_bfloat16(device) else "float32"


def _free_bytes(device: torch.device) -> int:
    if device.type == "cuda":
        return torch.cuda.mem_get_info(device)[0]
    with suppress(OSError, ValueError):
        return min(psutil.virtual_memory().available, int(CGROUP_LIMIT.read_text()))
    return psutil.virtual_memory().available


def _require_room(name: str, empty: torch.nn.Module, dtype: torch.dtype, device: torch.device) -> None:
    needed, free = WORKING_ROOM * dtype.itemsize * sum(w.numel() for w in empty.parameters()), _free_bytes(device)
    if needed > free:
        halving = "Use --precision bfloat16, or serve" if needed / 2 < free and dtype.itemsize > 2 else "Serve"
        raise InputError(
            f"The model {name} needs about {needed / 1e9:,.1f} GB of memory, but {device} has {free / 1e9:,.1f} GB "
            f"free. {halving} it on a larger machine and give --url, or take a smaller model."
        )


def load(definition: SystemDefinition, revision: str, device: torch.device) -> tuple[Any, Any]:
    """The processor and the network. All that can be refused is, before any weights are fetched."""
    name, trust = str(definition.model), definition.trust_remote_code
    where: dict[str, Any] = {"trust_remote_code": trust} | ({} if Path(name).is_dir() else {"revision": revision})
    kind: Any = transformers.AutoModelForImageTextToText
    dtype = getattr(torch, precision_of(definition, device))
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        config = transformers.AutoConfig.from_pretrained(name, **where)
        if type(config) not in transformers.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING and kind.__name__ not in getattr(
            config, "auto_map", ()
        ):
            raise InputError(
                f"The model {name} is a '{config.model_type}', which does not write text from a photo and a prompt."
            )
        with torch.device("meta"):
            _require_room(name, kind.from_config(config, trust_remote_code=trust), dtype, device)
        processor = transformers.AutoProcessor.from_pretrained(name, **where)
        if config.is_encoder_decoder or not getattr(processor, "chat_template", None):
            raise InputError(f"The model {name} is no chat model. Wrap it in a function, as docs/check.md shows.")
        network, found = kind.from_pretrained(
            name, dtype=dtype, use_safetensors=True, output_loading_info=True, **where
        )
    except InputError:
        raise
    except (OSError, ValueError, ImportError, RuntimeError) as error:
        if "trust_remote_code" in str(error):
            raise InputError(
                f"The model {name} would run code of its own. If you trust that, add --trust-remote-code."
            ) from error
        raise InputError(f"Cannot load the model {name}: {str(error).strip().splitlines()[0]}") from error
    if found["missing_keys"]:  # transformers would draw them at random.
        raise InputError(f"{name} lacks {len(found['missing_keys']):,} weights, such as {min(found['missing_keys'])}.")
    # In tiles, one photo would cost as much as seventeen.
    tiles = {"do_image_splitting": False} if hasattr(processor.image_processor, "do_image_splitting") else {}
    for option, value in (tiles | definition.options).items():
        if not hasattr(processor.image_processor, option):
            raise InputError(f"The image processor of {name} has no option '{option}'.")
        setattr(processor.image_processor, option, value)
    return processor, network.to(device).eval()
