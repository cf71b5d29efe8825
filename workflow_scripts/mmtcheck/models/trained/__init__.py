"""The paper's models as systems: one that is yet to be trained, or one that was saved."""

from pathlib import Path

from mmtcheck.models.protocol import Model
from mmtcheck.models.system import Context, Needs, System
from mmtcheck.nmt.vocabulary import model_file
from mmtcheck.runtime.own_code import own_files


class TrainedSystem(System):
    takes_prompt = False

    @property
    def _saved(self) -> Path | None:
        return model_file(Path(self.definition.model)) if self.definition.model else None

    def fits(self) -> bool:
        return bool(self.definition.fusion or self._saved)

    @property
    def needs(self) -> Needs:
        if self.definition.model:
            return Needs.PHOTOS
        return Needs.TRAINING if self.definition.fusion == "none" else Needs.TRAINING | Needs.FEATURES

    @property
    def can_be_guided(self) -> bool:
        return self.settings.engine != "fairseq"

    def files(self) -> list[str]:
        return [str(self._saved)] if self._saved else own_files(self.definition.fusion or "")

    def load(self, context: Context) -> Model:
        from mmtcheck.models.trained.model import TrainedModel

        return TrainedModel(Path(str(self.definition.model)), self.settings, context)
