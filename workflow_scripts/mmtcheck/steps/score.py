"""Score any system's output and, given its output with wrong images, say whether it uses the image.

example:
  mmtcheck score --ref test.en --hyp right.txt --incongruent wrong1.txt wrong2.txt --images test.images.txt
"""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path, PurePath

from mmtcheck.errors import InputError
from mmtcheck.evaluation.comparison import of_one_system
from mmtcheck.evaluation.conditions import BLANK, OTHER_GENDER, RIGHT, WRONG
from mmtcheck.evaluation.runs import Run
from mmtcheck.report.single import as_record, as_text
from mmtcheck.runtime.progress import log
from mmtcheck.steps.options import add_settings, settings_of
from mmtcheck.storage.files import read_parallel
from mmtcheck.vision.photos import PHOTO_SUFFIXES


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--ref", type=Path, required=True, help="references, one a line")
    parser.add_argument("--hyp", type=Path, required=True, help="translations made with the right images")
    parser.add_argument(
        "--incongruent", type=Path, nargs="+", action="extend", default=[], metavar="HYP",
        help="translations made with wrong images (see `mmtcheck wrong-images`)",
    )  # fmt: skip
    parser.add_argument("--blank", type=Path, metavar="HYP", help="translations made with a blank image")
    parser.add_argument("--other-gender", type=Path, metavar="HYP", help="and with images of the other gender")
    parser.add_argument("--images", type=Path, metavar="LIST", help="each line's photo, if some lines share one")
    parser.add_argument("--lang", default="en", help="the references' language (default: en)")
    parser.add_argument("--gender-words", choices=["pronouns", "pronouns_and_nouns"], help="default: pronouns")
    parser.add_argument("--json", action="store_true", help="print JSON")
    add_settings(parser)


def run(args: Namespace) -> None:
    settings = settings_of(args, evaluation={"gender_words": args.gender_words})
    wrong = {WRONG.draw(draw): path for draw, path in enumerate(args.incongruent, 1)}
    given = {"ref": args.ref, "images": args.images, RIGHT.name: args.hyp, **wrong}
    paths = {
        name: path
        for name, path in (given | {BLANK.name: args.blank, OTHER_GENDER.name: args.other_gender}).items()
        if path
    }
    lines = [row for row in zip(*read_parallel(list(paths.values())), strict=True) if any(map(str.strip, row))]
    if not lines:
        raise InputError(f"{args.ref} holds no sentences.")
    texts = {name: [row[column].strip() for row in lines] for column, name in enumerate(paths)}
    references, photos = texts.pop("ref"), texts.pop("images", None)
    for name, translations in texts.items():
        if all(PurePath(line).suffix.lower() in PHOTO_SUFFIXES for line in translations):
            raise InputError(f"{paths[name]} lists photos. Give your system's translations with those photos.")
    if args.hyp in args.incongruent:
        log.warning(f"{args.hyp} is given for both the right and the wrong images, which can show no difference.")
    result = of_one_system(references, Run(texts), photos, args.lang, settings)
    print(json.dumps(as_record(result), indent=1) if args.json else as_text(result, settings.evaluation))
