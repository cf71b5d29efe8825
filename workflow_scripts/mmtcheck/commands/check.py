"""The whole check in one command: run a model, score it and report."""

import json
from argparse import Namespace
from pathlib import Path

from mmtcheck.commands import options
from mmtcheck.commands.options import argument, command, repeatable, settings_of, yaml_mapping
from mmtcheck.errors import StepError
from mmtcheck.models.system import Context
from mmtcheck.report.single import as_text
from mmtcheck.report.terminal import summary
from mmtcheck.report.writing import REPORT
from mmtcheck.runner.check import Check
from mmtcheck.runner.gate import Gate
from mmtcheck.runtime.progress import log
from mmtcheck.settings.sections import ModelOptions
from mmtcheck.testsets.probes import PROBES

DEFAULT_OUTPUT = Path("mmtcheck-results")


@command(
    argument("tests", type=Path, nargs="+", metavar="TEST"),
    argument(
        "--model",
        action="append",
        required=True,
        help="a Hugging Face name or folder, an endpoint's model, module:function, a model trained here, or a name "
        "in `system_definitions`; may be repeated",
    ),
    argument(
        "-o",
        "--output",
        type=Path,
        default=DEFAULT_OUTPUT,
        metavar="DIR",
        help=f"gets report.html, the tables, the answers and their cache (default: {DEFAULT_OUTPUT})",
    ),
    argument("--quick", action="store_true", help="stop as soon as the verdict is known"),
    argument("--dry-run", action="store_true", help="say how many calls it would take, and ask nothing"),
    options.JSON,
    *options.GATE,
    options.BY,
    argument("--cache", type=Path, metavar="DIR", help="default: cache/ in the output folder"),
    argument(
        "--probes",
        nargs="*",
        action="extend",
        metavar="NAME",
        help=f"conditions beside right and wrong photos: {', '.join(probe.name for probe in PROBES)}, or "
        "module:function (default: other_gender blank none). With no name, there are no probes",
    ),
    options.METRICS,
    options.photos("folders, tar or zip files"),
    options.COLUMNS,
    *options.LANGUAGE,
    argument("--limit", type=options.at_least_two, metavar="N", help="only a seeded sample of so many lines"),
    argument("--url", help="of an OpenAI-compatible endpoint, such as http://localhost:8000/v1"),
    argument("--api-key-env", metavar="NAME", help="the variable that holds the endpoint's key"),
    repeatable("--prompt", help="with {source}, and perhaps {language}; may be repeated"),
    argument(
        "--guidance",
        type=float,
        nargs="+",
        action="extend",
        metavar="X",
        help="above 1, the photo counts for more in a local or trained model; several values give a row each",
    ),
    argument("--rank-only", action="store_true", help="ask for likelihoods, and for no translations"),
    argument("--revision", help="the hub's; for an endpoint or a function, a name for its present weights"),
    argument("--max-tokens", type=int, metavar="N", help="in an answer"),
    argument(
        "--options",
        type=yaml_mapping,
        metavar="YAML",
        help="for the request, or for the image processor",
    ),
    argument("--precision", help="auto (the default), float32, bfloat16 or float16"),
    argument(
        "--max-memory",
        type=yaml_mapping,
        metavar="YAML",
        help="a local model's share of each device, as in '{0: 20GB, cpu: 30GB}'; the rest stays on the disk",
    ),
    argument("--trust-remote-code", action="store_true", help="let the model run Python code of its own"),
    options.SETTINGS,
    *options.HARDWARE,
)
def check_command(args: Namespace) -> None:
    """Run a model with the right photos and with wrong ones, print the verdict, and write the report.

    TEST is a table with source, reference, image and perhaps rival, a test set as it is published, or `demo` for built-in
    drawings. Several tests, models and prompts make one table. Every answer is cached, so the same command goes on after
    an interruption.

    example:
      mmtcheck check demo --model HuggingFaceTB/SmolVLM-256M-Instruct --quick
    """  # noqa: E501
    gate = Gate.of(args.require, args.min_drop, args.quick)
    check = Check.of(
        args.tests,
        args.model,
        settings_of(args, evaluation={"gender_words": args.gender_words}, search={"guidance": args.guidance}),
        Context(args.device, args.threads, args.cache or args.output / "cache"),
        args.command_line,
        prompts=args.prompt,
        model_options={name: getattr(args, name) for name in ModelOptions.model_fields.keys() - {"model", "prompt"}},
        probes=args.probes and [name for word in args.probes for name in word.split(",") if name],
        metrics=args.metric,
        quick=args.quick,
        limit=args.limit,
        language=args.lang,
        columns=args.columns,
        photos=args.photos,
        by=args.by,
    )
    if args.dry_run:
        print(json.dumps(check.call_records(), indent=1) if args.json else _calls_in_words(check))
        return
    results, records = check.run(args.output)
    report = args.output / REPORT
    if args.json:
        print(json.dumps(records, indent=1))
        log.info(f"The report is {report}")
    else:
        print(as_text(results, report) if check.is_one_cell else summary(results, report, with_findings=True))
    if failed := len(results.failures):
        raise StepError(f"{failed} of {len(records)} cells failed. The others are in the table.")
    gate.enforce(results)


def _calls_in_words(check: Check) -> str:
    cells = check.estimated_calls()
    lines = [str(calls) if check.is_one_cell else f"{row.label} on {test.name}: {calls}" for row, test, calls in cells]
    if not check.is_one_cell:
        lines.append(f"In all, {sum(calls.new for *_, calls in cells):,} calls.")
    if check.is_quick:
        lines.append("That is the full run. --quick takes fewer.")
    return "\n".join(lines)
