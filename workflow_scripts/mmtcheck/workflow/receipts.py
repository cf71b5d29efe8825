"""What made each output. A job is current exactly when its params and its inputs' content are those in its receipt.

Dates play no part, and nor does where an input lies. A receipt is kept when its output is deleted, so results
made from a deleted file still count as current.
"""

import json
from contextlib import suppress
from functools import cache
from mimetypes import guess_type
from pathlib import Path

from pydantic import Field

from mmtcheck.errors import InputError
from mmtcheck.migrations.formats import as_first_written, may_import_unseen
from mmtcheck.storage.files import fingerprint, plain_suffix
from mmtcheck.storage.records import Stored
from mmtcheck.workflow.checksums import CACHE, checksums, signatures

RECORDS = ".made"
NO_RECEIPT = "it has no receipt"
# `pace` says how the work is done, not what it gives. `paths` only repeats inputs, which are compared by content.
UNRECORDED_PARAMS = {"pace", "paths"}
# Digests by path. None stands for a file that was absent, and matches any digest.
Digests = dict[str, str | None]

DAMAGED = "damaged"


class Job(Stored):
    """A rule with its wildcards filled in. Snakemake's process saves it for the job's process to read."""

    format: int = 1
    rule: str
    version: int
    wildcards: dict[str, str]
    params: dict[str, list[str]]
    inputs: dict[str, list[str]]
    outputs: list[str]
    log: str
    study_folder: str
    reread_files: bool
    must_work: bool
    # When the run began, in nanoseconds, and the `Receipts.state` of each input of the user's at that time.
    planned_at: int = 0
    planned_states: dict[str, str | None] = Field(default_factory=dict)

    @staticmethod
    def place(log: str) -> Path:
        """The file is named for the job's log, because that is what the job's command line gives."""
        return Path(".snakemake", "jobs", f"{fingerprint(log)}.json")

    @staticmethod
    def mark_of_success(log: str) -> Path:
        return Job.place(log).with_suffix(".done")

    @property
    def input_paths(self) -> list[str]:
        return [path for paths in self.inputs.values() for path in paths]

    @property
    def recorded_params(self) -> dict[str, list[str]]:
        params = {name: words for name, words in self.params.items() if words and name not in UNRECORDED_PARAMS}
        if "settings" in params:
            params["settings"] = [json.dumps(as_first_written(json.loads(params["settings"][0])), sort_keys=True)]
        return params


class Receipt(Stored):
    """`code` has the files of the user's that the job turned out to import, beyond its inputs."""

    format: int = 2
    rule: str
    version: int
    params: dict[str, list[str]]
    inputs: dict[str, Digests]
    outputs: Digests
    code: Digests = Field(default_factory=dict)

    @classmethod
    def of(cls, job: Job, digests: Digests, version: int | None = None, code: Digests | None = None) -> "Receipt":
        inputs = {name: {path: digests[path] for path in paths} for name, paths in job.inputs.items() if paths}
        outputs = {path: digests[path] for path in job.outputs}
        version, params = job.version if version is None else version, job.recorded_params
        return cls(rule=job.rule, version=version, params=params, inputs=inputs, outputs=outputs, code=code or {})

    @property
    def recipe(self) -> str:
        """Stands in for the digest of a cached output that was gone before a receipt could be written."""
        inputs = [digests for digests in self.inputs.values() if not next(iter(digests)).startswith(CACHE)]
        return fingerprint([self.version, self.params, [list(digests.values()) for digests in inputs]])


