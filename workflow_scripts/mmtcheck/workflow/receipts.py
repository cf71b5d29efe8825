"""What made each output. A job is current exactly when its params and its inputs' content are those in its receipt.

Dates play no part, and nor does where an input lies. A receipt is kept when its output is deleted, so results
made from a deleted file still count as current.
"""

import json
import time
from contextlib import suppress
from pathlib import Path
from stat import S_ISREG

from mmtcheck.errors import InputError, StepError
from mmtcheck.migrations.formats import as_first_written
from mmtcheck.storage.files import file_sha256, fingerprint, plain_suffix, read_json, users_files, write_json
from mmtcheck.storage.records import Stored

RECORDS = ".made"
NO_RECEIPT = "it has no receipt"
# `pace` says how the work is done, not what it gives. `paths` only repeats inputs, which are compared by content.
UNRECORDED_PARAMS = {"pace", "paths"}
# Digests by path. None stands for a file that was absent, and matches any digest.
Digests = dict[str, str | None]

CACHE = "results/cache"
DAMAGED = "damaged"
REMEMBERED_BYTES, REMEMBERED_FILES = 2**20, 100  # Checksums are stored only for a path above either size.
CLOCK_TICK_NANOSECONDS = 2 * 10**9  # A second write within one tick of a file system's clock leaves no trace.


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

    @staticmethod
    def place(log: str) -> Path:
        """The file is named for the job's log, because that is what the job's command line gives."""
        return Path(".snakemake", "jobs", f"{fingerprint(log)}.json")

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
    format: int = 1
    rule: str
    version: int
    params: dict[str, list[str]]
    inputs: dict[str, Digests]
    outputs: Digests

    @classmethod
    def of(cls, job: Job, digests: Digests, version: int | None = None) -> "Receipt":
        inputs = {name: {path: digests[path] for path in paths} for name, paths in job.inputs.items() if paths}
        outputs = {path: digests[path] for path in job.outputs}
        version = job.version if version is None else version
        return cls(rule=job.rule, version=version, params=job.recorded_params, inputs=inputs, outputs=outputs)

    @property
    def recipe(self) -> str:
        """Stands in for the digest of a cached output that was gone before a receipt could be written."""
        inputs = [digests for digests in self.inputs.values() if not next(iter(digests)).startswith(CACHE)]
        return fingerprint([self.version, self.params, [list(digests.values()) for digests in inputs]])


class Receipts:
    """One study's receipts. Each file is hashed once, so one edited during a job counts as changed afterwards."""

    def __init__(self, study_folder: str, reread_files: bool) -> None:
        self._study_folder = study_folder
        self._reread_files = reread_files
        self._contents: Digests = {}

    def content(self, path: str) -> str | None:
        if path not in self._contents:
            self._contents[path] = content_digest(path, self._reread_files)
        return self._contents[path]

    def contents(self, paths: list[str]) -> Digests:
        return {path: self.content(path) for path in paths}

    def find(self, output: str) -> Receipt | None:
        with suppress(InputError):  # Without a readable receipt, the job runs.
            return Receipt.load(self._place(output))
        return None

    def save(self, receipt: Receipt) -> None:
        for output in receipt.outputs:
            receipt.save(self._place(output))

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


def content_digest(name: str, reread: bool) -> str | None:
    """A digest of a file, which is its SHA-256, or of a folder. None if the path does not exist."""
    if not (path := Path(name)).exists():
        return None
    if name.startswith(f"{CACHE}/features/"):
        from mmtcheck.vision.store import index_digest  # It brings NumPy, which most jobs start faster without.

        return index_digest(path) or DAMAGED
    try:
        found = _checksums(path, reread)
    except OSError as error:
        raise InputError(f"Cannot read {error.filename}: {error.strerror}.") from error
    return fingerprint(found) if path.is_dir() else found.get("")


def _checksums(root: Path, reread: bool) -> dict[str, str]:
    """Each file's SHA-256, remembered until its size, inode, mtime or ctime changes. No program can set a ctime."""
    memo_path, memo, now = Path(CACHE, "digests", f"{fingerprint(str(root.resolve()))}.json"), {}, time.time_ns()
    with suppress(InputError):
        memo = read_json(memo_path)
    found, settled, size, depth = {}, {}, 0, len(root.parts)
    for path in users_files(root) if root.is_dir() else [root]:
        with suppress(FileNotFoundError):  # a link that leads nowhere
            if not S_ISREG((status := path.stat()).st_mode):
                continue
            name = "/".join(path.parts[depth:])
            signature = [status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino]
            *remembered, checksum = memo.get(name, [None])
            found[name] = checksum if remembered == signature and not reread else file_sha256(path)
            size += status.st_size
            if now - status.st_ctime_ns > CLOCK_TICK_NANOSECONDS:
                settled[name] = [*signature, found[name]]
    if settled != memo and (size > REMEMBERED_BYTES or len(found) > REMEMBERED_FILES):
        with suppress(StepError):
            write_json(memo_path, settled)
    return found
