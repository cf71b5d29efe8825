"""Run a model with the right photos and with wrong ones, print the verdict, and write the report.

TEST is a table with source, reference, image and perhaps rival; a folder from `mmtcheck make-test`; a study's test
folder; or CoMMuTE's en-fr/ or DejaVu's dataset/. An endpoint's key comes from OPENAI_API_KEY. Every answer is cached,
so the same command goes on after an interruption.

example:
  mmtcheck check DejaVu/dataset --model HuggingFaceTB/SmolVLM-256M-Instruct -o smolvlm/
"""

import json
from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path

from mmtcheck.commands.options import add_hardware, add_language, add_output, add_settings, at_least_two, settings_of
from mmtcheck.report.single import as_record, as_text
from mmtcheck.settings.studies import define_system
from mmtcheck.settings.yaml_text import parse_yaml
from mmtcheck.systems.registry import system_of
from mmtcheck.workflow.single_check import Check

OF_THE_MODEL = (
    "model",
    "url",
    "prompt",
    "revision",
    "max_tokens",
    "options",
    "precision",
    "trust_remote_code",
    "rank_only",
)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("test", type=Path, metavar="TEST")
    parser.add_argument(
        "--model",
        required=True,
        help="a Hugging Face name or folder, a model trained here, module:function, or an endpoint's model",
    )
    add_output(parser, "DIR", "gets report.html, the tables, the answers and their cache")
    parser.add_argument("--url", help="of an OpenAI-compatible endpoint, such as http://localhost:8000/v1")
    parser.add_argument("--photos", type=Path, nargs="+", action="extend", default=[], help="folders, tar or zip files")
    add_language(parser, default=None)
    parser.add_argument("--prompt", help="with {source} where the sentence goes, and perhaps {language}")
    parser.add_argument("--limit", type=at_least_two, metavar="N", help="only the first so many lines")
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
    parser.add_argument("--cache", type=Path, metavar="DIR", help="default: cache/ in the output folder")
    parser.add_argument("--json", action="store_true", help="print JSON")
    add_settings(parser)
    add_hardware(parser)


def run(args: Namespace) -> None:
    settings = settings_of(args, evaluation={"gender_words": args.gender_words})
    system = system_of(define_system(**{name: getattr(args, name) for name in OF_THE_MODEL}), settings)
    job = Check(args.test, args.output, args.photos, args.lang, args.limit, args.cache, args.device, args.threads)
    result = replace(job, has_gender_words=bool(args.gender_words)).of(system)
    print(json.dumps(as_record(result), indent=1) if args.json else as_text(result))
