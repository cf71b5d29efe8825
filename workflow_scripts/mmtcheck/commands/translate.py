"""Translate new sentences with a trained model. Its output is in lower case, unless it was trained cased.

example:
  mmtcheck translate --model results/flickr8k/flickr8k/gated/seed1/model --image photo.jpg "A person rides their bike."
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import numpy as np

from mmtcheck.commands.options import add_hardware, add_settings, settings_of
from mmtcheck.errors import InputError
from mmtcheck.nmt.checkpoints import ModelCard, load_model
from mmtcheck.nmt.fusion import features_read_by
from mmtcheck.nmt.subwords import Codec
from mmtcheck.nmt.translation import translate
from mmtcheck.runtime.hardware import set_up
from mmtcheck.runtime.progress import log
from mmtcheck.vision.decoding import BadPhotoError, decode_photo
from mmtcheck.vision.features import of_unit_length


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("text", nargs="+", help="one or more sentences, each in quotes")
    parser.add_argument("--model", type=Path, required=True, metavar="DIR")
    parser.add_argument("--image", type=Path, metavar="PHOTO", help="for a model that reads images")
    parser.add_argument("--beam", type=int, help="default: 5")
    add_settings(parser)
    add_hardware(parser)


def run(args: Namespace) -> None:
    search = settings_of(args, search={"beam": args.beam}).search
    network, card = load_model(args.model)
    network.to(set_up(args.device, args.threads))
    codec = Codec(card.codec)
    sources = [codec.encode_source(sentence) for sentence in args.text if sentence.strip()]
    features = _encode_photo(args, card)
    given = {"given": lambda numbers: None if features is None else features.repeat(len(numbers), axis=0)}
    translations = iter(translate(network, sources, given, search)["given"])
    for sentence in args.text:
        print(codec.decode(next(translations)) if sentence.strip() else "")


def _encode_photo(args: Namespace, card: ModelCard) -> np.ndarray | None:
    if card.features is None:
        if args.image:
            log.warning("This model reads only text, so the image is not used.")
        return None
    if not args.image:
        raise InputError(f"The model {args.model} reads an image. Give one with --image.")
    try:
        photo = decode_photo(args.image.read_bytes())
    except (OSError, BadPhotoError) as error:
        raise InputError(f"Cannot open {args.image}: {getattr(error, 'strerror', error)}.") from error
    from mmtcheck.vision.backbone import Backbone

    backbone = Backbone(card.features, set_up(args.device, args.threads))
    pooled, grid = backbone.encode([backbone.crop(photo)])
    features = pooled if features_read_by(card.system) == "pooled" else grid
    return of_unit_length(features) if card.system.unit_features else features
