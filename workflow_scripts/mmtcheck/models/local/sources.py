"""Where a model's files are, and which version of them. No weights are fetched for that."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from huggingface_hub import (
    errors,
    file_exists,
    get_local_safetensors_metadata,
    get_safetensors_metadata,
    hf_hub_download,
)

from mmtcheck.errors import InputError, StepError
from mmtcheck.runtime.hub import SAFE_WEIGHTS, Part, cached_with, whole_copy
from mmtcheck.storage.files import file_sha256, fingerprint, users_files

CONFIG, ADAPTER_CONFIG = "config.json", "adapter_config.json"
WHOLE_WEIGHTS = ("model.safetensors", "model.safetensors.index.json")
FLOATS = ("F16", "BF16", "F32", "F64")  # Loading converts these, and leaves quantised weights as they are.
WORKING_ROOM = 1.15  # the memory needed, as a multiple of the weights' size


@dataclass(frozen=True)
class Source:
    """A folder with its checksum, or a name on the hub with its commit."""

    name: str
    revision: str

    @property
    def is_folder(self) -> bool:
        return Path(self.name).is_dir()

    @property
    def where(self) -> dict[str, Any]:
        """The arguments that make `from_pretrained` load this revision."""
        return {} if self.is_folder else {"revision": self.revision}

    def file(self, name: str) -> Path | None:
        if self.is_folder:
            return Path(self.name, name) if Path(self.name, name).exists() else None
        try:
            return Path(hf_hub_download(self.name, name, revision=self.revision))
        except errors.EntryNotFoundError:
            return None

    def make_whole(self, *parts: Part) -> None:
        """Mends the hub's cache, and fetches what it lacks of these parts."""
        if not self.is_folder:
            whole_copy(self.name, parts, self.revision)

    def checkpoint_bytes(self, bytes_per_float: int) -> int:
        """What its weights take once loaded, by the headers of their files."""
        folder = Path(self.name) if self.is_folder else cached_with(self.name, SAFE_WEIGHTS, self.revision)
        try:
            found = (
                get_local_safetensors_metadata(folder) if folder else get_safetensors_metadata(self.name, **self.where)
            )
        except Exception as error:  # The hub's client raises its HTTP library's errors as well as its own.
            kind = InputError if folder else StepError
            raise kind(f"Cannot read the size of {self.name} from its model.safetensors: {error}") from error
        return sum(
            count * bytes_per_float if stored in FLOATS else count * _bits(stored) // 8
            for stored, count in found.parameter_count.items()
        )

    def has_whole_model(self) -> bool:
        if self.is_folder:
            return any(map(self.file, WHOLE_WEIGHTS))
        return bool(self.file(CONFIG)) and any(file_exists(self.name, name, **self.where) for name in WHOLE_WEIGHTS)


def _bits(dtype: str) -> int:
    """Of a type of safetensors, such as U8, F8_E4M3 or BOOL."""
    return int(number[0]) if (number := re.search(r"\d+", dtype)) else 8


@dataclass(frozen=True)
class Sources:
    base: Source
    adapter: Source | None = None


def find(name: str, revision: str | None) -> Sources:
    source = _source(name, revision)
    if not (config := source.file(ADAPTER_CONFIG)):
        return Sources(source)
    if source.has_whole_model():
        raise InputError(
            f"{name} holds both a whole model and {ADAPTER_CONFIG}, so it is unclear whether the adapter is merged "
            "already. Give a folder with only one of them."
        )
    try:
        base = _source(*base_of(config))
    except InputError as error:
        raise InputError(
            f"Cannot find the base of the adapter {name}, which is base_model_name_or_path in its {ADAPTER_CONFIG}. "
            f"{error}"
        ) from error
    if base.file(ADAPTER_CONFIG):
        raise InputError(f"The base of the adapter {name}, {base.name}, is an adapter too. Merge that one first.")
    return Sources(base, source)


def bytes_needed(name: str, revision: str | None, bytes_per_float: int) -> float:
    """The memory to run a model, or an adapter's base. Unlike `find`, this does not read a folder's weights."""
    source = Source(name, revision or "main")
    if config := source.file(ADAPTER_CONFIG):
        name, revision = base_of(config)
        source = Source(name, revision or "main")
    return WORKING_ROOM * source.checkpoint_bytes(bytes_per_float)


def base_of(adapter_config: Path) -> tuple[str, str | None]:
    """The name and the revision of the model that an adapter was trained on."""
    try:
        config = json.loads(adapter_config.read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read {adapter_config}: {error}") from error
    if not isinstance(config, dict) or not (name := config.get("base_model_name_or_path")):
        raise InputError(f"{adapter_config} names no base model.")
    return str(name), config.get("revision")


def _source(name: str, revision: str | None) -> Source:
    folder = Path(name)
    if not folder.is_dir():
        source = Source(name, _commit(name, revision))
        source.make_whole()
        return source
    if not (folder / CONFIG).exists() and not (folder / ADAPTER_CONFIG).exists():
        raise InputError(f"{name} is no model: it has neither {CONFIG}, {ADAPTER_CONFIG} nor model.safetensors.")
    checksums = {str(path.relative_to(folder)): file_sha256(path) for path in users_files(folder)}
    return Source(name, fingerprint(checksums))


def _commit(name: str, revision: str | None) -> str:
    try:
        try:
            return Path(hf_hub_download(name, CONFIG, revision=revision)).parent.name
        except errors.EntryNotFoundError:
            return Path(hf_hub_download(name, ADAPTER_CONFIG, revision=revision)).parent.name
    except Exception as error:  # The hub's client raises its HTTP library's errors as well as its own.
        status = getattr(getattr(error.__cause__ or error, "response", None), "status_code", None)
        if isinstance(error, errors.GatedRepoError):
            raise InputError(
                f"The model {name} is gated. Accept its terms on Hugging Face, and log in with `hf auth login`."
            ) from error
        if isinstance(error, errors.HFValidationError | errors.RepositoryNotFoundError) or status in (401, 403, 404):
            at = f" at {revision}" if revision else ""
            raise InputError(
                f"There is no model '{name}'{at}, neither as a folder nor open to you on Hugging Face. "
                "An endpoint's model needs --url, and a function is written module:function."
            ) from error
        raise StepError(
            f"Cannot reach Hugging Face for {name} ({type(error).__name__}). Run this once with a network."
        ) from error
