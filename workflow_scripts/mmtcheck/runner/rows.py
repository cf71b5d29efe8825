"""The rows of a check's table: each model with each prompt, at each guidance."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mmtcheck.errors import InputError
from mmtcheck.models.function import FunctionSystem
from mmtcheck.models.registry import system_of
from mmtcheck.models.system import System
from mmtcheck.runtime.extensions import OWN_NAME, function_name
from mmtcheck.settings.sections import Settings
from mmtcheck.settings.studies import define_system
from mmtcheck.wording import distinct, guided

GivenModel = str | Path | Callable[..., str]
# A model from `system_definitions` has its own, and another model's key must never be sent to its server.
OF_ONE_SERVER = {"url", "api_key_env", "options", "revision"}


@dataclass(frozen=True)
class ModelRow:
    """`name` is fit for a file's, `label` is for readers, and `model` is as the user gave it."""

    name: str
    label: str
    model: str
    system: System

    def by_guidance(self) -> list["ModelRow"]:
        systems = self.system.by_guidance(self.name).items()
        return [ModelRow(name, guided(self.label, system.guidance), self.model, system) for name, system in systems]


def rows_by_model(
    models: Sequence[GivenModel], prompts: Sequence[str], flags: Mapping[str, Any], settings: Settings
) -> list[list[ModelRow]]:
    """`flags` are the further settings of a model, and None stands for one that was not given."""
    if not models:
        raise InputError("Give at least one model.")
    models, prompts = list(dict.fromkeys(models)), list(dict.fromkeys(prompts))
    if flags.get("url") and len(models) > 1:
        _refuse_functions(models)
    shown = distinct(map(_name_of, models))
    names = distinct(re.sub(r"[^\w.-]+", "_", name).strip("._")[-80:] or "model" for name in shown)
    groups = []
    for model, given, name in zip(models, shown, names, strict=True):
        with_prompts = [{**flags, "prompt": prompt} for prompt in prompts]
        systems = [_system(model, chosen, settings) for chosen in with_prompts or [dict(flags)]]
        label = systems[0].definition.label or given
        if len(systems) == 1 or not systems[0].takes_prompt:
            rows = [ModelRow(name, label, given, systems[0])]
        else:
            numbered = enumerate(systems, 1)
            rows = [ModelRow(f"{name}-prompt{n}", f"{label}, prompt {n}", given, system) for n, system in numbered]
        groups.append([guided_row for row in rows for guided_row in row.by_guidance()])
    return groups


def _refuse_functions(models: Sequence[GivenModel]) -> None:
    """Many servers answer to any name, so the function's row would be the server's."""
    for name in (model for model in models if isinstance(model, str) and OWN_NAME.fullmatch(model)):
        if Path(*name.partition(":")[0].split(".")).with_suffix(".py").exists():
            raise InputError(
                f"--url would send '{name}' to the server too, though it names a function in this folder. To mix "
                "the two, define the served model under `system_definitions`, as docs/models.md shows."
            )


def _name_of(model: GivenModel) -> str:
    return function_name(model, "__qualname__") if callable(model) else str(model)


def _system(model: GivenModel, flags: Mapping[str, Any], settings: Settings) -> System:
    if callable(model):
        return FunctionSystem(define_system(model=_name_of(model), **flags), settings, model)
    defined = settings.system_definitions.get(str(model))
    if defined is None or defined.model is None:
        return system_of(define_system(model=str(model), **flags), settings)
    given = {name: value for name, value in flags.items() if value and name not in OF_ONE_SERVER}
    return system_of(define_system(**defined.model_dump(exclude_defaults=True) | given), settings)
