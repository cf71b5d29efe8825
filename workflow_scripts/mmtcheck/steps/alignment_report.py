"""Join the language pairs' results into alignment.tsv, and show them in alignment.html.

example:
  mmtcheck alignment-report fr-en/ zh-en/ -o results/
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from mmtcheck.alignment.comparison import OVERVIEW_HEADER
from mmtcheck.commands.options import add_output
from mmtcheck.report.alignment import render_alignment
from mmtcheck.storage.files import read_json, write_bytes
from mmtcheck.storage.tsv import read_tsv, write_tsv


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folders", type=Path, nargs="+", metavar="DIR", help="from `mmtcheck compare-aligners`")
    add_output(parser, "DIR", "gets alignment.tsv, alignment_overview.tsv and alignment.html")


def run(args: Namespace) -> None:
    results = [(list(read_tsv(f / "alignment.tsv", ["bitext"])), read_json(f / "example.json")) for f in args.folders]
    overviews = [path for folder in args.folders if (path := folder / "overview.tsv").exists()]
    main = [row for path in overviews for row in read_tsv(path, ["bitext"])]
    write_bytes(args.output / "alignment.html", render_alignment(results, main).encode())
    write_tsv(
        args.output / "alignment_overview.tsv", ["bitext", *OVERVIEW_HEADER], (list(row.values()) for row in main)
    )
    rows = [row for table, _ in results for row in table]
    write_tsv(args.output / "alignment.tsv", list(rows[0]), (list(row.values()) for row in rows))
