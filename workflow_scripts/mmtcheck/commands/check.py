"""Run a model with the right photos and with wrong ones, print the verdict, and write the report.

TEST is a table with source, reference, image and perhaps rival, a test set as it is published, or `demo` for built-in
drawings. Several tests, models and prompts make one table. Every answer is cached, so the same command goes on after
an interruption.

example:
  mmtcheck check demo --model HuggingFaceTB/SmolVLM-256M-Instruct --quick
"""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from mmtcheck.checking.cells import Grid
from mmtcheck.checking.folder import REPORT
from mmtcheck.checking.outcome import run_check
from mmtcheck.checking.rows import rows_by_model
from mmtcheck.checking.sets import read_sets
from mmtcheck.commands.options import add_columns, add_hardware, add_language, add_settings, at_least_two, settings_of
from mmtcheck.errors import StepError
from mmtcheck.evaluation.score_functions import score_functions
from mmtcheck.report.single import as_text
from mmtcheck.report.terminal import summary
from mmtcheck.runtime.progress import log
from mmtcheck.settings.studies import parse_yaml

DEFAULT_OUTPUT = Path("mmtcheck-results")
OF_THE_MODEL = (
    "url",
    "api_key_env",
    "revision",
    "max_tokens",
    "options",
    "precision",
    "trust_remote_code",
    "rank_only",
)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("tests", type=Path, nargs="+", metavar="TEST")
    parser.add_argument(
        "--model",
        action="append",
        required=True,
        help="a Hugging Face name or folder, an endpoint's model, module:function, a model trained here, or a name "
        "in `system_definitions`; may be repeated",
    )
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        default=DEFAULT_OUTPUT,
        metavar="DIR",
        help=f"gets report.html, the tables, the answers and their cache (default: {DEFAULT_OUTPUT})",
    )
    parser.add_argument("--quick", action="store_true", help="stop as soon as the verdict is known")
    parser.add_argument("--dry-run", action="store_true", help="say how many calls it would take, and ask nothing")
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.add_argument("--cache", type=Path, metavar="DIR", help="default: cache/ in the output folder")
    parser.add_argument("--metric", action="append", default=[], metavar="MODULE:FUNCTION", help="a score of your own")

    parser.add_argument("--photos", type=Path, nargs="+", action="extend", default=[], help="folders, tar or zip files")
    add_columns(parser)
    add_language(parser, default=None)
    parser.add_argument("--limit", type=at_least_two, metavar="N", help="only a seeded sample of so many lines")

    parser.add_argument("--url", help="of an OpenAI-compatible endpoint, such as http://localhost:8000/v1")
    parser.add_argument("--api-key-env", metavar="NAME", help="the variable that holds the endpoint's key")
    parser.add_argument(
        "--prompt", action="append", default=[], help="with {source}, and perhaps {language}; may be repeated"
    )
    parser.add_argument("--rank-only", action="store_true", help="ask for likelihoods, and for no translations")
    parser.add_argument("--revision", help="the hub's; for an endpoint or a function, a name for its present weights")
    parser.add_argument("--max-tokens", type=int, metavar="N", help="in an answer")
    parser.add_argument(
        "--options",
        type=lambda text: parse_yaml(text, "--options"),
        metavar="YAML",
        help="for the request, or for the image processor",
    )
    parser.add_argument("--precision", help="auto (the default), float32 or bfloat16")
    parser.add_argument("--trust-remote-code", action="store_true", help="let the model run Python code of its own")
    add_settings(parser)
    add_hardware(parser)


def run(args: Namespace) -> None:
    settings = settings_of(args, evaluation={"gender_words": args.gender_words})
    grid = Grid(
        rows_by_model(args.model, args.prompt, {name: getattr(args, name) for name in OF_THE_MODEL}, settings),
        read_sets(args.tests, settings, args.lang, args.columns, args.photos, args.limit),
        args.cache or args.output / "cache",
        args.device,
        args.threads,
        args.quick,
        score_functions(args.metric),
    )
    if args.dry_run:
        _print_calls(grid, args.json)
        return
    outcome = run_check(grid, args.output, settings)
    report = args.output / REPORT
    if args.json:
        print(json.dumps(outcome.records, indent=1))
        log.info(f"The report is {report}")
    elif outcome.is_one_cell:
        print(as_text(outcome.findings, report))
    else:
        print(summary(outcome.findings, report))
    if failed := len(outcome.findings.failures):
        raise StepError(f"{failed} of {len(outcome.cells)} cells failed. The others are in the table.")


def _print_calls(grid: Grid, as_json: bool) -> None:
    if as_json:
        print(json.dumps(grid.call_records(), indent=1))
        return
    counted = grid.calls()
    for cell in counted:
        print(cell.calls if grid.is_one_cell else f"{cell.row.label} on {cell.column.name}: {cell.calls}")
    if not grid.is_one_cell:
        print(f"In all, {sum(cell.calls.new for cell in counted):,} calls.")
    if grid.is_quick:
        print("That is the full run. --quick takes fewer.")
