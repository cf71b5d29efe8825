"""Makes Snakemake, which goes by dates, go by receipts.

Each rule has the input `changed=watch(...)`. That is a folder dated now, so the job runs, unless the job's receipt
holds: then it is flagged `ancient`, as the user's files always are.
"""

import inspect
import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from snakemake.io import ancient
from snakemake.logging import logger

from mmtcheck.errors import InputChangedError, InputError, refusing, some_of
from mmtcheck.migrations.records import vouched_for
from mmtcheck.storage.files import fingerprint
from mmtcheck.workflow import stand_ins
from mmtcheck.workflow.plan import Plan
from mmtcheck.workflow.receipts import CACHE, NO_RECEIPT, Job, Receipt, Receipts

NOW = ".snakemake/now"  # a folder, as Snakemake would pass over a file whose checksum is the same
MILLISECOND = 10**6
# Weights that another study fetched are taken as they are. From then on, a receipt shows if they get damaged.
FETCH_WEIGHTS = {"fetch_backbone", "fetch_hub_backbone", "fetch_translator"}


def files(*sources: Any) -> Callable[[Any], list[str]]:
    """An input function for any mix of paths, None, lists and functions of the wildcards."""

    def find(wildcards: Any) -> list[str]:
        with refusing():
            paths = [str(Path(word)) for word in _words(sources, wildcards)]
            return [path if _is_made_here(path) else _users_file(path) for path in paths]

    return find


def _users_file(path: str) -> str:
    if not Path(path).exists():
        hint = " Wildcards work only in `captions` and `photos`." if set(path) & set("*?[") else ""
        raise InputError(f"There is no {path}, which the study reads.{hint}")
    return ancient(stand_ins.for_path(path))


def _is_made_here(path: str) -> bool:
    return path.startswith("results/") and "{" not in path


def _words(value: Any, wildcards: Any) -> Iterator[str]:
    if callable(value):
        yield from _words(value(wildcards), wildcards)
    elif isinstance(value, Iterable) and not isinstance(value, str):
        for inner in value:
            yield from _words(inner, wildcards)
    elif value is not None and value != "":
        yield str(value)


def _filled_in(directive: Any, wildcards: Any) -> list[str]:
    """An entry of a rule, as Snakemake will expand it. A param computed from inputs or outputs is left out."""
    if callable(directive):
        is_derived = len(inspect.signature(directive).parameters) > 1
        return [] if is_derived else list(_words(directive, wildcards))
    return [word.format_map(dict(wildcards.items())) for word in _words(directive, wildcards)]


def _require_as_planned(job: Job) -> None:
    """A cluster's job reads the Snakefile and the settings again, and they may have been edited by then."""
    planned = Job.load(Job.place(job.log)) if Job.place(job.log).exists() else job
    if (planned.version, planned.recorded_params) != (job.version, job.recorded_params):
        raise InputChangedError(["A setting"])


