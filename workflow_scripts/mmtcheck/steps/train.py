"""Train one system with one seed. After a kill, the same command goes on from the last epoch.

example:
  mmtcheck train text/ --system gated --features features/index.json --seed 1 -o model/
"""

from argparse import ArgumentParser, Namespace
from dataclasses import astuple, fields
from pathlib import Path

from mmtcheck.errors import InputError, suggest
from mmtcheck.features import ImageFeatures
from mmtcheck.files import file_sha256, fingerprint
from mmtcheck.hardware import set_up
from mmtcheck.nmt.batching import Example
from mmtcheck.nmt.checkpoints import Checkpoints, Epoch
from mmtcheck.nmt.model import features_read_by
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
    parser.add_argument(
        "--features", type=Path, nargs="?", metavar="INDEX.json", help="from `mmtcheck features`"
    )
    add_settings(parser)
    add_hardware(parser)


def run(args: Namespace) -> None:
    settings = settings_of(args)
    if (system := settings.system_definitions.get(args.system)) is None:
        raise InputError(
            f"There is no system '{args.system}'. {suggest(args.system, settings.system_definitions)}"
        )
    codec = CodecSpec.load(args.text / CODEC_FILE)
    training, validation = _read_examples(args.text / PAIRS_FILE, Vocabulary(codec.vocabulary))
    inputs, images = [args.text / PAIRS_FILE], None
    if kind := features_read_by(system.fusion):
        if not args.features:
            raise InputError(f"The system '{args.system}' reads images. Give --features.")
        images = ImageFeatures(args.features, kind)
        images.require([example.image for example in training + validation])
        inputs.append(args.features)
    encoder, image_width = (images.index.encoder, images.shape[-1]) if images else (None, 0)
    card = ModelCard(system, args.seed, settings.model, settings.training, codec, encoder, image_width)

    stamp = fingerprint([card.describe(), *map(file_sha256, inputs)])
    checkpoints = Checkpoints(args.output, stamp, settings.training.average_last)
    weights, history = train(
        card, training, validation, images, checkpoints, set_up(args.device, args.threads)
    )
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
