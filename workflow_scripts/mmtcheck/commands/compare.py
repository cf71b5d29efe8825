"""Put several systems' outputs in one table, with verdicts and paired tests between them.

Each folder holds right.txt, and for a verdict wrong1.txt and so on. A file stands for a system without photos.

example:
  mmtcheck compare --ref test.en text=text_only.txt gated=gated/ mine=mine/ --baseline text -o comparison/
"""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from mmtcheck.commands.options import settings_of
from mmtcheck.commands.options.scoring import add_test_files, image_lists_of
from mmtcheck.errors import InputError, suggest
from mmtcheck.evaluation.comparison import compare
from mmtcheck.evaluation.loose_files import LooseFiles, outputs_in
from mmtcheck.report import checksums, printed
from mmtcheck.report.findings import Findings
from mmtcheck.report.single import as_record
from mmtcheck.report.terminal import closing


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("systems", nargs="+", metavar="NAME=DIR")
    add_test_files(parser)
    parser.add_argument("--baseline", metavar="NAME", help="the text-only system, to say whether the image helps")
    parser.add_argument(
        "-o", "--output", type=Path, metavar="DIR", help="gets report.html, and table2.tsv, .md and .tex"
    )


def run(args: Namespace) -> None:
    settings, outputs = settings_of(args, evaluation={"gender_words": args.gender_words}), {}
    for name, _, folder in (given.partition("=") for given in args.systems):
        if not name or not folder or name in outputs:
            raise InputError(f"Give each system once, as NAME=DIR. That does not hold for '{name}'.")
        outputs[name] = outputs_in(Path(folder).expanduser())
    if args.baseline and args.baseline not in outputs:
        raise InputError(f"--baseline: there is no system '{args.baseline}'. {suggest(args.baseline, outputs)}")
    test, runs = LooseFiles(args.ref, args.source, image_lists_of(args), outputs).read()
    systems = {name: {1: own} for name, own in runs.items()}
    result = compare(test, systems, args.lang, settings, args.baseline, in_pairs=True)
    findings = Findings.of_one_set(test.folder.stem, result, {name: name for name in runs}, settings)
    report = args.output / "report.html" if args.output else None
    if report:
        from mmtcheck.report.page import comparison_plots, write_page

        printed.write_tables(args.output, findings)
        digests = checksums.of_files([*args.ref, *(path for files in outputs.values() for path in files.values())])
        digests |= checksums.of_photos(findings.name, args.photos, test.photos)
        write_page(report, findings, {findings.name: args.photos}, digests, comparison_plots(findings))
    if args.json:
        records = {name: as_record(result, name) for name in runs}
        print(json.dumps({"systems": records, **result.model_dump(include={"pairs"})}, indent=1))
    else:
        print(printed.evidence(findings), closing(findings, report), sep="\n\n")
