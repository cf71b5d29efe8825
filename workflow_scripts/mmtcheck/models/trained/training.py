"""From prepared text and image features to a saved model, by our own engine or by fairseq."""

from dataclasses import astuple, fields
from pathlib import Path

from mmtcheck.corpora.rows import TRAIN, VALID, read_rows
from mmtcheck.errors import InputError
from mmtcheck.models.fairseq.commands import Fairseq
from mmtcheck.models.system import Context, System
from mmtcheck.nmt.batching import Example
from mmtcheck.nmt.checkpoints import Checkpoints, Epoch, ModelCard, save_model
from mmtcheck.nmt.fusion import features_read_by
from mmtcheck.nmt.training import train
from mmtcheck.nmt.vocabulary import CODEC_FILE, PAIRS_FILE, CodecSpec, Vocabulary
from mmtcheck.runtime.extensions import code_checksums
from mmtcheck.runtime.hardware import set_up
from mmtcheck.settings.sections import SystemDefinition
from mmtcheck.storage.files import file_sha256, fingerprint, write_tsv
from mmtcheck.vision.features import ImageFeatures, Noise


def train_system(system: System, text: Path, index: Path | None, seed: int, folder: Path, context: Context) -> None:
    """`index` is that of the photos' features."""
    definition, settings, codec = system.definition, system.settings, CodecSpec.load(text / CODEC_FILE)
    device = set_up(context.device, context.threads)
    training, validation = _read_examples(text / PAIRS_FILE, Vocabulary(codec.vocabulary))
    checksums = [file_sha256(text / PAIRS_FILE), *code_checksums(definition.fusion or "")]
    features, image_width = None, 0
    if images := open_features(definition, index):
        images.require([example.image for example in training + validation])
        checksums.append(file_sha256(images.index_path))
        features, image_width = images.index.settings, images.shape[-1]
    card = ModelCard(definition, seed, settings.model, settings.training, codec, features, image_width)
    stamp = fingerprint([settings.engine, card.describe(), *checksums])
    checkpoints = Checkpoints(folder, stamp, settings.training.average_last)
    if settings.engine == "fairseq":
        fairseq = Fairseq(settings.fairseq.python, card, checkpoints.folder, context.device, context.threads)
        weights, history = fairseq.train(training, validation, index)
    else:
        weights, history = train(card, training, validation, images, checkpoints, device)
    write_tsv(folder / "history.tsv", [field.name for field in fields(Epoch)], map(astuple, history))
    save_model(folder, card, weights)
    checkpoints.remove()


def open_features(definition: SystemDefinition, index: Path | None) -> ImageFeatures | None:
    """Those that this system's fusion reads, if it reads any."""
    if (kind := features_read_by(definition)) is None:
        return None
    if index is None:
        raise InputError(
            f"The fusion '{definition.fusion}' reads images. Give --features, or to a trained model --photos."
        )
    return (Noise if definition.noise else ImageFeatures)(index, kind, definition.unit_features)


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
