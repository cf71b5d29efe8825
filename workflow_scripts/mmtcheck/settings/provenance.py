"""What made a result: the version, the command, the settings and the libraries. No key gets into it."""

import platform
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from typing import Any, Self

from pydantic import Field

from mmtcheck import __version__
from mmtcheck.settings.secrets import masked, secrets_in, shown_url
from mmtcheck.settings.sections import Settings
from mmtcheck.storage.records import Record

SCORING_LIBRARIES = ("sacrebleu", "sacremoses", "numpy", "scipy")
# The settings that shape a score, and those that shape a model's answers too.
SCORING = ("evaluation", "words", "metrics")
RUNNING = (*SCORING, "wrong_images", "probes", "engine", "search", "asking")
URL = re.compile(r"https?://[^\s'\",}]+")


def shown_command(command: str, settings: Settings, secrets: Iterable[str] = ()) -> str:
    """Without the keys that the settings hold, nor the further `secrets`."""
    found = {*secrets, *secrets_in(settings.backtranslation.url, {})}
    for definition in settings.system_definitions.values():
        found |= secrets_in(definition.url, definition.options)
    return URL.sub(lambda url: shown_url(url[0]), masked(command, found))


def versions_of(libraries: Iterable[str]) -> dict[str, str]:
    """Of those that are installed."""
    found = {}
    for name in libraries:
        with suppress(PackageNotFoundError):
            found[name] = version(name)
    return found


def merged_versions(records: Iterable[Mapping[str, str]]) -> dict[str, str]:
    """A library of which several versions were used lists them all."""
    found: dict[str, dict[str, None]] = {}
    for record in records:
        for name, versions in record.items():
            found.setdefault(name, {}).update(dict.fromkeys(versions.split(", ")))
    return {name: ", ".join(versions) for name, versions in found.items()}


class Provenance(Record):
    mmtcheck: str = __version__
    command: str = ""
    settings: dict[str, Any] = Field(default_factory=dict)
    libraries: dict[str, str] = Field(default_factory=dict)

    @classmethod
    def of(cls, command: str, settings: Settings, sections: Iterable[str], **further: Any) -> Self:
        """With those sections of the settings, and the libraries that score. A model's are added from its result."""
        return cls(
            command=shown_command(command, settings),
            settings=settings.model_dump(mode="json", include=set(sections)) | further,
            libraries={"python": platform.python_version()} | versions_of(SCORING_LIBRARIES),
        )

    def with_libraries(self, records: Iterable[Mapping[str, str]]) -> Self:
        return self.model_copy(update={"libraries": merged_versions([*records, self.libraries])})
