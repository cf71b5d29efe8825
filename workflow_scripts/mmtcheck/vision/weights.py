"""Where a backbone's weights lie: in a folder, in Hugging Face's cache, or on its hub."""

from pathlib import Path

from mmtcheck.errors import InputError, suggest
from mmtcheck.runtime.hub import CONFIG, PROCESSOR, WEIGHTS, files_of_part, whole_copy
from mmtcheck.settings.sections import Features
from mmtcheck.storage.files import file_sha256, fingerprint, read_json

DESCRIPTIONS = ["config.json", "preprocessor_config.json", "processor_config.json"]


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
    folder = whole_copy(settings.backbone, [CONFIG, WEIGHTS])
    return folder if is_saved_by_timm(folder) else whole_copy(settings.backbone, [PROCESSOR], folder.name)


def is_saved_by_timm(folder: Path) -> bool:
    """Else transformers saved it, and it has a processor too."""
    return "architecture" in read_json(folder / "config.json")


def files_of(folder: Path) -> list[Path]:
    """The files in a model's folder that determine its features."""
    return [folder / name for name in DESCRIPTIONS if (folder / name).exists()] + files_of_part(folder, WEIGHTS)


def weights_digest(weights: Path) -> str:
    return fingerprint(list(map(file_sha256, files_of(weights)))) if weights.is_dir() else file_sha256(weights)


def _timm_file(backbone: str) -> Path:
    import timm

    check_timm_name(backbone, pretrained=True)
    repository = timm.models.get_pretrained_cfg_value(backbone, "hf_hub_id")
    if repository in (None, "", "timm/"):
        repository = f"timm/{backbone}"
    file = timm.models.get_pretrained_cfg_value(backbone, "hf_hub_filename") or "model.safetensors"
    file = file.replace("pytorch_model.bin", "model.safetensors")
    return whole_copy(repository, [[file]]) / file
