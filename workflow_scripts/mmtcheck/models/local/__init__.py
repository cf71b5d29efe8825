"""A Hugging Face vision-language model or an adapter of one, by its name or from a folder."""

from pathlib import Path

from mmtcheck.errors import InputError
from mmtcheck.models.protocol import Model
from mmtcheck.models.system import Context, System


class LocalSystem(System):
    can_be_guided = True

    def fits(self) -> bool:
        return self.definition.model is not None

    def files(self) -> list[str]:
        from mmtcheck.models.local.sources import ADAPTER_CONFIG, base_of

        names = [str(self.definition.model)]
        if (adapter_config := Path(names[0], ADAPTER_CONFIG)).exists():
            names.append(base_of(adapter_config)[0])
        return [name for name in names if Path(name).is_dir()]

    def gpus(self) -> int:
        return 1 + max((place for place in self.definition.memory_shares if isinstance(place, int)), default=0)

    def host_bytes(self) -> float:
        """All its weights, since they pass through the host, and stay there if the GPU is too small."""
        from mmtcheck.models.local.sources import bytes_needed

        definition, on_gpu = self.definition, self.settings.compute.device.startswith("cuda")
        if definition.max_memory:
            return definition.memory_shares.get("cpu", 0)
        in_float32 = definition.precision == "float32" or (definition.precision == "auto" and not on_gpu)
        try:
            return bytes_needed(str(definition.model), definition.revision, 4 if in_float32 else 2)
        except Exception:  # A model that cannot be read is refused by its job, which names the cause.
            return 0

    def load(self, context: Context) -> Model:
        from mmtcheck.models.local.sources import find

        # First, so that a wrong name is refused without waiting for PyTorch to load.
        sources = find(str(self.definition.model), self.definition.revision)
        try:
            from mmtcheck.models.local.model import VisionLanguageModel
        except ModuleNotFoundError as error:
            raise InputError(
                f"A Hugging Face model needs the extra 'vlm', as there is no {error.name}. "
                "In mmtcheck's folder: pip install -e '.[vlm]'"
            ) from error
        return VisionLanguageModel(self.definition, sources, self.settings.asking.batch_size, context)
