"""Leave out the sentence pairs whose source side has a word that tells the gender.

example:
  mmtcheck drop-leaks pairs.tsv --audit audit.json -o kept.tsv
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from mmtcheck.alignment.leaks import Audit
from mmtcheck.commands.options import add_output
from mmtcheck.corpora.rows import read_rows, write_rows
from mmtcheck.errors import InputError
from mmtcheck.runtime.progress import log


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("pairs", type=Path, help="a table with caption and source")
    parser.add_argument("--audit", type=Path, required=True, metavar="AUDIT.json", help="from `mmtcheck audit`")
    add_output(parser, "KEPT.tsv", "the other pairs")


def run(args: Namespace) -> None:
    rows, found = read_rows(args.pairs), Audit.load(args.audit)
    kept = [row for row in rows if not found.leaks(row.source)]
    if emptied := {row.split for row in rows} - {row.split for row in kept}:
        raise InputError(
            f"{args.pairs}: every sentence of the split '{min(emptied)}' leaks, so none would be left. "
            f"The words are in {args.audit}. Set audit: {{drop_leaking: false}} to keep them."
        )
    write_rows(args.output, kept)
    log.info(f"Dropped {len(rows) - len(kept):,} of {len(rows):,} pairs.")
