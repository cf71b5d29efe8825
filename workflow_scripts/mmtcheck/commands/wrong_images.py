"""Write lists of wrong photos to feed your own system. No sentence keeps its own photo.

example:
  mmtcheck wrong-images test.images.txt --ref test.en -o conditions/
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from mmtcheck.commands.options import add_language, add_output, add_settings, settings_of
from mmtcheck.errors import InputError
from mmtcheck.evaluation.conditions import RIGHT
from mmtcheck.evaluation.test_sets import TestSet, write_image_lists
from mmtcheck.runtime.progress import log
from mmtcheck.storage.files import read_parallel
from mmtcheck.vision.decoding import BLANK_PHOTO
from mmtcheck.vision.photos import photo_name


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("images", type=Path, help="each test sentence's photo, one a line")
    add_output(parser, "DIR", f"gets images.CONDITION.txt and {BLANK_PHOTO}")
    parser.add_argument("--ref", type=Path, help="references, for a list of photos of the other gender")
    parser.add_argument("--source", type=Path, help="if lines come in pairs with one source, as in CoMMuTE")
    parser.add_argument("--draws", type=int, help="default: 5")
    parser.add_argument("--seed", type=int, help="default: 1")
    add_language(parser)
    add_settings(parser)


def run(args: Namespace) -> None:
    settings = settings_of(
        args, wrong_images={"draws": args.draws, "seed": args.seed}, evaluation={"gender_words": args.gender_words}
    )
    lines, references, sources = read_parallel([args.images, args.ref or args.images, args.source or args.images])
    images = [photo_name(line.strip()) for line in lines]
    while images and not images[-1]:
        images.pop()
    if "" in images or not images:
        raise InputError(f"{args.images}, line {[*images, ''].index('') + 1}: no photo is named.")
    numbers = list(map(str, range(len(images))))  # for a text that is not given: no gender, and no two alike
    texts = [own[: len(images)] if path else numbers for own, path in [(sources, args.source), (references, args.ref)]]
    conditions = TestSet(args.output, texts[0], texts[1], {RIGHT.name: images}).with_draws(args.lang, settings).images
    write_image_lists(args.output, conditions)
    log.info(f"Translate once with each list in {args.output}: {', '.join(conditions)}")
