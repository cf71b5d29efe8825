"""A job's input files and arguments, as a rule takes them.

Snakemake reruns a job when its arguments change, so they hold only the settings that shape its output. It
cannot see the code behind a command, so the job's stamp holds the stage's version.
"""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from mmtcheck.studies import matches
from mmtcheck.workflow.digests import folder_digest
from mmtcheck.workflow.plan import Plan


@dataclass(frozen=True)
class Job:
    inputs: Sequence[str]
    arguments: Sequence[str]
    version: int = 1  # Raise a stage's version when a change alters its output.


class JobRule:
    """A function from wildcards to a Job, in the three forms that a rule's directives take."""

    def __init__(self, plan: Plan, describe: Callable[..., Job]) -> None:
        self._describe = cache(lambda wildcards: describe(plan, **dict(wildcards)))

    def _job(self, wildcards: Any) -> Job:
        return self._describe(tuple(wildcards.items()))

    def inputs(self, wildcards: Any) -> list[str]:
        return [path for path in self._job(wildcards).inputs if not _is_users_folder(path)]

    def arguments(self, wildcards: Any) -> list[str]:
        return list(self._job(wildcards).arguments)

    def stamp(self, wildcards: Any) -> str:
        job = self._job(wildcards)
        folders = [folder_digest(Path(path)) for path in job.inputs if _is_users_folder(path)]
        return json.dumps({"version": job.version, "folders": folders})


def _is_users_folder(path: str) -> bool:
    return not path.startswith("results/") and Path(path).is_dir()


def settings_flag(plan: Plan, *sections: str, **others: Any) -> list[str]:
    values = {name: getattr(plan.settings, name) for name in sections} | others
    return ["--settings", json.dumps(values, sort_keys=True, default=BaseModel.model_dump)]


def given(*paths: str | None) -> list[str]:
    return [path for path in paths if path]


def files(patterns: Iterable[str]) -> list[str]:
    """A pattern that matches nothing yet is a file that another rule makes."""
    return [str(path) for pattern in patterns for path in matches(pattern) or [Path(pattern)]]
