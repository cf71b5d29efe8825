"""What the Snakefile does around its rules: check the settings, try what could fail hours later, show the table.

It also says what a job asks of the machine or the cluster. A change to those requests reruns nothing.
"""

import os
import shlex
import subprocess
import sys
from collections.abc import Callable, Collection, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from mmtcheck.errors import InputError, refusing
from mmtcheck.models.fairseq.environment import find_python
from mmtcheck.outputs.pairings import Pairings
from mmtcheck.report.terminal import summary
from mmtcheck.runtime import fork_server, watchdog
from mmtcheck.runtime.progress import COMMAND_VARIABLE
from mmtcheck.runtime.stops import INTERRUPTED, Stop
from mmtcheck.settings.provenance import shown_command
from mmtcheck.settings.sections import Settings
from mmtcheck.settings.studies import PACKAGE, WORKFLOW, load_study, study_file, study_named
from mmtcheck.storage.files import read_lines
from mmtcheck.storage.records import Stored
from mmtcheck.workflow.display import Terminal
from mmtcheck.workflow.manifests import manifest_of
from mmtcheck.workflow.plan import Plan
from mmtcheck.workflow.prerequisites import check_prerequisites
from mmtcheck.workflow.receipts import CACHE
from mmtcheck.workflow.slurm import follow_jobs_to_their_end, hand_on_memory_limit
from mmtcheck.workflow.watch import ReceiptWatch

GPU_RULES = {"backtranslate_locally", "features", "train", "train_on_sample", "decode", "decode_sample"}


class Launch:
    """A run of the workflow. Creating it exits with one message if the settings or the files they name are wrong."""

    def __init__(self, config: Mapping[str, Any], workflow: Any, rules: Any) -> None:
        self._workflow = workflow
        self._study = study_named(config)
        hand_on_memory_limit()
        self._uses_conda = any(method.name == "CONDA" for method in workflow.deployment_settings.deployment_method)
        with refusing():
            self.plan = Plan(load_study(config))
            notes = check_prerequisites(self.plan) if workflow.is_main_process else []
            _check_owner(self.plan, self._study)
            if self.plan.settings.engine == "fairseq" and not self._uses_conda:
                find_python(self.plan.settings.fairseq.python)
        for note in notes:
            print(f"note: {note}", file=sys.stderr)
        self.watch = ReceiptWatch(self.plan, workflow, rules)
        self._terminal = Terminal(workflow, self.watch, self._on_nothing_to_do)
        self._display = self._terminal.display

    @property
    def shell_prefix(self) -> str:
        """Makes `mmtcheck` in a rule this very copy of the package.

        It uses conda's Python only for a clone with our engine: an installed copy already has its dependencies, and
        fairseq's environment cannot hold them.
        """
        from_clone = not WORKFLOW.is_relative_to(PACKAGE)
        in_conda = self._uses_conda and from_clone and self.plan.settings.engine != "fairseq"
        command = _module_command("python" if in_conda else sys.executable, "mmtcheck.job")
        prefix = f'set -euo pipefail; mmtcheck() {{ {command} "$@"; }}; '
        return prefix.replace("{", "{{").replace("}", "}}")

    def decoding_resources(self, megabytes: int, minutes: int) -> dict[str, Any]:
        """With what the system's model needs. Its size may take the network to find, so only a cluster is told."""

        @cache
        def memory(system: str) -> Callable[..., int]:
            of_the_model = 0 if self._workflow.local_exec else self.plan.system(system).host_bytes()
            return growing(megabytes + round(of_the_model / 2**20))

        resources = job_resources(self.plan.settings, megabytes, minutes, gpu=True)
        resources["mem_mb"] = lambda wildcards, attempt: memory(wildcards.system)(wildcards, attempt)
        if "gpu" in resources:
            resources["gpu"] = lambda wildcards: self.plan.system(wildcards.system).gpus()
        return resources

    def before_jobs(self) -> None:
        workflow, display = self._workflow, self._display
        os.environ[COMMAND_VARIABLE] = shown_command(shlex.join(["snakemake", *sys.argv[1:]]), self.plan.settings)
        for name, total in totals(self.plan.settings, workflow.local_exec).items():
            if name not in workflow.global_resources:  # Limits that the user gave come first.
                workflow.register_resource(name, total)
        if not workflow.local_exec:
            follow_jobs_to_their_end()
        elif GPU_RULES & display.waiting.keys() and has_gpu(self.plan.settings) and not self._uses_conda:
            command = f"{_module_command(sys.executable, 'mmtcheck')} device {self.plan.settings.compute.device}"
            if status := subprocess.run(command, shell=True).returncode:
                raise SystemExit(status)
        with refusing():
            self._try_translators()
            # Relative if possible, so that a copied project is not tied to the original.
            Owner(study=self._study.removeprefix(f"{Path.cwd()}/")).save(self.plan.owner)
            _pair_outputs(self.plan)
            self.watch.save_migrated()
            self.watch.hand_over_jobs()
        self._terminal.begin(f"Study {self.plan.settings.study}", GPU_RULES)
        self._end_jobs_with_the_run()
        if self._can_fork_jobs:
            fork_server.start(_module_command(sys.executable, fork_server.__name__))

    def _end_jobs_with_the_run(self) -> None:
        guard = watchdog.Watchdog(_module_command(sys.executable, watchdog.__name__), self._terminal.slurm_name)

        def on_stop() -> None:
            self._terminal.is_stopping = True
            guard.end_jobs()

        Stop(on_stop)  # On SIGTERM, Snakemake would let its jobs finish, however many hours that takes.

    @property
    def _can_fork_jobs(self) -> bool:
        """Only where it is tested: for our own engine, on this machine's CPU, in this environment."""
        settings = self.plan.settings
        is_here = self._workflow.local_exec and not self._uses_conda
        return is_here and sys.platform == "linux" and settings.engine == "mmtcheck" and not has_gpu(settings)

    def _on_nothing_to_do(self) -> None:
        self.watch.save_migrated()
        if self._terminal.is_brief:
            self.succeed()

    def succeed(self) -> None:
        self._display.end()
        if self._workflow.touch:  # With --touch, the user declares the outputs current.
            receipts = self.watch.fresh_receipts()
            for job in (job for job in self.watch.jobs.values() if job.log in self._terminal.started):
                receipts.renew(job)
        options = self._workflow.dag_settings
        outputs = [output for job in self.watch.jobs.values() for output in job.outputs]
        if not (options.until or options.omit_from) and (message := _closing_message(self.plan, outputs)):
            print(message, flush=True)

    def fail(self) -> None:
        """Prints the cause of each failure last, where Snakemake's messages cannot push it off the screen."""
        self._display.end()
        causes = INTERRUPTED if self._terminal.is_stopping else self._display.causes()
        print(causes or "error: The run stopped. See .snakemake/log/.", file=sys.stderr)

    def _try_translators(self) -> None:
        names = set()
        for job in self.watch.jobs.values():
            has_work = job.log in self.watch.stale or not Path(job.outputs[0]).exists()
            if job.rule == "backtranslate" and has_work and self._display.waiting[job.rule]:
                names.add(self.plan.corpora[job.wildcards["corpus"]].translator)
        for name in names:
            from mmtcheck.translators.backtranslation import try_translator

            chosen = self.plan.settings.backtranslation.model_copy(update={"translator": name})
            try_translator(chosen, Path(CACHE, "translations"))


