"""Write a study's report.html, and its plots as PDF and SVG.

The workflow supplies the outline. To see the whole command, for example:
  snakemake --dry-run --printshellcmds --forcerun report
"""

from argparse import ArgumentParser, Namespace
from functools import partial

from mmtcheck.commands.options import add_output
from mmtcheck.report import plots
from mmtcheck.report.outline import Outline, Provenance
from mmtcheck.report.page import study_sections, write_page
from mmtcheck.settings.studies import expanded
from mmtcheck.storage.files import write_bytes


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--outline", type=Outline.model_validate_json, required=True, metavar="JSON")
    parser.add_argument("--provenance", type=Provenance.model_validate_json, required=True, metavar="JSON")
    add_output(parser, "DIR", "gets report.html and plots/")


def run(args: Namespace) -> None:
    findings, histories = args.outline.findings(), args.provenance.histories
    drawings = {
        "awareness": partial(plots.awareness, findings),
        "learning_curves": partial(plots.learning_curves, findings, histories),
    }
    for name, draw in drawings.items():
        figure = draw()
        for kind in ("svg", "pdf"):
            write_bytes(args.output / "plots" / f"{name}.{kind}", plots.render(figure, kind))
    if not any(histories.values()):
        del drawings["learning_curves"]
    sections = study_sections(args.outline, args.provenance)
    photos = {name: expanded(patterns) for name, patterns in args.provenance.photos.items()}
    write_page(args.output / "report.html", findings, photos, drawings, **sections)
