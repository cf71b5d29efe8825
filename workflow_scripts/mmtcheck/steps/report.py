"""Write a study's report.html, and its plots as PDF and SVG.

The workflow supplies the outline. To see the whole command, for example:
  snakemake --dry-run --printshellcmds --forcerun report
"""

from argparse import ArgumentParser, Namespace

from mmtcheck.report import plots
from mmtcheck.report.outline import Outline, Provenance
from mmtcheck.report.page import study_sections, write_page
from mmtcheck.settings.studies import expanded
from mmtcheck.steps.options import add_output
from mmtcheck.storage.files import write_bytes


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--outline", type=Outline.model_validate_json, required=True, metavar="JSON")
    parser.add_argument("--provenance", type=Provenance.model_validate_json, required=True, metavar="JSON")
    add_output(parser, "DIR", "gets report.html and plots/")


def run(args: Namespace) -> None:
    findings, drawings = args.outline.findings(), {}
    figures = {
        "awareness": plots.awareness(findings),
        "learning_curves": plots.learning_curves(findings, args.provenance.histories),
    }
    for name, figure in figures.items():
        drawings[name] = plots.render(figure, "svg")
        write_bytes(args.output / "plots" / f"{name}.svg", drawings[name])
        write_bytes(args.output / "plots" / f"{name}.pdf", plots.render(figure, "pdf"))
    if not any(args.provenance.histories.values()):
        del drawings["learning_curves"]
    sections = study_sections(args.outline, args.provenance)
    photos = {name: expanded(patterns) for name, patterns in args.provenance.photos.items()}
    write_page(args.output / "report.html", findings, photos, drawings, **sections)
