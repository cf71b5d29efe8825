"""Score any system's output and, given its output with wrong images, say whether it uses the image.

example:
  mmtcheck score --ref test.en --hyp right.txt --incongruent wrong1.txt wrong2.txt --images test.images.txt
"""

import json
from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path

from mmtcheck.commands.options import settings_of
from mmtcheck.commands.options.scoring import add_test_files, image_lists_of
from mmtcheck.errors import InputError
from mmtcheck.evaluation.comparison import BASELINE, SYSTEM, of_one_system
from mmtcheck.evaluation.conditions import PROBES, RIGHT, by_draw
from mmtcheck.evaluation.loose_files import LooseFiles
from mmtcheck.evaluation.own_scores import own_name, read_numbers
from mmtcheck.report import checksums
from mmtcheck.report.findings import Findings
from mmtcheck.report.single import as_record, as_text


def add_arguments(parser: ArgumentParser) -> None:
    add_test_files(parser)
    parser.add_argument("--hyp", type=Path, required=True, help="translations made with the right images")
    parser.add_argument(
        "--incongruent", type=Path, nargs="+", action="extend", default=[], metavar="HYP",
        help="translations made with wrong images (see `mmtcheck wrong-images`)",
    )  # fmt: skip
    for probe in PROBES:
        parser.add_argument(f"--{probe.name.replace('_', '-')}", type=Path, metavar="HYP", help=f"with {probe.meaning}")
    parser.add_argument("--baseline", type=Path, metavar="HYP", help="without a photo, or by a text-only system")
    parser.add_argument(
        "--scores", nargs="+", action="append", default=[], metavar=("NAME RIGHT", "WRONG"),
        help="files of per-sentence scores, such as COMET's, where higher is better",
    )  # fmt: skip
    parser.add_argument(
        "--losses",
        nargs="+",
        action="append",
        default=[],
        metavar=("NAME RIGHT", "WRONG"),
        help="the same, where lower is better; they are negated",
    )
    parser.add_argument("--report", type=Path, metavar="FILE.html", help="also write the report, with its gallery")


def run(args: Namespace) -> None:
    settings = settings_of(args, evaluation={"gender_words": args.gender_words})
    own = by_draw(args.hyp, args.incongruent) | {p.name: path for p in PROBES if (path := getattr(args, p.name))}
    outputs = {SYSTEM: own} | ({BASELINE: {RIGHT.name: args.baseline}} if args.baseline else {})
    test, runs = LooseFiles(args.ref, args.source, image_lists_of(args), outputs).read()
    system = replace(runs[SYSTEM], scores=_own_scores(args, len(test.references)))
    result = of_one_system(test, system, args.lang, settings, runs.get(BASELINE))
    labels = {SYSTEM: str(args.hyp), BASELINE: f"baseline: {args.baseline}"}
    findings = Findings.of_one_set(test.folder.stem, result, labels, settings)
    if args.report:
        from mmtcheck.report.page import write_page

        digests = checksums.of_files([*args.ref, *(path for files in outputs.values() for path in files.values())])
        digests |= checksums.of_photos(findings.name, args.photos, test.photos)
        write_page(args.report, findings, {findings.name: args.photos}, digests, plots={})
    print(json.dumps(as_record(result), indent=1) if args.json else as_text(findings, args.report))


def _own_scores(args: Namespace, count: int) -> dict[str, dict[str, list[float]]]:
    scores = {}
    for sign, (name, *files) in [*((1, given) for given in args.scores), *((-1, given) for given in args.losses)]:
        if not files or own_name(name) in scores:
            raise InputError(f"Give the scores '{name}' once: their name, the right photos' file, and the wrong ones'.")
        right, *wrong = ([sign * value for value in read_numbers(Path(file), count)] for file in files)
        scores[name] = by_draw(right, wrong)
    return scores
