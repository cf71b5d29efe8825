"""Join tables under the first one's header.

example:
  mmtcheck gather fr-en/ebmt.tsv de-en/ebmt.tsv -o ebmt.tsv
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from mmtcheck.commands.options import add_output
from mmtcheck.storage.files import write_bytes


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("tables", type=Path, nargs="+")
    add_output(parser, "TABLE.tsv", "all their rows")


def run(args: Namespace) -> None:
    first, *others = (path.read_bytes() for path in args.tables)
    write_bytes(args.output, first + b"".join(table.partition(b"\n")[2] for table in others))
