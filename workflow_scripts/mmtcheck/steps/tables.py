"""Write a study's table1.tsv, scores.tsv, and table2.tsv, .md and .tex.

The workflow supplies the outline. To see the whole command, for example:
  snakemake --dry-run --printshellcmds --forcerun tables
"""

from argparse import ArgumentParser, Namespace

from mmtcheck.report import printed, table1, table2
from mmtcheck.report.outline import Outline, Study
from mmtcheck.steps.options import add_output, add_settings, settings_of
from mmtcheck.storage.files import write_lines
from mmtcheck.storage.tsv import write_tsv
from mmtcheck.text.gender import load_pronouns


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--outline", type=Outline.model_validate_json, required=True, metavar="JSON")
    add_output(parser, "DIR", "gets the tables")
    add_settings(parser)


def run(args: Namespace) -> None:
    study, folder = Study(args.outline), args.output
    pronouns = load_pronouns(settings_of(args).words.pronouns)
    write_tsv(folder / "table1.tsv", table1.HEADER, list(table1.table1_rows(study.outline, pronouns)))
    write_tsv(folder / "scores.tsv", table2.SCORES_HEADER, table2.scores_rows(study))
    rows = list(table2.table2_rows(study))
    write_tsv(folder / "table2.tsv", list(rows[0]), [list(row.values()) for row in rows])
    write_lines(folder / "table2.md", [printed.markdown(study)])
    write_lines(folder / "table2.tex", [printed.latex(study)])
