"""Where a backbone's weights lie: in a folder, in Hugging Face's cache, or on its hub."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from huggingface_hub import hf_hub_download, snapshot_download, try_to_load_from_cache

from mmtcheck.errors import InputError, StepError, suggest
from mmtcheck.settings.sections import Features
from mmtcheck.storage.files import file_sha256, fingerprint

DESCRIPTIONS = ["config.json", "preprocessor_config.json", "processor_config.json"]
# In the order of preference. PyTorch reads the second kind without running its pickle.
WEIGHTS = ["model*.safetensors*", "pytorch_model*.bin*"]


def check_timm_name(backbone: str, pretrained: bool) -> None:
    import timm

    known = timm.list_pretrained() + timm.list_models(pretrained=pretrained)
    if backbone not in known and not (timm.is_model(backbone) and "." not in backbone and not pretrained):
        hint = suggest(backbone, known)
        raise InputError(f"timm has no model '{backbone}'. {hint if len(hint) < 200 else 'See timm.list_models().'}")


def find_weights(settings: Features) -> Path | None:
    """A file for a timm name, or None if it is not pretrained. For any other backbone, a folder."""
    if settings.is_timm_name:
        return _timm_file(settings.backbone) if settings.pretrained else None
    if (folder := Path(settings.backbone)).is_dir():
        return folder
    with suppress(Exception):  # It is not in the cache, or only in part.
        folder = Path(snapshot_download(settings.backbone, local_files_only=True, allow_patterns=DESCRIPTIONS))
        if _files(folder, WEIGHTS) and (folder / "config.json").exists():
            return folder
    with _fetching(settings.backbone, settings.backbone):
        for weights in WEIGHTS:
            folder = Path(snapshot_download(settings.backbone, allow_patterns=[*DESCRIPTIONS, weights]))
            if _files(folder, WEIGHTS):
                break
    return folder


def files_of(folder: Path) -> list[Path]:
    """The files in a model's folder that determine its features."""
    return _files(folder, DESCRIPTIONS) + (_files(folder, WEIGHTS[:1]) or _files(folder, WEIGHTS))


def weights_digest(weights: Path) -> str:
    return fingerprint(list(map(file_sha256, files_of(weights)))) if weights.is_dir() else file_sha256(weights)


def _files(folder: Path, patterns: list[str]) -> list[Path]:
    return [path for pattern in patterns for path in sorted(folder.glob(pattern))]


def _timm_file(backbone: str) -> Path:
    import timm

    check_timm_name(backbone, pretrained=True)
    repository = timm.models.get_pretrained_cfg_value(backbone, "hf_hub_id")
    if repository in (None, "", "timm/"):
        repository = f"timm/{backbone}"
    file = timm.models.get_pretrained_cfg_value(backbone, "hf_hub_filename") or "model.safetensors"
    file = file.replace("pytorch_model.bin", "model.safetensors")
    cached = try_to_load_from_cache(repository, file)
    with _fetching(backbone, repository):
        return Path(cached if isinstance(cached, str) else hf_hub_download(repository, file))


@contextmanager
def _fetching(backbone: str, repository: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # The hub's client raises its HTTP library's errors as well as its own.
        raise StepError(
            f"Cannot fetch the weights of {backbone} from huggingface.co/{repository} ({type(error).__name__}), "
            "and it is no folder. Run this once with a network, or choose another `backbone`."
        ) from error
