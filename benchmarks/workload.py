"""The work that engines.py gives to both engines. As a script, it is our engine's timed training."""

import json
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import torch

from measure import MMTCHECK, measure
from mmtcheck.corpora.parallel import read_splits
from mmtcheck.corpora.rows import TEST, TRAIN, Row, read_rows, write_rows
from mmtcheck.nmt.batching import Example, make_batches
from mmtcheck.nmt.checkpoints import ModelCard, save_model
from mmtcheck.nmt.fast.gradients import backward_passes, feed
from mmtcheck.nmt.fusion import features_read_by
from mmtcheck.nmt.recipe import Adam
from mmtcheck.nmt.training import learn_from
from mmtcheck.nmt.vocabulary import CODEC_FILE, PAIRS_FILE, CodecSpec, Vocabulary
from mmtcheck.runtime.hardware import set_up
from mmtcheck.settings.sections import PUBLISHED_FEATURES, Settings
from mmtcheck.settings.studies import load_settings, load_study
from mmtcheck.vision.features import FeatureIndex, ImageFeatures, Shard

ARCHITECTURES = ("transformer", "gated", "concat", "selective")
IN_THE_PAPER = ARCHITECTURES[:3]
PHOTOS, TIMED_BATCHES = 256, 8


@dataclass(frozen=True)
class Workload:
    folder: Path

    @classmethod
    def prepare(cls, folder: Path, data_dir: str) -> Self:
        given = load_study({"study": "multi30k", "data_dir": data_dir}).corpus_definitions["multi30k"].parallel or {}
        return cls.of(folder, read_splits({TRAIN: given[TRAIN], TEST: given["test2016"]}))

    @classmethod
    def of(cls, folder: Path, rows: Iterable[Row]) -> Self:
        """With synthetic features, for photos that are named by their numbers."""
        write_rows(folder / "pairs.tsv", rows)
        measure([*MMTCHECK, "prepare", folder / "pairs.tsv", "-o", folder, "--languages", "en", "de"])
        shard, rng = Shard(folder / "pooled.npy", folder / "grid.npy"), np.random.default_rng(0)
        np.save(shard.pooled, rng.random((PHOTOS, 2048), np.float32).astype(np.float16) / 4)
        np.save(shard.grid, rng.random((PHOTOS, 196, 1024), np.float32).astype(np.float16) / 4)
        FeatureIndex(PUBLISHED_FEATURES, {str(row): (shard, row) for row in range(PHOTOS)}).save(folder / "index.json")
        return cls(folder)

    @property
    def index(self) -> Path:
        return self.folder / "index.json"

    @cached_property
    def settings(self) -> Settings:
        """A briefly trained model repeats itself now and then, which should not be most of the work."""
        return load_settings({"search": {"max_length": 50}})

    @cached_property
    def examples(self) -> list[Example]:
        encode = Vocabulary(self.card("transformer").codec.vocabulary).encode
        rows = [row for row in read_rows(self.folder / PAIRS_FILE) if row.split == TRAIN]
        return [
            Example(encode(r.source.split()), encode(r.caption.split()), str(n % PHOTOS)) for n, r in enumerate(rows)
        ]

    @cached_property
    def timed_batches(self) -> list[list[Example]]:
        """Sentences from all over an epoch, short to long, in the batches that both engines form of them."""
        tokens = self.settings.training.batch_tokens
        epoch = make_batches(self.examples, tokens, 1)
        chosen = epoch[len(epoch) // TIMED_BATCHES // 2 :: len(epoch) // TIMED_BATCHES][:TIMED_BATCHES]
        return make_batches([example for batch in chosen for example in batch], tokens, 1)

    @property
    def test_text(self) -> tuple[list[str], list[str]]:
        rows = [row for row in read_rows(self.folder / "pairs.tsv") if row.split == TEST]
        return [row.source for row in rows], [row.caption for row in rows]

    def images(self, system: str) -> ImageFeatures | None:
        kind = features_read_by(self.settings.system_definitions[system])
        return ImageFeatures(self.index, kind) if kind else None

    def card(self, system: str) -> ModelCard:
        settings, images, codec = self.settings, self.images(system), CodecSpec.load(self.folder / CODEC_FILE)
        encoder = (PUBLISHED_FEATURES, images.shape[-1]) if images else (None, 0)
        return ModelCard(settings.system_definitions[system], 1, settings.model, settings.training, codec, *encoder)

    def operations_per_token(self, system: str) -> float:
        """Of the text's linear layers, the output layer and the image's projection. Attention is not counted."""
        examples = [example for batch in self.timed_batches for example in batch]
        source, target = sum(len(e.source) for e in examples), sum(len(e.target) for e in examples)
        total = 0
        for name, weight in self.card(system).build().named_parameters():
            if name == "fusion.project.weight":
                total += 4 * weight.numel() * len(examples) * (1 if system == "gated" else 196)
            elif weight.dim() == 2:
                on_source = name.startswith(("encoder", "fusion")) or ".key_value" in name
                total += 6 * weight.numel() * (source if on_source else target)
        return total / target

    def learn(self, card: ModelCard, system: str, batches: Sequence[list[Example]], report: bool) -> torch.nn.Module:
        torch.manual_seed(card.seed)
        network = card.build()
        optimiser = Adam(network, card.training)
        for batch, parts in zip(batches, feed(batches, self.images(system), network.device), strict=True):
            learn_from(backward_passes([parts], network, card.objective), optimiser)
            if report:
                print(json.dumps({"wpb": sum(len(example.target) for example in batch)}), flush=True)
        return network

    def brief_model(self, system: str = "gated", updates: int = 400) -> Path:
        """In small batches, of which an epoch has some 650. 400 give translations of about the right length."""
        if not (folder := self.folder / f"model-{system}").exists():
            recipe = self.settings.training.model_copy(update={"warmup_updates": 150, "learning_rate": 0.002})
            card = replace(
                self.card(system), training=recipe, shape=self.settings.model.model_copy(update={"dropout": 0})
            )
            batches = make_batches(self.examples, 768, 1)
            order = np.resize(np.random.default_rng(0).permutation(len(batches)), updates)
            chosen = [batches[number] for number in order]
            save_model(folder, card, self.learn(card, system, chosen, report=False).state_dict())
        return folder


if __name__ == "__main__":
    set_up("cpu", int(sys.argv[3]))
    work = Workload(Path(sys.argv[1]))
    work.learn(work.card(sys.argv[2]), sys.argv[2], work.timed_batches, report=True)
