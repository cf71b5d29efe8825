"""The `mmtcheck` command. Each subcommand is a module of `steps`, imported only when it is called."""

import argparse
import atexit
import gc
import importlib
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mmtcheck import __version__
from mmtcheck.errors import InputError, StepError
from mmtcheck.runtime.progress import log, start_logging

STEPS = Path(__file__).with_name("steps")
EVERYDAY = [
    "run",
    "check",
    "make-test",
    "score",
    "rank",
    "compare",
    "wrong-images",
    "translate",
    "align",
    "audit",
    "ebmt",
]
COMMANDS = list(dict.fromkeys(EVERYDAY + sorted(path.stem.replace("_", "-") for path in STEPS.glob("[!_]*.py"))))


def _summary(command: str) -> str:
    """The first sentence of the step's docstring, without importing it."""
    source = (STEPS / f"{command.replace('-', '_')}.py").read_text(encoding="utf-8")
    return re.split(r"\.\s", source.removeprefix('"""'))[0]


class _Once(argparse.Action):
    """argparse would keep a repeated flag's last value, and drop the others in silence."""

    def __call__(self, parser: Any, args: argparse.Namespace, values: Any, flag: str | None = None) -> None:
        if vars(args).setdefault("_seen", {}).setdefault(self.dest, values) != values:
            raise InputError(f"{flag} is given twice, with different values. Give it once.")
        setattr(args, self.dest, values)


def build_parser(chosen: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="mmtcheck", description="Does this translation model use the image?")
    parser.add_argument("--version", action="version", version=f"mmtcheck {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name in COMMANDS:
        summary = None if chosen in COMMANDS else _summary(name)  # Only the list of commands shows it.
        command = commands.add_parser(name, help=summary, formatter_class=argparse.RawDescriptionHelpFormatter)
        if name == chosen:
            step = importlib.import_module(f"mmtcheck.steps.{name.replace('-', '_')}")
            command.description = step.__doc__
            command.register("action", None, _Once)
            step.add_arguments(command)
            command.add_argument("--log", type=Path, metavar="FILE", help="write the full log here")
            command.set_defaults(run=step.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    argv = list(sys.argv[1:] if argv is None else argv)
    # Full collections among PyTorch's many objects, at import and at exit, would take a third of a small job's time.
    gc.set_threshold(*gc.get_threshold()[:2], 1000)
    atexit.register(gc.freeze)
    parser = build_parser(argv[0] if argv else None)
    if argv[:1] == ["run"] and argv[1:] not in (["-h"], ["--help"]):
        argv.insert(1, "--")  # The rest is Snakemake's.
    start_logging(None)
    try:
        args = parser.parse_args(argv)
        start_logging(args.log)
        args.run(args)
    except (InputError, StepError, OSError) as error:
        log.error(f"error: {error}")
        return 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt:
        log.error("Interrupted. The same command goes on from here.")
        return 130
    except Exception as error:
        if type(error).__name__ == "OutOfMemoryError":  # PyTorch's, which most commands do not import
            log.error(
                "error: The GPU is out of memory. Lower `compute: jobs_per_gpu`, `training: batch_tokens` or "
                "`asking: batch_size`."
            )
        else:
            log.exception("error: this is a fault in mmtcheck.")
        return 1
    return 0
