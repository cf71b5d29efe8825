"""The `mmtcheck` command. It imports only the module of `commands` or `steps` that has the chosen subcommand."""

import argparse
import atexit
import gc
import importlib
import os
import shlex
import signal
import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

from mmtcheck import __version__
from mmtcheck.errors import InputError, RequirementError, StepError
from mmtcheck.runtime.extensions import forget_edited_code
from mmtcheck.runtime.progress import COMMAND_VARIABLE, log, start_logging
from mmtcheck.runtime.stops import INTERRUPTED, Stop

# What users type, as `--help` lists it.
GROUPS = {
    "check a model": {
        "check": "run a model with right photos and wrong ones, and give the verdict",
        "make-test": "build a test set from your captions and photos",
    },
    "check a corpus": {
        "discover": "find the words that the photo decides, and make a test set of them",
    },
    "score outputs that you made yourself": {
        "wrong-images": "list the wrong photos to feed your system",
        "score": "score one system's output, and give the verdict",
        "rank": "score its likelihoods of references and rivals",
        "compare": "put checks or systems in one table, and test which looks more",
    },
    "train and test a whole study": {
        "run": "run the Snakemake workflow in this folder",
        "translate": "translate new sentences with a model that it trained",
    },
    "make a corpus": {
        "filter": "keep the captions in which only a pronoun tells the gender",
        "download": "download the photos of a caption file",
        "audit": "find the source words that still tell the gender",
        "generate": "draw a synthetic corpus",
    },
    "align fragments": {
        "align": "find the translation of each source fragment",
        "dictionary": "learn a dictionary to align with",
        "tune-aligner": "tune the aligners for a language pair",
        "ebmt": "translate by example",
    },
}
# Where each subcommand is declared: `make-test` is the function `make_test_command` in commands/testsets.py.
MODULES = {
    "commands.check": ["check"],
    "commands.testsets": ["make-test", "wrong-images"],
    "commands.discovery": ["discover"],
    "commands.scoring": ["score", "rank", "compare"],
    "commands.study": ["run", "translate"],
    "commands.corpus": ["filter", "download", "audit", "generate"],
    "commands.alignment": ["align", "dictionary", "tune-aligner", "ebmt"],
    "steps.corpus": ["unpack", "parallel", "split", "manifest", "prepare", "sample", "test-set", "generate-bitext"],
    "steps.sources": ["backtranslate", "hide", "drop-leaks"],
    "steps.models": ["device", "fetch", "features", "train", "decode"],
    "steps.results": ["collect", "evaluate", "tables", "report", "sweep", "gather"],
    "steps.alignment": ["compare-aligners", "compare-ebmt", "alignment-report"],
}
COMMANDS = [name for group in GROUPS.values() for name in group]
STEPS = [name for names in MODULES.values() for name in names if name not in COMMANDS]
OUTPUT_FLAGS = {"output", "report", "counts", "professions_found", "examples", "log"}


def _overview() -> str:
    lines = ["Does this translation model use the image?"]
    for title, commands in GROUPS.items():
        lines += ["", f"{title}:"]
        lines += [f"  {name:14}{summary}" for name, summary in commands.items()]
    return "\n".join(lines)


class _Once(argparse.Action):
    """argparse would keep a repeated flag's last value, and drop the others in silence."""

    def __call__(self, parser: Any, args: argparse.Namespace, values: Any, flag: str | None = None) -> None:
        first = vars(args).setdefault("_seen", {}).setdefault(self.dest, values)
        if first is not values and first != values:  # nan is unequal to itself.
            raise InputError(f"{flag} is given twice, with different values. Give it once.")
        setattr(args, self.dest, values)


def module_of(command: str) -> str:
    return next(f"mmtcheck.{module}" for module, names in MODULES.items() if command in names)


