"""Translate test sets with a trained model, under every image condition that they list.

example:
  mmtcheck decode --model model/ --test test/flickr8k --features features/index.json -o translations/
"""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from itertools import zip_longest
from pathlib import Path
from tempfile import TemporaryDirectory

from mmtcheck.conditions import BLANK, BLANK_PHOTO, DETAILS_FILE, OTHER_GENDER, RIGHT, HeldOutSet
from mmtcheck.errors import InputError
from mmtcheck.fairseq_engine.engine import Fairseq
from mmtcheck.features import ImageFeatures
from mmtcheck.files import write_json, write_lines
from mmtcheck.hardware import set_up
from mmtcheck.nmt.batching import Example
from mmtcheck.nmt.fusion import features_read_by
from mmtcheck.nmt.probes import probe
from mmtcheck.nmt.saved import ModelCard, load_model
from mmtcheck.nmt.text import Codec
from mmtcheck.nmt.translation import Condition, translate
from mmtcheck.steps.options import add_hardware, add_output, add_settings, settings_of


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--model", type=Path, required=True, metavar="DIR")
    parser.add_argument("--test", type=Path, nargs="+", required=True, metavar="DIR", help="from `mmtcheck test-set`")
    parser.add_argument("--features", type=Path, nargs="*", default=[], metavar="INDEX.json", help="one for each set")
    add_output(parser, "DIR", "gets SET/CONDITION.txt")
    parser.add_argument("--fairseq-python", metavar="PATH", help="for `engine: fairseq`")
    add_settings(parser)
    add_hardware(parser)


def run(args: Namespace) -> None:
    settings = settings_of(args)
    network, card = load_model(args.model)
    network.to(set_up(args.device, args.threads))
    codec = Codec(card.codec)
    for folder, index in zip_longest(args.test, args.features[: len(args.test)]):
        test = HeldOutSet.load(folder)
        sources = [codec.encode_source(sentence) for sentence in test.sources]
        conditions = _conditions(test, card, index)
        if settings.engine == "fairseq":
            with TemporaryDirectory() as scratch:
                python = args.fairseq_python or settings.fairseq.python
                fairseq = Fairseq(python, card, Path(scratch), args.device, args.threads)
                photos = {name: test.images.get(name, []) for name in conditions}
                translations = fairseq.translate(network.state_dict(), sources, photos, index, settings.search)
        else:
            translations = translate(network, sources, conditions, settings.search)
        for name, found in translations.items():
            write_lines(args.output / test.name / f"{name}.txt", map(codec.decode, found))
        if card.encoder:
            examples = [Example(s, codec.encode_target(r)) for s, r in zip(sources, test.references, strict=True)]
            probed = {name: read for name, read in conditions.items() if name not in (BLANK, OTHER_GENDER)}
            write_json(args.output / test.name / DETAILS_FILE, probe(network, examples, probed))


def _conditions(test: HeldOutSet, card: ModelCard, index: Path | None) -> dict[str, Condition]:
    if (kind := features_read_by(card.system)) is None or card.encoder is None:
        return {RIGHT: lambda numbers: None}
    if index is None or RIGHT not in test.images:
        raise InputError(f"This model reads images, so the set {test.name} needs photos, and --features.")
    features = ImageFeatures(index, kind)
    if features.index.encoder != card.encoder:
        raise InputError(
            f"The features of {test.name} come from {features.index.encoder.name}, but the model was trained on "
            f"{card.encoder.name}. Encode both with the same backbone."
        )

    def reading(names: Sequence[str]) -> Condition:
        features.require(names)
        return lambda numbers: features.read([names[number] for number in numbers])

    # Published feature files have no blank picture.
    has_blank = BLANK_PHOTO in features.index.photos
    return {name: reading(photos) for name, photos in test.images.items() if name != BLANK or has_blank}
