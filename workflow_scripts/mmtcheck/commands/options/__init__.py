"""Arguments that several commands share."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path
from typing import Any

from mmtcheck.settings.sections import Settings
from mmtcheck.settings.studies import load_settings, merge, parse_yaml, read_yaml


def at_least_two(text: str) -> int:
    if not text.isdigit() or int(text) < 2:
        raise ArgumentTypeError(f"'{text}' is no whole number of at least 2")
    return int(text)


def add_output(parser: ArgumentParser, metavar: str, what: str) -> None:
    parser.add_argument("-o", "--output", type=Path, required=True, metavar=metavar, help=what)


def add_settings(parser: ArgumentParser) -> None:
    what = "what differs from config.yaml: a .yaml file, or text such as 'search: {beam: 1}'"
    parser.add_argument("--settings", action="append", default=[], metavar="YAML", help=what)


def add_language(parser: ArgumentParser, default: str | None = "en") -> None:
    parser.add_argument("--lang", default=default, help="the references' language (default: en)")
    parser.add_argument("--gender-words", choices=["pronouns", "pronouns_and_nouns"], help="default: pronouns")


def add_columns(parser: ArgumentParser) -> None:
    what = "a table's own names for its columns, as in '{source: en, reference: de, image: file}'"
    parser.add_argument("--columns", type=lambda text: parse_yaml(text, "--columns"), metavar="YAML", help=what)


def add_hardware(parser: ArgumentParser) -> None:
    parser.add_argument("--device", default="auto", help="auto (the default), cpu, cuda or cuda:N")
    parser.add_argument("--threads", type=int, metavar="N", help="CPU threads (default: all)")


def add_engine(parser: ArgumentParser) -> None:
    parser.add_argument("--fairseq-python", metavar="PATH", help="for `engine: fairseq`")
    add_settings(parser)
    add_hardware(parser)


def settings_of(args: Namespace, **flags: dict[str, Any]) -> Settings:
    """The defaults, then --settings, then those flags of each section that were given."""
    overrides: dict[str, Any] = {}
    for given in args.settings:
        is_file = given.endswith((".yaml", ".yml"))
        overrides = merge(overrides, read_yaml(Path(given)) if is_file else parse_yaml(given, "--settings"))
    for section, values in flags.items():
        overrides = merge(overrides, {section: {key: value for key, value in values.items() if value is not None}})
    return load_settings(overrides)