class Receipts:
    """One study's receipts. It looks at each path once, and keeps to what it saw then."""

    def __init__(self, study_folder: str, reread_files: bool) -> None:
        self._study_folder = study_folder
        self._reread_files = reread_files
        self._contents: Digests = {}
        self._signatures = cache(signatures)

    def content(self, path: str) -> str | None:
        if path not in self._contents:
            self._contents[path] = self._digest(path)
        return self._contents[path]

    def contents(self, paths: list[str]) -> Digests:
        return {path: self.content(path) for path in paths}

    def state(self, path: str) -> str | None:
        """Changes with any write to a path, even one that is undone. Code is read only once, so its content serves."""
        if path.endswith(".py") or not Path(path).exists():
            return self.content(path)
        found = self._signatures(path)
        if Path.cwd().is_relative_to(Path(path).resolve()):  # With `photos: .`, the run's own logs may lie there.
            return fingerprint(
                {name: found[name] for name in found if (guess_type(name)[0] or "").startswith("image/")}
            )
        return fingerprint(found)

    def _digest(self, name: str) -> str | None:
        """Of a file, which is its SHA-256, or of a folder. None if the path does not exist."""
        if not (path := Path(name)).exists():
            return None
        if name.startswith(f"{CACHE}/features/"):
            from mmtcheck.vision.store import index_digest  # It brings NumPy, which most jobs start faster without.

            return index_digest(path) or DAMAGED
        found = checksums(path, self._signatures(name), self._reread_files)
        return fingerprint(found) if path.is_dir() else found.get("")

    def find(self, output: str) -> Receipt | None:
        with suppress(InputError):  # Without a readable receipt, the job runs.
            return Receipt.load(self._place(output))
        return None

    def save(self, receipt: Receipt) -> None:
        for output in receipt.outputs:
            receipt.save(self._place(output))

    def renew(self, job: Job) -> None:
        """Saves that the outputs are those of the present inputs."""
        code = earlier.code if (earlier := self.find(job.outputs[0])) else {}
        self.save(Receipt.of(job, self.contents(job.input_paths + job.outputs), code=self.contents(list(code))))

    def changes(self, job: Job, receipt: Receipt | None) -> list[str]:
        """What differs from the receipt. Missing outputs are left for Snakemake to notice."""
        if receipt is None or list(receipt.outputs) != job.outputs:
            return [NO_RECEIPT]
        changed = []
        if receipt.version != job.version:
            changed.append("mmtcheck's code")
        if receipt.params != job.recorded_params:
            changed.append("its settings")
        for name in job.inputs | receipt.inputs:
            changed += self._changed_inputs(job.inputs.get(name, []), receipt.inputs.get(name, {}))
        changed += [path for path, digest in receipt.code.items() if self.content(path) != digest]
        if receipt.format == 1:
            changed += filter(may_import_unseen, job.input_paths)
        outputs = receipt.outputs.items()
        return changed + [path for path, digest in outputs if digest and self.content(path) not in (None, digest)]

    def can_keep(self, job: Job) -> bool:
        """Whether a job that Snakemake has started has nothing to do, as its inputs came out the same."""
        if job.must_work or not all(map(self.content, job.outputs)):
            return False
        return not self.changes(job, self.find(job.outputs[0]))

    def _changed_inputs(self, paths: list[str], recorded: Digests) -> list[str]:
        if _labels(paths) != _labels(list(recorded)):
            return sorted(set(paths) ^ set(recorded)) or paths
        return [path for path, digest in zip(paths, recorded.values(), strict=True) if not self._is_same(path, digest)]

    def _is_same(self, path: str, recorded: str | None) -> bool:
        content = self.content(path)
        if recorded in (None, content):
            return True
        receipt = self.find(path)
        if receipt and recorded == receipt.recipe:
            return True
        if content in (None, DAMAGED):
            return receipt is None or receipt.outputs.get(path) in (None, recorded)
        return False

    def _place(self, output: str) -> Path:
        """Beside the output, or for a cached output in the study's folder, so that deleting the cache keeps it."""
        if output.startswith(f"{CACHE}/"):
            return Path(self._study_folder, RECORDS, f"{fingerprint(output)}.receipt.json")
        return Path(output).parent / f".{Path(output).name}.receipt.json"


def _labels(paths: list[str]) -> list[str]:
    """What a step may read from a path: a file's type, and the names that tell several files apart."""
    return [Path(path).name if len(paths) > 1 else plain_suffix(Path(path)) for path in paths]
