"""Settings in layers: config.yaml, then the study, then the command line."""

import glob
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from mmtcheck.errors import InputError, suggest
from mmtcheck.settings.sections import Section, Settings, StudySettings, SystemDefinition
from mmtcheck.settings.yaml_text import read_yaml

Validated = TypeVar("Validated", bound=Section)
MAY_HOLD_KEYS = {"url", "options", "api_key_env"}
PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries the workflow inside the package; a clone has it at the top.
WORKFLOW = PACKAGE / "bundled" if (PACKAGE / "bundled").is_dir() else PACKAGE.parents[1]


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
    """The defaults with some overrides, for a single step."""
    return _validate(Settings, merge(default_values(), overrides or {}), "the settings")


def define_system(**given: Any) -> SystemDefinition:
    """From a command's flags or a function's arguments. None means that one was not given."""
    return _validate(
        SystemDefinition, {key: value for key, value in given.items() if value is not None}, "the model's settings"
    )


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
        raise InputError(f"In {origin}: " + "\n  ".join(problems)) from None  # Its text has every value.
