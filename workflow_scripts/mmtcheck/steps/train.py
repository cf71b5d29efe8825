"""Train one system with one seed. After a kill, the same command goes on from the last epoch.

example:
  mmtcheck train text/ --system gated --features features/index.json --seed 1 -o model/
"""

from argparse import ArgumentParser, Namespace
from dataclasses import astuple, fields
from pathlib import Path

from mmtcheck.errors import InputError, suggest
from mmtcheck.extensions import module_file
from mmtcheck.fairseq_engine.engine import Fairseq
from mmtcheck.features import ImageFeatures
from mmtcheck.files import file_sha256, fingerprint
from mmtcheck.hardware import set_up
from mmtcheck.nmt.batching import Example
from mmtcheck.nmt.checkpoints import Checkpoints, Epoch
from mmtcheck.nmt.fusion import features_read_by
from mmtcheck.nmt.prepared import CODEC_FILE, PAIRS_FILE, CodecSpec
from mmtcheck.nmt.saved import MODEL_FILE, ModelCard, save_model
from mmtcheck.nmt.training import train
from mmtcheck.nmt.vocabulary import Vocabulary
from mmtcheck.rows import TRAIN, VALID, read_rows
from mmtcheck.steps.options import add_hardware, add_output, add_settings, settings_of
from mmtcheck.tsv import write_tsv


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("text", type=Path, help="the output of `mmtcheck prepare`")
    add_output(parser, "DIR", f"gets {MODEL_FILE} and history.tsv")
    parser.add_argument("--system", default="transformer", help="a name in `system_definitions`")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--features", type=Path, nargs="?", metavar="INDEX.json", help="from `mmtcheck features`")
    parser.add_argument("--fairseq-python", metavar="PATH", help="for `engine: fairseq`")
    add_settings(parser)
    add_hardware(parser)


def run(args: Namespace) -> None:
    settings = settings_of(args)
    trainable = {name: system for name, system in settings.system_definitions.items() if system.fusion}
    if (system := trainable.get(args.system)) is None:
        raise InputError(f"There is no system '{args.system}' to train. {suggest(args.system, trainable)}")
    codec = CodecSpec.load(args.text / CODEC_FILE)
    training, validation = _read_examples(args.text / PAIRS_FILE, Vocabulary(codec.vocabulary))
    inputs, images = [args.text / PAIRS_FILE], None
    if own_module := module_file(system.fusion):
        inputs.append(Path(own_module))
    if kind := features_read_by(system):
        if not args.features:
            raise InputError(f"The system '{args.system}' reads images. Give --features.")
        images = ImageFeatures(args.features, kind)
        images.require([example.image for example in training + validation])
        inputs.append(args.features)
    encoder, image_width = (images.index.encoder, images.shape[-1]) if images else (None, 0)
    card = ModelCard(system, args.seed, settings.model, settings.training, codec, encoder, image_width)

    stamp = fingerprint([settings.engine, card.describe(), *map(file_sha256, inputs)])
    checkpoints = Checkpoints(args.output, stamp, settings.training.average_last)
    device = set_up(args.device, args.threads)
    if settings.engine == "fairseq":
        fairseq = Fairseq(
            args.fairseq_python or settings.fairseq.python,
            card,
            checkpoints.folder,
            args.device,
            args.threads,
        )
        weights, history = fairseq.train(training, validation, args.features if images else None)
    else:
        weights, history = train(card, training, validation, images, checkpoints, device)
    write_tsv(args.output / "history.tsv", [field.name for field in fields(Epoch)], map(astuple, history))
    save_model(args.output, card, weights)
    checkpoints.remove()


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
