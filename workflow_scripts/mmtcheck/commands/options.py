"""How a subcommand is declared, and the arguments that several of them share."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from inspect import getdoc
from pathlib import Path
from typing import Any, get_args

from mmtcheck.errors import InputError, suggest
from mmtcheck.settings.sections import Layout, Role, Settings
from mmtcheck.settings.studies import load_settings, merge, parse_yaml, read_yaml

Argument = Callable[[Any], object]  # adds itself to a parser, or to one of its groups
Work = Callable[[Namespace], None]


@dataclass(frozen=True)
class Command:
    description: str | None
    arguments: Sequence[Argument]
    run: Work


def command(*arguments: Argument) -> Callable[[Work], Command]:
    """Declares the function `NAME_command` as a subcommand, with its docstring as --help. List it in `cli.MODULES`."""
    return lambda run: Command(getdoc(run), arguments, run)


def yaml_mapping(text: str) -> dict[str, Any]:
    try:
        return parse_yaml(text, "its value")
    except InputError as error:  # argparse would put its own words in place of a ValueError's.
        raise ArgumentTypeError(str(error)) from error


def argument(*flags: str, **details: Any) -> Argument:
    """Takes what argparse's `add_argument` takes."""
    return lambda parser: parser.add_argument(*flags, **details)


def repeatable(*flags: str, **details: Any) -> Argument:
    """A flag that may be given any number of times. Its values come as a list."""
    return lambda parser: parser.add_argument(*flags, action="append", default=[], **details)


def one_of(*alternatives: Argument, required: bool = True) -> Argument:
    def add_group(parser: ArgumentParser) -> None:
        group = parser.add_mutually_exclusive_group(required=required)
        for add_to in alternatives:
            add_to(group)

    return add_group


def output(metavar: str, what: str, required: bool = True) -> Argument:
    return argument("-o", "--output", type=Path, required=required, metavar=metavar, help=what)


def photos(what: str) -> Argument:
    return argument("--photos", type=Path, nargs="+", action="extend", default=[], help=what)


SETTINGS = repeatable(
    "--settings",
    metavar="YAML",
    help="what differs from config.yaml: a .yaml file, or text such as 'search: {beam: 1}'",
)
COLUMNS = argument(
    "--columns",
    type=yaml_mapping,
    metavar="YAML",
    help="a table's own names for its columns, as in '{source: en, reference: de, image: file}'",
)
BY = repeatable("--by", metavar="COLUMN", help="also give the scores for each value of this column; may be repeated")
LAYOUT = (
    argument("--layout", choices=get_args(Layout), help="flickr8k_cn: its folder; flickr8k_tr: with --translations"),
    argument("--translations", type=Path, metavar="FILE", help="a line for each caption, kept with it"),
)
CORPUS = (
    *LAYOUT,
    *(
        argument(f"--{role}-column", metavar="NAME", help=f"the {role}'s name in the header, or its number")
        for role in get_args(Role)
    ),
    argument(
        "--columns",
        type=yaml_mapping,
        default={},
        metavar="YAML",
        help="the same at once, as in '{caption: en, source: de}'",
    ),
)
JSON = argument("--json", action="store_true", help="print JSON")
GATE = (
    argument("--require", metavar="VERDICT", help="exit with status 3 unless every verdict is this one, as uses-image"),
    argument("--min-drop", type=float, metavar="X", help="exit with status 3 if a drop is under X points"),
)
METRICS = repeatable("--metric", metavar="MODULE:FUNCTION", help="a score of your own")
TEST_FOLDERS = argument("--test", type=Path, nargs="+", required=True, metavar="DIR", help="from `mmtcheck test-set`")
REFERENCE_LANGUAGE = argument("--lang", default="en", help="the references' language (default: en)")
# --lang is None unless given, so that a test set can name its language itself.
LANGUAGE = (
    argument("--lang", help="the references' language (default: en)"),
    argument("--gender-words", choices=["pronouns", "pronouns_and_nouns"], help="default: pronouns"),
)
HARDWARE = (
    argument("--device", default="auto", help="auto (the default), cpu, cuda or cuda:N"),
    argument("--threads", type=int, metavar="N", help="CPU threads (default: all)"),
)
ENGINE = (argument("--fairseq-python", metavar="PATH", help="for `engine: fairseq`"), SETTINGS, *HARDWARE)


def at_least_two(text: str) -> int:
    if not text.isdigit() or int(text) < 2:
        raise ArgumentTypeError(f"'{text}' is no whole number of at least 2")
    return int(text)


def corpus_columns(args: Namespace) -> dict[Role, str]:
    roles = get_args(Role)
    given = {"caption" if role == "reference" else role: name for role, name in args.columns.items()}
    if unknown := [str(role) for role in given if role not in roles]:
        raise InputError(f"In --columns, there is no role '{unknown[0]}'. {suggest(unknown[0], roles)}")
    return {role: str(name) for role in roles if (name := getattr(args, f"{role}_column") or given.get(role))}


def overrides_of(args: Namespace, **flags: dict[str, Any]) -> dict[str, Any]:
    """--settings, and then those flags of each section that were given."""
    overrides: dict[str, Any] = {}
    for given in args.settings:
        is_file = given.endswith((".yaml", ".yml"))
        overrides = merge(overrides, read_yaml(Path(given)) if is_file else parse_yaml(given, "--settings"))
    for section, values in flags.items():
        overrides = merge(overrides, {section: {key: value for key, value in values.items() if value is not None}})
    return overrides


def settings_of(args: Namespace, **flags: dict[str, Any]) -> Settings:
    return load_settings(overrides_of(args, **flags))
