"""Write a study's report.html, and its plots as PDF and SVG.

The workflow supplies the outline. To see the whole command, for example:
  snakemake --dry-run --printshellcmds --forcerun report
"""

from argparse import ArgumentParser, Namespace

from mmtcheck.commands.options import add_output
from mmtcheck.report import plots
from mmtcheck.report.gallery import data_uri
from mmtcheck.report.outline import Outline, Provenance
from mmtcheck.report.page import write_page
from mmtcheck.report.study import study_checksums, study_sections
from mmtcheck.settings.studies import expanded
from mmtcheck.storage.files import write_bytes


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--outline", type=Outline.model_validate_json, required=True, metavar="JSON")
    parser.add_argument("--provenance", type=Provenance.model_validate_json, required=True, metavar="JSON")
    add_output(parser, "DIR", "gets report.html and plots/")


def run(args: Namespace) -> None:
    findings, histories = args.outline.findings(), args.provenance.histories
    files = plots.as_files("awareness", plots.awareness(findings))
    curves = plots.as_files("learning_curves", plots.learning_curves(findings, histories))
    for name, content in (files | curves).items():
        write_bytes(args.output / "plots" / name, content)
    sections = study_sections(args.outline, args.provenance)
    if any(histories.values()):
        files |= curves
        for_phones = plots.render(plots.learning_curves(findings, histories, plots.NARROW), "svg")
        sections["narrow_curves"] = data_uri(for_phones, "image/svg+xml")
    photos = {name: expanded(patterns) for name, patterns in args.provenance.photos.items()}
    digests = study_checksums(args.provenance, photos)
    write_page(args.output / "report.html", findings, photos, digests, files, of_study=sections)
