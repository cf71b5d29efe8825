"""fairseq's translation task, with each sentence's image features in the batch."""

import json
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from fairseq.data import BaseWrapperDataset
from fairseq.tasks import register_task
from fairseq.tasks.translation import TranslationConfig, TranslationTask


@lru_cache(maxsize=400)
def _mapped(path: Path) -> np.ndarray:
    return np.load(path, mmap_mode="r")


class WithImages(BaseWrapperDataset):
    def __init__(self, dataset: Any, names: list[str], index: Path, kind: str) -> None:
        super().__init__(dataset)
        self._names, self._folder, self._kind = names, index.parent, kind
        self._index = json.loads(index.read_bytes())

    def collater(self, samples: list[Any]) -> Any:
        batch = self.dataset.collater(samples)
        if samples:
            features = np.stack([self._features(self._names[number]) for number in batch["id"].tolist()])
            batch["net_input"]["image"] = torch.from_numpy(features).float()
        return batch

    def _features(self, name: str) -> np.ndarray:
        number, row = self._index["photos"][name]
        shard = self._index["shards"][number]
        values = _mapped(self._folder / shard[self._kind])[row]
        if self._kind == "pooled":
            return values.ravel()
        return values.reshape(shard["grid_channels"], -1).T if "grid_channels" in shard else values


@dataclass
class ImageTranslationConfig(TranslationConfig):
    feature_index: str = field(default="", metadata={"help": "from `mmtcheck features`"})
    feature_kind: str = field(default="", metadata={"help": "pooled or grid"})


@register_task("image_translation", dataclass=ImageTranslationConfig)
class ImageTranslationTask(TranslationTask):
    def load_dataset(self, split: str, *args: Any, **options: Any) -> None:
        super().load_dataset(split, *args, **options)
        if self.cfg.feature_kind:
            names = Path(self.cfg.data, f"{split}.images").read_text("utf-8").split("\n")
            index = Path(self.cfg.feature_index)
            self.datasets[split] = WithImages(self.datasets[split], names, index, self.cfg.feature_kind)