def _module_command(python: str, module: str) -> str:
    """A shell line that runs a module of this copy of the package."""
    search_path = shlex.quote(str(PACKAGE.parent)) + '"${PYTHONPATH:+:$PYTHONPATH}"'
    return f"PYTHONPATH={search_path} {shlex.quote(python)} -P -m {module}"


def _pair_outputs(plan: Plan) -> None:
    """Records which test set each external output belongs to, before a job can replace the test set."""
    pairs = [
        (Path(run.folder), Path(plan.test_folder(corpus, name)))
        for corpus, files in plan.corpora.items()
        for run in plan.runs(corpus)
        for name in files.test_sets
        if run.external
    ]
    if pairs:
        Pairings.at(plan.pairings).with_new(pairs).save(plan.pairings)


def _closing_message(plan: Plan, targets: Collection[str]) -> str:
    """The message at the end of a run: the verdicts, and which file to open."""
    table = Path(plan.folder, "table2.md")
    if f"{plan.folder}/ambiguity.tsv" in targets and (answer := Path(plan.folder, "ambiguity.txt")).exists():
        return f"\n{read_lines(answer)[0]}\nThe plot is {plan.folder}/plots/ambiguity.svg."
    if aligned := [path for path in ("results/alignment.html", "results/ebmt.tsv") if path in targets]:
        return f"\nOpen {' and '.join(aligned)}."
    if not table.exists() or f"{plan.folder}/table2.tsv" not in targets:
        return ""
    report = Path(plan.folder, "report.html")
    manifest = manifest_of(plan)
    if not all(corpus.evaluation.exists() for corpus in manifest.corpora.values()):
        return f"\nThe table is {table}"
    if report.exists():
        return f"\n{summary(manifest.results(), report)}"
    return f"\n{summary(manifest.results(), None)}\n\nTo remake the report, ask snakemake for {report}."


class Owner(Stored):
    """The study file that a results folder belongs to. Two files of one name would otherwise share the folder."""

    format: int = 1
    study: str


def _check_owner(plan: Plan, study: str) -> None:
    """Refuses a different study of the same name. A study file that has only moved keeps its results."""
    owner = Owner.load(plan.owner).study if plan.owner.exists() else study
    earlier, present = study_file(owner), study_file(study)
    if earlier.exists() and earlier.read_bytes() != present.read_bytes():
        raise InputError(
            f"{plan.folder}/ holds the results of the study {owner}, and {study} would overwrite them. "
            f"Rename its file, or move {plan.folder}/ away."
        )


def growing(amount: int) -> Callable[..., int]:
    """Half as much again on each retry, since a job on a cluster mostly fails for lack of time or memory."""
    return lambda wildcards, attempt: round(amount * 1.5 ** (attempt - 1))


def job_resources(settings: Settings, megabytes: int, minutes: int, gpu: bool = False) -> dict[str, Any]:
    cluster = settings.cluster
    asks_for_gpu = gpu and settings.compute.device.startswith("cuda")
    wanted = {
        "mem_mb": growing(megabytes),
        "runtime": growing(minutes),
        "gpu": 1 if asks_for_gpu else None,
        "gpu_jobs": 1 if gpu else None,
        "slurm_partition": (cluster.gpu_partition if asks_for_gpu else None) or cluster.partition,
        "slurm_account": cluster.account,
    }
    return {name: value for name, value in wanted.items() if value is not None}


def has_gpu(settings: Settings) -> bool:
    device = settings.compute.device
    return device.startswith("cuda") or (device == "auto" and Path("/dev/nvidiactl").exists())


def totals(settings: Settings, local: bool) -> dict[str, int]:
    """Jobs that share a cache take turns, so that no photo or sentence is worked on twice."""
    shared_gpu = {"gpu_jobs": settings.compute.jobs_per_gpu} if local and has_gpu(settings) else {}
    return {"encoders": 1, "downloaders": 1, "translators": 1} | shared_gpu
