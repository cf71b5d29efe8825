"""Training and decoding through fairseq's own commands, from the same text and features as ours."""

import json
import math
import re
import subprocess
from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from mmtcheck.errors import InputError, StepError
from mmtcheck.models.fairseq.environment import HOW_TO_MAKE, PLUGIN, find_python, variables
from mmtcheck.nmt.batching import Example
from mmtcheck.nmt.checkpoints import Epoch, ModelCard
from mmtcheck.nmt.vocabulary import SPECIALS, Vocabulary
from mmtcheck.runtime.progress import log
from mmtcheck.settings.sections import FUSIONS_READ, Search
from mmtcheck.storage.files import read_lines, write_lines

SUMMARY = re.compile(r"\| (?:train|valid) \| (\{.*\})|\[(?:train|valid)\]\[INFO\] - (\{.*\})")
HYPOTHESIS = re.compile(r"H-(\d+)\t\S+\t(.*)")
SENTENCES_AT_ONCE = 128

# Our names of a layer's modules, and fairseq's.
MODULES = {
    "self_attention.query_key_value": ["self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"],
    "self_attention.output": ["self_attn.out_proj"],
    "self_norm": ["self_attn_layer_norm"],
    "cross_attention.query": ["encoder_attn.q_proj"],
    "cross_attention.key_value": ["encoder_attn.k_proj", "encoder_attn.v_proj"],
    "cross_attention.output": ["encoder_attn.out_proj"],
    "cross_norm": ["encoder_attn_layer_norm"],
    "feed_forward.0": ["fc1"],
    "feed_forward.2": ["fc2"],
    "final_norm": ["final_layer_norm"],
}


def _flags(**values: object) -> list[str]:
    """`a_b=1` becomes `--a-b 1`, True a bare flag, and None or False nothing."""
    words = []
    for name, value in values.items():
        if value is not None and value is not False:
            words += [f"--{name.replace('_', '-')}", *([] if value is True else [str(value)])]
    return words


