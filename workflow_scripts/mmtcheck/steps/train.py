"""Train one system with one seed. After a kill, the same command goes on from the last epoch.

example:
  mmtcheck train text/ --system gated --features features/index.json --seed 1 -o model/
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from mmtcheck.commands.options import add_engine, add_output, settings_of
from mmtcheck.errors import InputError
from mmtcheck.nmt.vocabulary import MODEL_FILE
from mmtcheck.systems.interface import Supplies
from mmtcheck.systems.registry import system_named
from mmtcheck.systems.trained import TrainedSystem


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("text", type=Path, help="the output of `mmtcheck prepare`")
    add_output(parser, "DIR", f"gets {MODEL_FILE} and history.tsv")
    parser.add_argument("--system", default="transformer", help="a name in `system_definitions`")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--features", type=Path, nargs="?", metavar="INDEX.json", help="from `mmtcheck features`")
    add_engine(parser)


def run(args: Namespace) -> None:
    system = system_named(args.system, settings_of(args, fairseq={"python": args.fairseq_python}))
    if not isinstance(system, TrainedSystem) or not system.definition.fusion:
        raise InputError(f"The system '{args.system}' has no `fusion`, so there is nothing to train.")
    system.engine(Supplies(args.features, (), args.device, args.threads)).train(args.text, args.seed, args.output)
