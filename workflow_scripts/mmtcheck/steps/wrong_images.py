"""Write lists of wrong photos to feed your own system. No sentence keeps its own photo.

example:
  mmtcheck wrong-images test.images.txt --ref test.en -o conditions/
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from mmtcheck.errors import InputError
from mmtcheck.evaluation.conditions import image_lists
from mmtcheck.evaluation.test_sets import write_image_lists
from mmtcheck.runtime.progress import log
from mmtcheck.steps.options import add_language, add_output, add_settings, settings_of
from mmtcheck.storage.files import read_parallel
from mmtcheck.text.gender import gender_lexicon, gender_of, words_of
from mmtcheck.vision.decoding import BLANK_PHOTO
from mmtcheck.vision.photos import photo_name


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("images", type=Path, help="each test sentence's photo, one a line")
    add_output(parser, "DIR", f"gets images.CONDITION.txt and {BLANK_PHOTO}")
    parser.add_argument("--ref", type=Path, help="references, for a list of photos of the other gender")
    parser.add_argument("--draws", type=int, help="default: 5")
    parser.add_argument("--seed", type=int, help="default: 1")
    add_language(parser)
    add_settings(parser)


def run(args: Namespace) -> None:
    settings = settings_of(
        args, wrong_images={"draws": args.draws, "seed": args.seed}, evaluation={"gender_words": args.gender_words}
    )
    lines, references = read_parallel([args.images, args.ref or args.images])
    images = [photo_name(line.strip()) for line in lines]
    while images and not images[-1]:
        images.pop()
    if "" in images:
        raise InputError(f"{args.images}, line {images.index('') + 1}: no photo is named.")
    lexicon = gender_lexicon(settings, args.lang) if args.ref else {}
    genders = [gender_of(words_of(reference), lexicon) for reference in references[: len(images)]]
    conditions = image_lists(images, genders, settings.wrong_images)
    write_image_lists(args.output, conditions)
    log.info(f"Translate once with each list in {args.output}: {', '.join(conditions)}")