class Fairseq:
    """`folder` gets fairseq's data files and checkpoints."""

    def __init__(self, python: str | None, card: ModelCard, folder: Path, device: str, threads: int | None) -> None:
        self.python, self.card, self.folder = find_python(python), card, folder
        self.variables = variables(threads)
        if device.startswith("cuda:"):
            self.variables["CUDA_VISIBLE_DEVICES"] = device.removeprefix("cuda:")
        self._cpu = device == "cpu"
        self._vocabulary = Vocabulary(card.codec.vocabulary)
        symbols = card.codec.vocabulary[len(SPECIALS) :]
        for side in ("src", "tgt"):
            write_lines(folder / f"dict.{side}.txt", (f"{symbol} 1" for symbol in symbols))

    def write_split(self, name: str, examples: Sequence[Example]) -> None:
        for side, sentences in [("src", [e.source for e in examples]), ("tgt", [e.target for e in examples])]:
            lines = (" ".join(self._vocabulary.decode(ids)) for ids in sentences)
            write_lines(self.folder / f"{name}.src-tgt.{side}", lines)
        write_lines(self.folder / f"{name}.images", (example.image for example in examples))

    def _task_flags(self, features: Path | None) -> list[str]:
        kind = FUSIONS_READ.get(self.card.system.fusion or "")
        flags = _flags(
            user_dir=PLUGIN, task="image_translation", source_lang="src", target_lang="tgt", dataset_impl="raw",
            feature_index=kind and features, feature_kind=kind, cpu=self._cpu, distributed_world_size=1,
            unit_features=self.card.system.unit_features, noise=self.card.system.noise,
        )  # fmt: skip
        return [str(self.folder), *flags]

    def training_flags(self, features: Path | None) -> list[str]:
        card, shape, recipe = self.card, self.card.shape, self.card.training
        return self._task_flags(features) + _flags(
            arch="image_transformer", share_all_embeddings=True, dropout=shape.dropout,
            encoder_layers=shape.encoder_layers, decoder_layers=shape.decoder_layers,
            encoder_embed_dim=shape.width, encoder_ffn_embed_dim=shape.feed_forward,
            encoder_attention_heads=shape.heads, decoder_attention_heads=shape.heads,
            fusion=card.system.fusion, image_width=card.image_width, word_dropout=card.system.word_dropout,
            feature_dropout=card.system.feature_dropout,
            convex_gate=shape.gate == "authors_code",
            criterion="label_smoothed_cross_entropy", label_smoothing=recipe.label_smoothing,
            optimizer="adam", adam_betas=recipe.adam_betas, lr=recipe.learning_rate, lr_scheduler="inverse_sqrt",
            warmup_init_lr=recipe.initial_learning_rate, warmup_updates=recipe.warmup_updates,
            max_tokens=recipe.batch_tokens, max_update=recipe.updates, seed=card.seed,
            **({} if recipe.updates else {"patience": recipe.patience, "max_epoch": recipe.max_epochs}),
            save_dir=self.folder, keep_last_epochs=recipe.average_last, log_format="json",
        )  # fmt: skip

    def generation_flags(self, split: str, features: Path | None, search: Search) -> list[str]:
        return self._task_flags(features) + _flags(
            path=self.folder / "model.pt", gen_subset=split, beam=search.beam, max_len_b=search.max_length,
            batch_size=SENTENCES_AT_ONCE,
        )  # fmt: skip

    def call(self, *arguments: str, transcript: str = "last.log") -> list[str]:
        """Runs fairseq's Python. Returns all that the transcript holds, this call's output last."""
        tail = deque[str](maxlen=3)
        command = [self.python, *arguments]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        with (
            (self.folder / transcript).open("a", encoding="utf-8", buffering=1) as file,
            subprocess.Popen(command, env=self.variables, encoding="utf-8", **pipes) as process,  # type: ignore[call-overload]
        ):
            for line in process.stdout:
                file.write(line)
                tail.append(line)
                if summary := SUMMARY.search(line):
                    log.info(summary[1] or summary[2])
        if process.returncode:
            if "No module named 'fairseq" in "".join(tail) or "No module named 'numpy" in "".join(tail):
                raise InputError(f"{self.python} has no fairseq. {HOW_TO_MAKE}")
            raise StepError(f"fairseq failed. Its last words:\n{''.join(tail)}")
        return read_lines(self.folder / transcript)

    def train(
        self, training: Sequence[Example], validation: Sequence[Example], features: Path | None
    ) -> tuple[dict[str, Tensor], list[Epoch]]:
        """fairseq goes on from its own last checkpoint, if there is one."""
        self.write_split("train", training)
        self.write_split("valid", validation)
        history = _history(self.call("-m", "fairseq_cli.train", *self.training_flags(features), transcript="train.log"))
        if not all(math.isfinite(epoch.valid_loss) for epoch in history):
            raise StepError("The loss turned NaN. Lower `training: learning_rate`. No model was written.")
        saved = {int(path.stem.removeprefix("checkpoint")): path for path in self.folder.glob("checkpoint[0-9]*.pt")}
        last = [str(saved[epoch]) for epoch in sorted(saved)[-self.card.training.average_last :]]
        averaged = self.folder / "averaged.npz"
        self.call(str(PLUGIN / "convert.py"), "average", str(averaged), *last)
        return from_fairseq(np.load(averaged), self.card.build().state_dict()), history

    def write_checkpoint(self, weights: Mapping[str, Tensor], features: Path | None) -> None:
        np.savez(self.folder / "weights.npz", allow_pickle=False, **to_fairseq(weights))
        files = [str(self.folder / "weights.npz"), str(self.folder / "model.pt")]
        self.call(str(PLUGIN / "convert.py"), "checkpoint", *files, *self.training_flags(features))

    def generate(
        self, name: str, sources: Sequence[list[int]], photos: Sequence[str], features: Path | None, search: Search
    ) -> list[list[int]]:
        examples = [Example(source, source, photos[n] if photos else "") for n, source in enumerate(sources)]
        self.write_split(name, examples)
        (self.folder / f"{name}.log").unlink(missing_ok=True)
        lines = self.call(
            "-m", "fairseq_cli.generate", *self.generation_flags(name, features, search), transcript=f"{name}.log"
        )
        found = {int(match[1]): match[2].split() for match in map(HYPOTHESIS.match, lines) if match}
        return [self._vocabulary.encode(found[number])[:-1] for number in range(len(sources))]

    def translate(
        self,
        weights: Mapping[str, Tensor],
        sources: Sequence[list[int]],
        conditions: Mapping[str, Sequence[str]],
        features: Path | None,
        search: Search,
    ) -> dict[str, list[list[int]]]:
        self.write_checkpoint(weights, features)
        return {name: self.generate(name, sources, photos, features, search) for name, photos in conditions.items()}


def _history(transcript: Sequence[str]) -> list[Epoch]:
    epochs: dict[int, dict[str, str]] = {}
    for match in filter(None, map(SUMMARY.search, transcript)):
        summary = json.loads(match[1] or match[2])
        epochs.setdefault(summary["epoch"], {}).update(summary)
    nats = math.log(2)
    return [
        Epoch(
            number,
            int(e["valid_num_updates"]),
            float(e.get("train_loss", "nan")) * nats,
            float(e["valid_loss"]) * nats,
            float(e.get("train_train_wall", 0)),
        )
        for number, e in epochs.items()
        if "valid_loss" in e
    ]


def _their_names(name: str) -> list[str]:
    """Several where we join their matrices into one."""
    if name == "embedding.weight":
        return ["encoder.embed_tokens.weight"]
    if name.startswith("fusion."):
        return [f"encoder.{name.removeprefix('fusion.')}"]
    stack, layer, *module, kind = name.split(".")
    return [f"{stack}.layers.{layer}.{part}.{kind}" for part in MODULES[".".join(module)]]


def to_fairseq(weights: Mapping[str, Tensor]) -> dict[str, np.ndarray]:
    return {
        theirs: part.detach().cpu().numpy()
        for name, weight in weights.items()
        for theirs, part in zip(_their_names(name), weight.chunk(len(_their_names(name))), strict=True)
    }


def from_fairseq(arrays: Mapping[str, np.ndarray], names: Iterable[str]) -> dict[str, Tensor]:
    return {name: torch.cat([torch.from_numpy(arrays[theirs]) for theirs in _their_names(name)]) for name in names}
