"""A stage is declared once, as a function from its wildcards to a job. Its rule, command and module take its name.

A job runs again when its arguments change, so they hold only the settings that shape its output. The ledger
cannot see our code, so raise a stage's `version` when a change alters its output.
"""

import json
import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from pydantic import BaseModel

from mmtcheck.settings.studies import default_values, expanded, with_resets
from mmtcheck.workflow.corpus_files import CACHE, CorpusFiles
from mmtcheck.workflow.plan import ALIGNMENT, Plan
from mmtcheck.workflow.resources import Hardware, literal


class Job(NamedTuple):
    inputs: Sequence[str]
    arguments: Sequence[str]


class Scope(NamedTuple):
    """What a stage has one job for: the folder of its outputs, and how its log's path starts."""

    folder: str
    logs: str


STUDY = Scope("results/{study}", "results/{study}/logs/")
CORPUS = Scope(STUDY.folder + "/{corpus}", STUDY.logs + "{corpus}.")
PART = Scope(CORPUS.folder + "/data", CORPUS.logs + "{part}.")
RUN = Scope(CORPUS.folder + "/{system}/seed{seed}", CORPUS.logs + "{system}.seed{seed}.")
FETCHED = Scope(CACHE, STUDY.logs + "fetch/")
BITEXT = Scope(ALIGNMENT + "/{bitext}", ALIGNMENT + "/{bitext}/logs/")


@dataclass(frozen=True)
class Stage:
    """The command gets the output as -o, or the folder of several, or of a mapping each under its own flag.

    An output that ends in a slash is a folder. `flags` are further arguments, whose change reruns nothing.
    """

    scope: Scope
    outputs: Sequence[str] | Mapping[str, str]
    hardware: Hardware | None = None  # None: it is light or needs the network, and runs where Snakemake does.
    flags: Callable[[Plan], str] = lambda plan: ""
    only: Callable[[CorpusFiles], bool] = lambda corpus: True
    takes_turns: str = ""  # with the other jobs that fill the same cache
    marks: str = ""  # an empty file in a cache that it fills, which goes when that cache is deleted
    folder_flag: str = ""  # for the outputs' folder, where that is not as above
    variant_of: str = ""  # the command, where several stages share one
    log: str = ""
    category: str = ""  # in Snakemake's own report
    version: int | None = 1  # None: the outputs' paths say all, and nothing else reruns it.

    def __call__(self, describe: Callable[..., Job]) -> Callable[..., Job]:
        STAGES[describe] = self
        return describe


STAGES: dict[Callable[..., Job], Stage] = {}


def settings_flag(plan: Plan, *sections: str, **others: Any) -> list[str]:
    values = {name: getattr(plan.settings, name) for name in sections} | others
    plain = json.loads(json.dumps(values, default=BaseModel.model_dump))
    return ["--settings", json.dumps(with_resets(plain, default_values()), sort_keys=True)]


def paced(section: str, keys: Any = None) -> Callable[[Plan], str]:
    """As `flags`: a section's timeouts, threads and retries."""

    def flags(plan: Plan) -> str:
        values = getattr(plan.settings, section).model_dump(include=keys)
        return literal(shlex.join(settings_flag(plan, **{section: values})))

    return flags


def given(*paths: str | None) -> list[str]:
    return [path for path in paths if path]


def files(patterns: Iterable[str]) -> list[str]:
    return list(map(str, expanded(patterns)))
