"""Say which device the work would run on, after trying it.

example:
  mmtcheck device cuda
"""

from argparse import ArgumentParser, Namespace

from mmtcheck.runtime.hardware import set_up


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("device", nargs="?", default="auto", help="auto (the default), cpu, cuda or cuda:N")


def run(args: Namespace) -> None:
    print(f"Device: {set_up(args.device)}")
