"""A stage as the directives of a Snakemake rule."""

import json
import sys
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from snakemake.io import directory, report

from mmtcheck.workflow.digests import folder_digest
from mmtcheck.workflow.launch import own_command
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
        return [path for path in self._job(*wildcards.items()).inputs if not _is_users_folder(path)]

    @property
    def outputs(self) -> dict[str, Any]:
        stage, named = self._stage, {}
        for number, name in enumerate(stage.outputs.values() if isinstance(stage.outputs, Mapping) else stage.outputs):
            path = f"{stage.scope.folder}/{name}".replace("{study}", self._plan.settings.study)
            path = directory(path[:-1]) if path.endswith("/") else path
            named[f"file{number}"] = report(path, category=stage.category) if stage.category else path
        return named

    @property
    def constraints(self) -> dict[str, str]:
        settings = self._plan.settings
        return dict.fromkeys(["bitext", "part", "test_set"], r"[\w-]+") | {
            "corpus": _one_of(name for name, corpus in self._plan.corpora.items() if self._stage.only(corpus)),
            "system": _one_of(settings.system_definitions),
            "collection": _one_of(settings.public_files),
            "count": r"\d+(?:of\d+)?",
            **dict.fromkeys(["seed", "share"], r"\d+"),
        }

    @property
    def params(self) -> dict[str, Any]:
        """Snakemake records those that it does not derive from a path, and reruns a job when they change."""
        recorded = {"arguments": lambda wildcards: list(self._job(*wildcards.items()).arguments), "stamp": self._stamp}
        folder = {"folder": lambda wildcards, output: str(Path(output[0]).parent)}
        return recorded | folder if self._stage.version else folder

    def _stamp(self, wildcards: Any) -> str:
        folders = [folder_digest(Path(path)) for path in self._job(*wildcards.items()).inputs if _is_users_folder(path)]
        return json.dumps({"version": self._stage.version, "folders": folders})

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


def _is_users_folder(path: str) -> bool:
    return not path.startswith("results/") and Path(path).is_dir()


def _one_of(names: Iterable[str]) -> str:
    return "|".join(names) or "(?!)"