def build_parser(chosen: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="mmtcheck",
        usage="mmtcheck COMMAND ...",
        description=_overview(),
        epilog="Each command has a --help, with an example. So has each step that `snakemake -p` shows.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"mmtcheck {__version__}")
    commands = parser.add_subparsers(
        prog="mmtcheck", dest="command", required=True, metavar="COMMAND", help=argparse.SUPPRESS
    )
    if chosen is None or chosen not in COMMANDS + STEPS:
        for name in COMMANDS:
            commands.add_parser(name)
        return parser
    declared = getattr(importlib.import_module(module_of(chosen)), f"{chosen.replace('-', '_')}_command")
    command = commands.add_parser(chosen, description=declared.description, formatter_class=parser.formatter_class)
    command.register("action", None, _Once)
    for add_to in declared.arguments:
        add_to(command)
    command.add_argument("--log", type=Path, metavar="FILE", help="write the full log here")
    command.set_defaults(run=declared.run)
    return parser


def _require_inputs_kept(args: argparse.Namespace) -> None:
    """A file that the user names as an output is replaced, unless the same command reads it."""
    given = vars(args)
    read = [path for name in given.keys() - OUTPUT_FLAGS for path in _files_in(given[name])]
    for written in _files_in([given.get(name) for name in OUTPUT_FLAGS]):
        if any(map(written.samefile, read)):
            raise InputError(f"The output would replace {written}, which it is made from. Give it another name.")


def _files_in(value: object) -> list[Path]:
    if isinstance(value, list):
        return [path for item in value for path in _files_in(item)]
    return [value] if isinstance(value, Path) and value.is_file() else []


def main(argv: Sequence[str] | None = None) -> int:
    argv = list(sys.argv[1:] if argv is None else argv)
    # Full collections among PyTorch's many objects, at import and at exit, would take a third of a small job's time.
    gc.set_threshold(*gc.get_threshold()[:2], 1000)
    atexit.register(gc.freeze)
    start_logging(None)
    stop = Stop()
    try:
        _run(argv)
    except RequirementError as error:
        log.error(f"falls short: {error}")
        return 3
    except (Exception, KeyboardInterrupt) as error:
        if stop.number or isinstance(error, KeyboardInterrupt):
            log.error(INTERRUPTED)
            return 128 + (stop.number or signal.SIGINT)
        _report(error)
        return 2 if isinstance(error, InputError) else 1
    finally:
        stop.restore_handlers()
    return 0


def _run(argv: list[str]) -> None:
    parser = build_parser(argv[0] if argv else None)
    if argv[:1] == ["run"] and argv[1:] not in (["-h"], ["--help"]):
        argv.insert(1, "--")  # The rest is Snakemake's.
    args = parser.parse_args(argv)
    args.command_line = os.environ.get(COMMAND_VARIABLE) or shlex.join(["mmtcheck", *argv])
    _require_inputs_kept(args)
    start_logging(args.log)
    forget_edited_code()
    with _guard_of_a_step(args):
        args.run(args)


def _guard_of_a_step(args: argparse.Namespace) -> AbstractContextManager[None]:
    """A step that is run by hand may meet the user's files. A study's outputs are on record in its receipts."""
    if args.command in COMMANDS or COMMAND_VARIABLE in os.environ or "output" not in args:
        return nullcontext()
    from mmtcheck.storage.folders import guarded
    from mmtcheck.workflow.receipts import RECORDS

    is_in_a_study = any((folder / RECORDS).is_dir() for folder in [args.output, *args.output.parents])
    return nullcontext() if is_in_a_study else guarded(args.output)


def _report(error: BaseException) -> None:
    if isinstance(error, InputError | StepError | OSError):
        log.error(f"error: {error}")
    elif type(error).__name__ == "OutOfMemoryError":  # PyTorch's, which most commands do not import
        log.error(
            "error: The GPU is out of memory. Lower `compute: jobs_per_gpu`, `training: batch_tokens` or "
            "`asking: batch_size`."
        )
    else:
        log.exception("error: this is a fault in mmtcheck.")
