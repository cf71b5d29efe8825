"""Our own engine: from prepared text to a saved model, and from that to a test set's translations."""

from collections.abc import Mapping, Sequence
from dataclasses import astuple, fields, replace
from functools import cached_property
from math import isqrt
from operator import eq
from pathlib import Path

import numpy as np
from torch import Tensor

from mmtcheck.corpora.rows import TRAIN, VALID, read_rows
from mmtcheck.errors import InputError
from mmtcheck.evaluation.conditions import RIGHT, WRONG
from mmtcheck.evaluation.metrics.reactions import CONTRASTIVE, GATE
from mmtcheck.evaluation.results import Gaze
from mmtcheck.evaluation.runs import Notes, Run, TokenLosses
from mmtcheck.evaluation.test_sets import TestSet
from mmtcheck.nmt.analysis import Losses, attention_maps, mean_gate, target_losses
from mmtcheck.nmt.batching import Example
from mmtcheck.nmt.checkpoints import Checkpoints, Epoch, ModelCard, load_model, save_model
from mmtcheck.nmt.fusion import features_read_by
from mmtcheck.nmt.model import Transformer
from mmtcheck.nmt.subwords import Codec
from mmtcheck.nmt.training import train
from mmtcheck.nmt.translation import FeatureReader, translate
from mmtcheck.nmt.vocabulary import CODEC_FILE, EOS, PAIRS_FILE, CodecSpec, Vocabulary
from mmtcheck.runtime.hardware import set_up
from mmtcheck.settings.sections import Features, SystemDefinition
from mmtcheck.storage.files import file_sha256, fingerprint
from mmtcheck.storage.tsv import write_tsv
from mmtcheck.systems.interface import Supplies, System
from mmtcheck.vision.decoding import BLANK_PHOTO
from mmtcheck.vision.features import ImageFeatures, Noise
from mmtcheck.vision.store import index_photos


