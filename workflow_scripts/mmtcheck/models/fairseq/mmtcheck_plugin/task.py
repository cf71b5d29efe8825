"""fairseq's translation task, with each sentence's image features in the batch."""

import hashlib
import json
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from fairseq.data import BaseWrapperDataset
from fairseq.tasks import register_task
from fairseq.tasks.translation import TranslationConfig, TranslationTask


@lru_cache(maxsize=400)
def _mapped(path: Path) -> np.ndarray:
    return np.load(path, mmap_mode="r")


class WithImages(BaseWrapperDataset):
    def __init__(self, dataset: Any, names: list[str], settings: "ImageTranslationConfig") -> None:
        super().__init__(dataset)
        index = Path(settings.feature_index)
        self._names, self._folder, self._kind, self._settings = names, index.parent, settings.feature_kind, settings
        self._index = json.loads(index.read_bytes())

    def collater(self, samples: list[Any]) -> Any:
        batch = self.dataset.collater(samples)
        if samples:
            features = np.stack([self._seen(self._names[number]) for number in batch["id"].tolist()])
            image = torch.from_numpy(features).float()
            if self._settings.unit_features:
                image = F.normalize(image, dim=-1).half().float()  # Our engine keeps features in float16.
            batch["net_input"]["image"] = image
        return batch

    def _seen(self, name: str) -> np.ndarray:
        features = self._features(name)
        if not self._settings.noise:
            return features
        chance = np.random.default_rng(int.from_bytes(hashlib.sha256(name.encode()).digest(), "big"))
        return chance.standard_normal(features.shape, np.float32).astype(np.float16)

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
    unit_features: bool = field(default=False, metadata={"help": "scale each vector to length 1"})
    noise: bool = field(default=False, metadata={"help": "noise in place of the features"})


@register_task("image_translation", dataclass=ImageTranslationConfig)
class ImageTranslationTask(TranslationTask):
    def load_dataset(self, split: str, *args: Any, **options: Any) -> None:
        super().load_dataset(split, *args, **options)
        if self.cfg.feature_kind:
            names = Path(self.cfg.data, f"{split}.images").read_text("utf-8").split("\n")
            self.datasets[split] = WithImages(self.datasets[split], names, self.cfg)
