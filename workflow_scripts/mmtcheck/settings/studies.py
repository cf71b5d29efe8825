"""Reads settings from YAML, in layers: config.yaml, then the study, then the command line."""

import glob
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import ValidationError

from mmtcheck.errors import InputError, suggest
from mmtcheck.settings.sections import Section, Settings, StudySettings, SystemDefinition
from mmtcheck.storage.files import stream_lines

Validated = TypeVar("Validated", bound=Section)
MAY_HOLD_KEYS = {"url", "options", "api_key_env"}
PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries the workflow inside the package; a clone has it at the top.
WORKFLOW = PACKAGE / "bundled" if (PACKAGE / "bundled").is_dir() else PACKAGE.parents[1]

MAX_BYTES, MAX_VALUES, MAX_DEPTH = 200_000, 10_000, 20


def merge(base: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    """Mappings merge and everything else is replaced, as in Snakemake."""
    merged = dict(base)
    for key, value in overrides.items():
        both_mappings = isinstance(value, Mapping) and isinstance(base.get(key), Mapping)
        merged[key] = merge(base[key], value) if both_mappings else value
    return merged


@cache
def default_values() -> Mapping[str, Any]:
    return read_yaml(WORKFLOW / "config.yaml")


def load_settings(overrides: Mapping[str, Any] | None = None) -> Settings:
    """The defaults with some overrides, for a command that runs outside a study."""
    return _validate(Settings, merge(default_values(), overrides or {}), "the settings")


def define_system(**given: Any) -> SystemDefinition:
    """A system from a command's flags or a function's arguments, of which those that are None were not given."""
    values = {key: value for key, value in given.items() if value is not None}
    return _validate(SystemDefinition, values, "the model's settings")


def study_named(overrides: Mapping[str, Any]) -> str:
    return str(overrides.get("study") or default_values()["study"])


def load_study(overrides: Mapping[str, Any]) -> Settings:
    """The study that the overrides or config.yaml select, with its paths filled in."""
    file = study_file(study_named(overrides))
    values = merge(merge(default_values(), _read_study(file)), overrides) | {"study": file.stem}
    for key in ("corpus_definitions", "public_files", "system_definitions", "bitext_definitions", "words"):
        values[key] = _fill_paths(values[key], str(values["data_dir"]))
    return _validate(StudySettings, values, f"the settings of study '{file.stem}'")


def _read_study(file: Path, extended_by: tuple[Path, ...] = ()) -> dict[str, Any]:
    """A study may start from another: `extends: paper`."""
    if file in extended_by:
        raise InputError(f"The study {file} extends itself.")
    values = read_yaml(file)
    if (base := values.pop("extends", None)) is None:
        return values
    return merge(_read_study(study_file(str(base)), (*extended_by, file)), values)


def study_file(study: str) -> Path:
    if study.lower().endswith((".yaml", ".yml")):
        return Path(study).expanduser()
    known = {path.stem: path for path in sorted((WORKFLOW / "studies").glob("*.yaml"))}
    if study in known:
        return known[study]
    if Path(f"{study}.yaml").exists():
        raise InputError(f"There is no study '{study}'. Did you mean '{study}.yaml'?")
    raise InputError(f"There is no study '{study}'. {suggest(study, known)} A path must end in .yaml.")


def matches(pattern: str) -> list[Path]:
    """The file or folder itself, or else all that its wildcards match."""
    if Path(pattern).exists():
        return [Path(pattern)]
    return sorted(map(Path, glob.glob(pattern)))  # noqa: PTH207 (Path.glob takes no absolute pattern)


def expanded(patterns: Iterable[str | Path]) -> list[Path]:
    """A pattern that matches nothing stays, as it may be a file that a job has yet to make."""
    return [path for pattern in patterns for path in matches(str(pattern)) or [Path(pattern)]]


def _fill_paths(value: Any, data_dir: str) -> Any:
    """Fill in `{data_dir}` and `~`, and choose among the paths of a `first_of`."""
    if isinstance(value, str):
        filled = value.replace("{data_dir}", data_dir)
        return str(Path(filled).expanduser()) if filled.startswith("~/") else filled
    if not isinstance(value, Mapping):
        return value
    if list(value) == ["first_of"] and isinstance(value["first_of"], list) and value["first_of"]:
        choices = [_fill_paths(str(choice), data_dir) for choice in value["first_of"]]
        return next((choice for choice in choices if matches(choice)), choices[0])
    return {key: _fill_paths(inner, data_dir) for key, inner in value.items()}


def _validate(kind: type[Validated], values: dict[str, Any], origin: str) -> Validated:
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        problems = []
        for problem in error.errors():
            where = ".".join(map(str, problem["loc"]))
            what = problem["msg"].removeprefix("Value error, ")
            may_hold_key = MAY_HOLD_KEYS.intersection(problem["loc"]) or "@" in str(problem["input"])
            if isinstance(problem["input"], str | int | float) and not may_hold_key:
                what += f" (not {problem['input']!r})"
            problems.append(f"{where}: {what}" if where else what)
        raise InputError(f"In {origin}: " + "\n  ".join(problems)) from None  # Pydantic's error may show a key.


def read_yaml(path: Path) -> dict[str, Any]:
    if path.is_file() and path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} has over {MAX_BYTES:,} bytes, which is the limit for a file of settings.")
    return parse_yaml("\n".join(stream_lines(path)), path)


def parse_yaml(text: str, origin: object) -> dict[str, Any]:
    try:
        loader = yaml.SafeLoader(text)
        if not isinstance(root := loader.get_single_node(), yaml.MappingNode):
            raise InputError(f"{origin} should hold settings, written as 'key: value'.")
        _check_nodes(root, origin)
        return dict(loader.construct_document(root))
    except InputError:
        raise
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        hint = " The text has a no-break space, which YAML does not take for a space." if "\xa0" in text else ""
        raise InputError(f"{origin}{line}: not valid YAML ({error.problem}).{hint}") from error
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        raise InputError(f"{origin}: not valid YAML ({error}).") from error


def _check_nodes(root: yaml.Node, origin: object) -> None:
    """PyYAML would let a repeated key replace the first, and aliases can make a few lines endless."""
    waiting = [(root, 0)]
    for node, depth in waiting:
        if len(waiting) > MAX_VALUES or depth > MAX_DEPTH:
            raise InputError(f"{origin} holds over {MAX_VALUES:,} values, or nests them over {MAX_DEPTH} deep.")
        if isinstance(node, yaml.SequenceNode):
            waiting += [(item, depth + 1) for item in node.value]
        elif isinstance(node, yaml.MappingNode):
            seen: set[str] = set()
            for key, value in node.value:
                if isinstance(key, yaml.ScalarNode):
                    if key.value in seen:
                        where = f"{origin}, line {key.start_mark.line + 1}"
                        raise InputError(f"{where}: '{key.value}' is set twice. Join the two.")
                    seen.add(key.value)
                waiting.append((value, depth + 1))
