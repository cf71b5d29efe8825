"""A stage as the directives of a Snakemake rule."""

import os
import sys
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from snakemake.io import directory, report, touch

from mmtcheck.errors import InputError, refusing
from mmtcheck.workflow.launch import own_command
from mmtcheck.workflow.ledger import Task
from mmtcheck.workflow.plan import Plan
from mmtcheck.workflow.resources import literal
from mmtcheck.workflow.stage import Job, Stage


class StageRule:
    def __init__(self, describe: Callable[..., Job], stage: Stage, plan: Plan) -> None:
        self.name, self.docstring, self._stage, self._plan = describe.__name__, describe.__doc__, stage, plan
        self._job = cache(lambda *wildcards: describe(plan, **dict(wildcards)))
        logs = (stage.scope.logs + (stage.log or self.name)).replace("{study}", plan.settings.study)
        self.log, self.benchmark = f"{logs}.log", f"{logs}.usage.tsv"
        self.is_local = stage.hardware is None
        self.threads = stage.hardware.threads_under(plan.settings) if stage.hardware else 1
        self.resources = stage.hardware.resources(plan.settings) if stage.hardware else {}
        self.resources |= {stage.takes_turns: 1} if stage.takes_turns else {}
        self._in_fairseq = bool(stage.hardware and stage.hardware.engine) and plan.settings.engine == "fairseq"
        self.conda = "../envs/fairseq.yaml" if self._in_fairseq else "../envs/mmtcheck.yaml"

    def inputs(self, wildcards: Any) -> list[str]:
        """Those that other jobs make. The user's own are the ledger's to watch, and may hold braces."""
        with refusing():
            job = self._job(*wildcards.items())
            for path in job.inputs:
                if not _is_made_here(path) and not Path(path).exists():
                    hint = " Wildcards work only in `captions` and `photos`." * bool(set(path) & set("*?["))
                    raise InputError(f"There is no {path}, which the stage {self.name} reads.{hint}")
            if sum(map(len, job.arguments)) > os.sysconf("SC_ARG_MAX") // 2:
                raise InputError(f"The stage {self.name} has {len(job.inputs):,} files, too many for one command.")
        return list(filter(_is_made_here, job.inputs))

    def task(self, wildcards: Any, outputs: list[str]) -> Task:
        job = self._job(*wildcards.items())
        return Task(self.name, job.inputs, outputs, job.arguments, self._stage.version)

    @property
    def outputs(self) -> dict[str, Any]:
        stage, named = self._stage, {}
        for number, name in enumerate(stage.outputs.values() if isinstance(stage.outputs, Mapping) else stage.outputs):
            path = f"{stage.scope.folder}/{name}".replace("{study}", self._plan.settings.study)
            path = directory(path[:-1]) if path.endswith("/") else path
            named[f"file{number}"] = report(path, category=stage.category) if stage.category else path
        if stage.marks:
            named["mark"] = touch(stage.marks.replace("{study}", self._plan.settings.study))
        return named

    @property
    def constraints(self) -> dict[str, str]:
        settings = self._plan.settings
        return dict.fromkeys(["bitext", "key", "part", "test_set"], r"[\w-]+") | {
            "corpus": _one_of(name for name, corpus in self._plan.corpora.items() if self._stage.only(corpus)),
            "system": _one_of(settings.system_definitions),
            "collection": _one_of(settings.public_files),
            "ambiguous": r"\d+(?:of\d+)?",
            **dict.fromkeys(["seed", "share"], r"\d+"),
        }

    @property
    def params(self) -> dict[str, Any]:
        arguments = {"arguments": lambda wildcards: list(self._job(*wildcards.items()).arguments)}
        folder = {"folder": lambda wildcards, output: str(Path(output[0]).parent)}
        return arguments | folder if self._stage.version else folder

    @property
    def shell(self) -> str:
        stage, settings = self._stage, self._plan.settings
        # fairseq's environment cannot hold mmtcheck, which therefore calls into it from outside.
        words = [literal(own_command(sys.executable)) if self._in_fairseq else "mmtcheck"]
        words += [stage.variant_of or self.name.replace("_", "-"), "{params.arguments:q}" if stage.version else ""]
        if isinstance(stage.outputs, Mapping):
            words += [f"{flag} {{output.file{number}:q}}" for number, flag in enumerate(stage.outputs)]
        elif stage.folder_flag or len(stage.outputs) > 1:
            words += [stage.folder_flag or "-o", "{params.folder:q}"]
        else:
            words += ["-o {output:q}"]
        words += ["--log {log:q}", stage.flags(self._plan)]
        return " ".join(filter(None, [*words, stage.hardware.flags(settings) if stage.hardware else ""]))


def _is_made_here(path: str) -> bool:
    return path.startswith("results/") and not set(path) & set("{}")


def _one_of(names: Iterable[str]) -> str:
    return "|".join(names) or "(?!)"
