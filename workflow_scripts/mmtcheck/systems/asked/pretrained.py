"""A Hugging Face vision-language model, by its name or from a folder."""

from pathlib import Path

from mmtcheck.errors import InputError
from mmtcheck.systems.asked.questions import Model
from mmtcheck.systems.asked.system import AskedSystem
from mmtcheck.systems.interface import Supplies


class PretrainedSystem(AskedSystem):
    def fits(self) -> bool:
        return self.definition.model is not None

    def files(self) -> list[str]:
        return [str(self.definition.model)] if Path(str(self.definition.model)).is_dir() else []

    def model(self, supplies: Supplies) -> Model:
        try:
            from mmtcheck.systems.asked.vlm.model import VisionLanguageModel
        except ModuleNotFoundError as error:
            raise InputError(
                f"A Hugging Face model needs the extra 'vlm', as there is no {error.name}. "
                "In mmtcheck's folder: pip install -e '.[vlm]'"
            ) from error
        return VisionLanguageModel(self.definition, self.settings.asking.batch_size, supplies)