class ReceiptWatch:
    """Rules call it as `watch`. It compares each job with its receipt while Snakemake builds the graph."""

    def __init__(self, plan: Plan, workflow: Any, rules: Any) -> None:
        self._plan = plan
        self._workflow = workflow
        self._rules = rules
        self._receipts = self.fresh_receipts()
        self._makers: dict[str, Job] = {}
        self._latest_dates: dict[str, int] = {}
        self._migrated: dict[str, Receipt] = {}
        self.jobs: dict[str, Job] = {}  # by log
        self.stale: set[str] = set()
        if workflow.is_main_process:
            Path(NOW).mkdir(parents=True, exist_ok=True)
            os.utime(NOW)
            self._before_now = Path(NOW).stat().st_mtime_ns - MILLISECOND

    def __call__(self, rule: str, version: int, always: Callable[[Any], bool] | None = None) -> Callable[[Any], str]:
        """Raise `version` when a change to our code alters the rule's output. `make pins` does."""

        def changed(wildcards: Any) -> str:
            with refusing():
                job = self._job(rule, version, wildcards, must_work=bool(always and always(wildcards)))
                if not self._workflow.is_main_process:
                    _require_as_planned(job)
                    return NOW
                if job.log not in self.jobs:
                    self._compare_with_receipt(job)
            return NOW if job.log in self.stale else ancient(NOW)

        return changed

    def fresh_receipts(self) -> Receipts:
        return Receipts(self._plan.folder, self._plan.settings.compute.reread_files)

    def save_migrated(self) -> None:
        """Saves receipts for results that had none. An input deleted from the cache is identified by its recipe."""
        for receipt in self._migrated.values():
            for digests in receipt.inputs.values():
                for path in digests:
                    if digests[path] is None and (maker := self._makers.get(path)):
                        made_by = self._migrated.get(maker.log) if path.startswith(CACHE) else None
                        digests[path] = made_by.recipe if made_by and maker.log not in self.stale else "unknown"
            self._receipts.save(receipt)

    def hand_over_jobs(self) -> None:
        """Saves each job's description for its process to read. Call it only while holding Snakemake's lock."""
        options = self._workflow.dag_settings
        forced = {os.path.relpath(name) for name in options.forcerun}
        if options.forcetargets:
            forced |= set(map(os.path.relpath, options.targets))
        for job in self.jobs.values():
            if options.forceall or forced & {job.rule, *job.outputs}:
                job = self.jobs[job.log] = job.model_copy(update={"must_work": True})
            job.save(Job.place(job.log))
            Job.mark_of_success(job.log).unlink(missing_ok=True)
            for output in job.outputs:  # Snakemake cannot back up a folder over the backup that a kill has left.
                shutil.rmtree(Path(".snakemake/backups", output), ignore_errors=True)

    def _job(self, name: str, version: int, wildcards: Any, must_work: bool) -> Job:
        rule = getattr(self._rules, name)
        inputs = {role: _filled_in(entry, wildcards) for role, entry in rule.input.items() if role != "changed"}
        if sum(len(path) for paths in inputs.values() for path in paths) > os.sysconf("SC_ARG_MAX") // 2:
            raise InputError(f"The stage {name} has too many files for one command.")
        params = {role: _filled_in(entry, wildcards) for role, entry in rule.params.items()}
        secrets = [stand_ins.real(word) for words in params.values() for word in words if stand_ins.real(word) != word]
        params["masked"] = list(map(fingerprint, secrets))  # A value masked as a secret may still shape the output.
        return Job(
            rule=name,
            version=version,
            wildcards=dict(wildcards.items()),
            params=params,
            inputs={role: list(map(stand_ins.real, dict.fromkeys(paths))) for role, paths in inputs.items()},
            outputs=_filled_in(rule.output, wildcards),
            log=_filled_in(rule.log, wildcards)[0],
            study_folder=self._plan.folder,
            reread_files=self._plan.settings.compute.reread_files,
            must_work=must_work,
        )

    def _compare_with_receipt(self, job: Job) -> None:
        if getattr(self._workflow.execution_settings, "no_hooks", False):
            raise InputError("This workflow cannot run with --no-hooks, as `onstart` tells each job of its receipt.")
        states = {path: self._receipts.state(path) for path in job.input_paths if not _is_made_here(path)}
        planned = {"planned_at": self._before_now + MILLISECOND, "planned_states": states}
        job = self.jobs[job.log] = job.model_copy(update=planned)
        self._makers |= dict.fromkeys(job.outputs, job)
        receipt = self._receipts.find(job.outputs[0])
        if receipt is None and (earlier := vouched_for(job, self._receipts.content, stand_ins.real)):
            receipt = self._migrated[job.log] = Receipt.of(job, earlier.digests, version=earlier.version)
        if receipt is None and job.rule in FETCH_WEIGHTS:
            receipt = self._migrated[job.log] = Receipt.of(job, self._receipts.contents(job.outputs))
        changes = self._receipts.changes(job, receipt)
        if changes or job.must_work:
            self.stale.add(job.log)
        if self._workflow.dryrun and changes not in ([], [NO_RECEIPT]):
            logger.info(f"Changed since {job.outputs[0]} was made: {some_of(changes)}")
        for output in job.outputs:
            self._date_back(output, self._before_now)
        self._order_dates(job)

    def _order_dates(self, job: Job) -> None:
        """Dates a current job's inputs before its outputs, so that a touch or a copy does not start the job."""
        if job.log not in self.stale:
            latest = min(self._latest_dates.get(output, self._before_now) for output in job.outputs)
            for path in filter(_is_made_here, job.input_paths):
                self._date_back(path, latest)

    def _date_back(self, path: str, latest: int) -> None:
        if latest >= self._latest_dates.get(path, latest + 1):
            return
        timestamp = Path(path, ".snakemake_timestamp")  # Snakemake dates a folder by this file.
        dated = timestamp if timestamp.exists() else Path(path)
        with suppress(OSError):
            latest = min(latest, dated.stat().st_mtime_ns)
            if dated.stat().st_mtime_ns > latest:
                os.utime(dated, ns=(latest, latest))
        self._latest_dates[path] = latest
        if maker := self._makers.get(path):
            self._order_dates(maker)
