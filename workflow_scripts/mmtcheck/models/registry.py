"""Every kind of system. The first that fits a definition runs it, and the last takes any model."""

from mmtcheck.errors import InputError, suggest
from mmtcheck.models.endpoint import EndpointSystem
from mmtcheck.models.function import FunctionSystem
from mmtcheck.models.local import LocalSystem
from mmtcheck.models.system import OutputFiles, System
from mmtcheck.models.trained import TrainedSystem
from mmtcheck.settings.sections import Settings, SystemDefinition

KINDS: list[type[System]] = [OutputFiles, EndpointSystem, FunctionSystem, TrainedSystem, LocalSystem]


def system_of(definition: SystemDefinition, settings: Settings) -> System:
    return next(system for kind in KINDS if (system := kind(definition, settings)).fits())


def system_named(name: str, settings: Settings) -> System:
    if name not in settings.system_definitions:
        raise InputError(f"There is no system '{name}'. {suggest(name, settings.system_definitions)}")
    return system_of(settings.system_definitions[name], settings)