class Engine:
    """Another engine replaces `learn` and `search`."""

    def __init__(self, system: System, supplies: Supplies) -> None:
        self.system, self.supplies, self.device = system, supplies, set_up(supplies.device, supplies.threads)

    def train(self, text: Path, seed: int, folder: Path) -> None:
        definition, settings, codec = self.system.definition, self.system.settings, CodecSpec.load(text / CODEC_FILE)
        training, validation = _read_examples(text / PAIRS_FILE, Vocabulary(codec.vocabulary))
        inputs, features, image_width = [text / PAIRS_FILE, *map(Path, self.system.files())], None, 0
        if images := self._images(definition):
            images.require([example.image for example in training + validation])
            inputs.append(images.index_path)
            features, image_width = images.index.settings, images.shape[-1]
        card = ModelCard(definition, seed, settings.model, settings.training, codec, features, image_width)
        stamp = fingerprint([settings.engine, card.describe(), *map(file_sha256, inputs)])
        checkpoints = Checkpoints(folder, stamp, settings.training.average_last)
        weights, history = self.learn(card, training, validation, checkpoints)
        write_tsv(folder / "history.tsv", [field.name for field in fields(Epoch)], map(astuple, history))
        save_model(folder, card, weights)
        checkpoints.remove()

    def learn(
        self, card: ModelCard, training: list[Example], validation: list[Example], checkpoints: Checkpoints
    ) -> tuple[dict[str, Tensor], list[Epoch]]:
        return train(card, training, validation, self._images(card.system), checkpoints, self.device)

    @cached_property
    def model(self) -> tuple[Transformer, ModelCard]:
        network, card = load_model(Path(str(self.system.definition.model)))
        return network.to(self.device), card

    def answer(self, test: TestSet) -> Run:
        (network, card), definition = self.model, self.system.definition
        if definition.rank_only and not test.rivals:
            raise InputError("Ranking alone needs a test set with rivals.")
        if card.features and self.supplies.photos and not self.supplies.features:
            self.supplies = replace(self.supplies, features=self._encode(test, card.features))
        codec, photos = Codec(card.codec), self._photos(test)
        sources, readers = list(map(codec.encode_source, test.sources)), self._readers(photos)
        found = {} if definition.rank_only else self.search(sources, photos)
        translations = {draw: list(map(codec.decode, lines)) for draw, lines in found.items()}
        if not card.features and not test.rivals:
            return Run(translations, notes=Notes())

        references = list(map(codec.encode_target, test.references))
        of_references, losses = target_losses(network, list(map(Example, sources, references)), readers), {}
        totals = {draw: own.totals for draw, own in of_references.items()}
        if test.rivals:
            rivals = list(map(codec.encode_target, test.rivals))
            of_rivals = target_losses(network, list(map(Example, sources, rivals)), readers)
            # Two texts that the vocabulary cannot tell apart tie, whatever rounding does to them.
            same = [rival == reference for rival, reference in zip(rivals, references, strict=True)]
            for draw in readers:
                own = totals[draw] / list(map(len, references))
                other = of_rivals[draw].totals / list(map(len, rivals))
                losses[draw] = np.where(
                    np.c_[list(map(bool, test.rivals))], np.c_[own, np.where(same, own, other)], np.nan
                )
        gate = mean_gate(network, sources, readers[RIGHT.name])
        measured = {RIGHT.name: {GATE.name: gate}} if gate is not None else {}
        for draw in filter(WRONG.covers, totals):
            measured[draw] = {CONTRASTIVE.name: float(50 + 50 * np.sign(totals[draw] - totals[RIGHT.name]).mean())}
        notes = Notes(gazes=self._gazes(sources, found, photos))
        tokens = _token_losses(codec, test.references, of_references) if card.features else {}
        return Run(translations, measured, losses=losses, notes=notes, token_losses=tokens)

    def _gazes(
        self, sources: list[list[int]], found: Mapping[str, list[list[int]]], photos: Mapping[str, list[str]]
    ) -> dict[str, dict[int, Gaze]]:
        """Where selective attention looked as it wrote the first subword that the first wrong photo changes."""
        (network, card), images, draws = self.model, self._model_images, (RIGHT.name, WRONG.draw(1))
        if card.system.fusion != "selective" or card.system.noise or images is None or draws[1] not in found:
            return {}
        if isqrt(cells := images.shape[0]) ** 2 != cells or cells == 1:
            return {}
        pairs = {line: pair for line, pair in enumerate(zip(*map(found.get, draws), strict=True)) if pair[0] != pair[1]}
        shared = {line: [*map(eq, *pair), False].index(False) for line, pair in pairs.items()}
        gazes = {}
        for draw in draws:
            examples = [Example(sources[line], [*found[draw][line], EOS][: shared[line] + 1]) for line in pairs]
            reader = self._readers({draw: [photos[draw][line] for line in pairs]})[draw]
            gazes[draw] = {
                line: Gaze(percent=[round(100 * weight, 1) for weight in weights.tolist()], crop=images.index.crop)
                for line, weights in zip(pairs, attention_maps(network, examples, reader), strict=True)
            }
        return gazes

    def _encode(self, test: TestSet, settings: Features) -> Path:
        from mmtcheck.vision.backbone import Backbone

        names, folder = dict.fromkeys(test.photos), self.supplies.cache / "features"
        index = index_photos(self.supplies.photos, names, settings, folder, lambda: Backbone(settings, self.device))
        index.save(path := folder / f"{fingerprint([settings.name, *map(str, index.photos.items())])}.json")
        return path

    def search(self, sources: list[list[int]], photos: Mapping[str, list[str]]) -> dict[str, list[list[int]]]:
        return translate(self.model[0], sources, self._readers(photos), self.system.settings.search)

    def _images(self, definition: SystemDefinition) -> ImageFeatures | None:
        if (kind := features_read_by(definition)) is None:
            return None
        if self.supplies.features is None:
            raise InputError(
                f"The fusion '{definition.fusion}' reads images. Give --features, or to a trained model --photos."
            )
        return (Noise if definition.noise else ImageFeatures)(self.supplies.features, kind, definition.unit_features)

    @cached_property
    def _model_images(self) -> ImageFeatures | None:
        return self._images(self.model[1].system)

    def _photos(self, test: TestSet) -> dict[str, list[str]]:
        """The draws that the model can tell apart."""
        card, name = self.model[1], test.folder.name
        if card.features is None or (images := self._model_images) is None:
            return {RIGHT.name: []}
        if not test.images:
            raise InputError(f"This model reads images, so the set {name} needs photos.")
        if images.index.settings.name != card.features.name:
            raise InputError(
                f"The features of {name} come from {images.index.settings.name}, but the model was trained on "
                f"{card.features.name}. Encode both with the same backbone."
            )
        # Published feature files have no blank picture.
        has_blank = BLANK_PHOTO in images.index.photos
        photos = {draw: names for draw, names in test.images.items() if has_blank or BLANK_PHOTO not in names}
        images.require([name for names in photos.values() for name in names])
        return photos

    def _readers(self, photos: Mapping[str, Sequence[str]]) -> dict[str, FeatureReader]:
        images = self._model_images

        def reading(names: Sequence[str]) -> FeatureReader:
            return lambda numbers: images.read([names[number] for number in numbers]) if images else None

        return {draw: reading(names) for draw, names in photos.items()}


def _token_losses(
    codec: Codec, references: Sequence[str], losses: Mapping[str, Losses]
) -> dict[str, list[TokenLosses]]:
    ends = list(map(codec.target_ends, references))

    def with_ends(line: int, subwords: Sequence[float]) -> TokenLosses:
        return [(end, round(loss, 4)) for end, loss in zip(ends[line], subwords, strict=True)]

    return {
        draw: [with_ends(line, subwords) for line, subwords in enumerate(own.by_subword)]
        for draw, own in losses.items()
        if RIGHT.covers(draw) or WRONG.covers(draw)
    }


def _read_examples(path: Path, vocabulary: Vocabulary) -> tuple[list[Example], list[Example]]:
    splits: dict[str, list[Example]] = {TRAIN: [], VALID: []}
    for row in read_rows(path):
        if row.split in splits:
            source, target = (vocabulary.encode(side.split()) for side in (row.source, row.caption))
            splits[row.split].append(Example(source, target, row.image))
    for name, examples in splits.items():
        if not examples:
            raise InputError(f"{path}: the {name} split is empty.")
    return splits[TRAIN], splits[VALID]
