"""The `mmtcheck` command. Each subcommand is a module of `steps`, imported only when it is called."""

import argparse
import gc
import importlib
import sys
from collections.abc import Sequence
from pathlib import Path

from mmtcheck import __version__
from mmtcheck.errors import InputError, StepError
from mmtcheck.progress import log, start_logging

COMMANDS = {
    "run": "run the workflow, with any of Snakemake's arguments",
    "score": "score any system's output, with the right and with wrong images",
    "wrong-images": "write the lists of wrong images to feed your own system",
    "translate": "translate new sentences with a trained model",
    "align": "find the translation of each source fragment",
    "audit": "find the words by which a translation tells the gender",
    "ebmt": "translate by example",
    "generate": "draw a synthetic corpus",
    "parallel": "join line-aligned files into a table",
    "filter": "keep the gender-ambiguous captions",
    "unpack": "read the authors' released AmbigCaps",
    "download": "download the captions' photos",
    "split": "assign training, validation and test splits",
    "backtranslate": "translate captions into a language without gender",
    "drop-leaks": "leave out the pairs whose source tells the gender",
    "manifest": "write the manifest that lets others rebuild a corpus",
    "prepare": "tokenise, and learn joint BPE",
    "fetch": "fetch weights, or a file by its checksum",
    "features": "encode photos",
    "train": "train one system with one seed",
    "test-set": "write out a test split, with its wrong images",
    "decode": "translate test sets with the right and with wrong images",
    "evaluate": "score all runs of a corpus",
    "tables": "write a study's tables",
    "report": "write a study's plots and its HTML page",
    "generate-bitext": "write a synthetic pair of languages",
    "dictionary": "learn a dictionary in both directions",
    "tune-aligner": "tune the aligners on development gold",
    "compare-aligners": "measure every aligner on test gold",
    "alignment-report": "write the aligners' table and page",
    "compare-ebmt": "measure translation by example with each aligner",
}


def build_parser(chosen: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="mmtcheck", description="Does this translation model use the image?")
    parser.add_argument("--version", action="version", version=f"mmtcheck {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, formatter_class=argparse.RawDescriptionHelpFormatter)
        if name == chosen:
            step = importlib.import_module(f"mmtcheck.steps.{name.replace('-', '_')}")
            command.description = step.__doc__
            step.add_arguments(command)
            command.add_argument("--log", type=Path, metavar="FILE", help="write the full log here")
            command.set_defaults(run=step.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    argv = list(sys.argv[1:] if argv is None else argv)
    gc.disable()  # Collecting among PyTorch's many objects would take a third of a small job's time.
    parser = build_parser(argv[0] if argv else None)
    gc.freeze()
    gc.enable()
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
            log.error("error: The GPU is out of memory. Lower `compute: jobs_per_gpu`, or `training: batch_tokens`.")
        else:
            log.exception("error: this is a fault in mmtcheck.")
        return 1
    return 0
