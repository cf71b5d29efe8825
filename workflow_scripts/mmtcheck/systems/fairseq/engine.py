"""fairseq in the place of our own training and search."""

from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

from torch import Tensor

from mmtcheck.nmt.batching import Example
from mmtcheck.nmt.checkpoints import Checkpoints, Epoch, ModelCard
from mmtcheck.systems.engine import Engine
from mmtcheck.systems.fairseq.commands import Fairseq


class FairseqEngine(Engine):
    def _fairseq(self, card: ModelCard, folder: Path) -> Fairseq:
        return Fairseq(self.system.settings.fairseq.python, card, folder, self.supplies.device, self.supplies.threads)

    def learn(
        self, card: ModelCard, training: list[Example], validation: list[Example], checkpoints: Checkpoints
    ) -> tuple[dict[str, Tensor], list[Epoch]]:
        return self._fairseq(card, checkpoints.folder).train(training, validation, self.supplies.features)

    def search(self, sources: list[list[int]], photos: Mapping[str, list[str]]) -> dict[str, list[list[int]]]:
        (network, card), search = self.model, self.system.settings.search
        with TemporaryDirectory() as scratch:
            fairseq = self._fairseq(card, Path(scratch))
            return fairseq.translate(network.state_dict(), sources, photos, self.supplies.features, search)
