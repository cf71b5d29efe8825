"""Arguments that the commands which score output files share."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from mmtcheck.commands.options import add_language, add_settings
from mmtcheck.errors import InputError
from mmtcheck.evaluation.conditions import by_draw


def add_test_files(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--ref", type=Path, nargs=1, action="extend", required=True, help="references, one a line; may be repeated"
    )
    parser.add_argument("--images", type=Path, metavar="LIST", help="each line's photo, if some lines share one")
    parser.add_argument("--source", "--src", type=Path, help="for the gallery, and to show what copying it scores")
    parser.add_argument("--wrong-images", type=Path, metavar="LIST", help="for the gallery: the first wrong draw's")
    parser.add_argument(
        "--photos", type=Path, nargs="+", action="extend", default=[], help="for the gallery: where they lie"
    )
    add_language(parser)
    parser.add_argument("--json", action="store_true", help="print JSON")
    add_settings(parser)


def image_lists_of(args: Namespace) -> dict[str, Path]:
    if (args.wrong_images or args.photos) and not args.images:
        raise InputError("--photos and --wrong-images go with --images, which names each line's own photo.")
    return {draw: path for draw, path in by_draw(args.images, [args.wrong_images]).items() if path}
