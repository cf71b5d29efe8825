"""Every kind of system. The first that fits a definition runs it, and the last takes any model."""

from mmtcheck.errors import InputError, suggest
from mmtcheck.settings.sections import Settings, SystemDefinition
from mmtcheck.systems import outputs, trained
from mmtcheck.systems.asked import function, pretrained
from mmtcheck.systems.asked.served import endpoint
from mmtcheck.systems.interface import System

KINDS: list[type[System]] = [
    outputs.OutputFiles,
    endpoint.EndpointSystem,
    function.FunctionSystem,
    trained.FairseqSystem,
    trained.TrainedSystem,
    pretrained.PretrainedSystem,
]


def system_of(definition: SystemDefinition, settings: Settings) -> System:
    return next(system for kind in KINDS if (system := kind(definition, settings)).fits())


def system_named(name: str, settings: Settings) -> System:
    if name not in settings.system_definitions:
        raise InputError(f"There is no system '{name}'. {suggest(name, settings.system_definitions)}")
    return system_of(settings.system_definitions[name], settings)
