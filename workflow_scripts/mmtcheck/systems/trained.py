"""The paper's models, trained here on either engine: one that is yet to be trained, or one that was saved."""

from pathlib import Path
from typing import TYPE_CHECKING

from mmtcheck.evaluation.runs import Run
from mmtcheck.evaluation.test_sets import TestSet
from mmtcheck.nmt.vocabulary import model_file
from mmtcheck.runtime.extensions import own_files
from mmtcheck.systems.interface import Needs, Supplies, System

if TYPE_CHECKING:
    from mmtcheck.systems.engine import Engine


class TrainedSystem(System):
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

    def files(self) -> list[str]:
        return [str(self._saved)] if self._saved else own_files(self.definition.fusion or "")

    def engine(self, supplies: Supplies) -> "Engine":
        from mmtcheck.systems.engine import Engine

        return Engine(self, supplies)

    def answer(self, test: TestSet, supplies: Supplies) -> Run:
        return self.engine(supplies).answer(test)


class FairseqSystem(TrainedSystem):
    def fits(self) -> bool:
        return self.settings.engine == "fairseq" and super().fits()

    def engine(self, supplies: Supplies) -> "Engine":
        from mmtcheck.systems.fairseq.engine import FairseqEngine

        return FairseqEngine(self, supplies)
