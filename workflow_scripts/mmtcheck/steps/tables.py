"""Write a study's table1.tsv, scores.tsv, controls.tsv, and table2.tsv, .md and .tex.

The workflow supplies the outline. To see the whole command, for example:
  snakemake --dry-run --printshellcmds --forcerun tables
"""

from argparse import ArgumentParser, Namespace

from mmtcheck.commands.options import add_output, add_settings, settings_of
from mmtcheck.report import controls, printed, table1
from mmtcheck.report.outline import Outline
from mmtcheck.storage.tsv import write_tsv
from mmtcheck.text.word_lists import load_pronouns


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--outline", type=Outline.model_validate_json, required=True, metavar="JSON")
    add_output(parser, "DIR", "gets the tables")
    add_settings(parser)


def run(args: Namespace) -> None:
    pronouns = load_pronouns(settings_of(args).words.pronouns)
    write_tsv(args.output / "table1.tsv", table1.HEADER, list(table1.table1_rows(args.outline, pronouns)))
    findings = args.outline.findings()
    printed.write_tables(args.output, findings)
    write_tsv(args.output / "controls.tsv", controls.HEADER, controls.rows(findings))
