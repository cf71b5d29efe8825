"""All that we use of Snakemake and its SLURM plugin that is no public API. `pyproject.toml` bounds their versions."""

import logging
import os
import re
import subprocess
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import snakemake.api  # noqa: F401  `snakemake.dag` cannot be imported first.
from snakemake.common import NOTHING_TO_BE_DONE_MSG
from snakemake.dag import DAG
from snakemake.jobs import Job
from snakemake.logging import logger
from snakemake.scheduling.job_scheduler import JobScheduler
from snakemake.utils import available_cpu_count

from mmtcheck.errors import refusing
from mmtcheck.runtime.progress import QUIET
from mmtcheck.workflow.adoption import Metadata, can_adopt
from mmtcheck.workflow.display import Display
from mmtcheck.workflow.ledger import Ledger, Task

CLUSTER_CORES = 4096
CHATTER = re.compile(
    r"Building DAG|Using (shell|workflow|profile)|Conda environments|Assuming|host:|Provided|Rules claiming|SLURM run"
)
# What Snakemake says around each failed job, at length, and with no cause.
OF_A_FAILED_JOB = re.compile(r"CalledProcessError|Exiting because a job|At least one job did not")


class Session:
    def __init__(self, workflow: Any) -> None:
        self._workflow, self.is_main_process = workflow, workflow.is_main_process
        self.uses_conda = any(method.name == "CONDA" for method in workflow.deployment_settings.deployment_method)
        self.display = Display()
        self._tasks: dict[str, Callable[[Any, list[str]], Task]] = {}

    @property
    def is_local(self) -> bool:
        return bool(self._workflow.local_exec)

    @property
    def runs_jobs(self) -> bool:
        """And waits for them."""
        submits_only = getattr(self._workflow.remote_execution_settings, "immediate_submit", False)
        return not (self._workflow.dryrun or submits_only)

    def before_planning(self, act: Callable[[], None]) -> None:
        """While the Snakefile is read, the executor is not yet known, and every run looks local."""
        build_dag = self._workflow._build_dag

        def act_and_build() -> None:
            act()
            build_dag()

        self._workflow._build_dag = act_and_build

    def limit_resources(self, totals: Mapping[str, int]) -> None:
        """The user's own limits stand."""
        for name, total in totals.items():
            if name not in self._workflow.global_resources:
                self._workflow.register_resource(name, total)

    def suit_cluster(self) -> None:
        # The default profile's `cores: all` would cap each job's threads at the login node's cores.
        if self._workflow.resource_settings.cores == available_cpu_count():
            self._workflow.register_resource("_cores", CLUSTER_CORES)
        _count_preemption_as_failure()

    def describe_rule(self, name: str, docstring: str | None, task: Callable[[Any, list[str]], Task]) -> None:
        """`task` is given a job's wildcards and outputs."""
        self._workflow.get_rule(name).docstring, self._tasks[name] = docstring, task

    def outputs(self) -> set[str]:
        return {str(path) for job in self._workflow.dag.jobs for path in job.output}

    def pending(self) -> list[tuple[str, dict[str, str]]]:
        """The rule and wildcards of each job that may have to run."""
        return [(job.rule.name, job.wildcards_dict) for job in self._workflow.dag.needrun_jobs()]

    @property
    def is_brief(self) -> bool:
        """Whether the terminal is ours, as the user has not said what Snakemake should print."""
        asked = self._workflow.output_settings
        return self.is_main_process and self.runs_jobs and not (asked.verbose or asked.printshellcmds or asked.quiet)

    def take_terminal(self, on_nothing_to_do: Callable[[], None]) -> None:
        """Snakemake's log file still gets everything."""
        display, remarks = self.display, [""]

        def is_shown(record: logging.LogRecord) -> bool:
            event, text, fields = str(getattr(record, "event", "")).lower(), str(record.msg), vars(record)
            if event.endswith("job_info"):
                display.start(fields["jobid"], fields["rule_name"], next(iter(fields["log"]), None))
            elif event.endswith("job_finished"):
                display.finish(fields["job_id"])
            elif event.endswith("job_error"):
                display.fail(fields["jobid"], str(fields.get("rule_msg") or remarks[-1]))
            elif status := re.search(r"(?:exit status|died with) [^\n]*$", text):
                remarks.append(f"It ended with {status[0].removeprefix('died with ')} Was it out of memory?")
            if not self.is_brief:
                return True
            if text == NOTHING_TO_BE_DONE_MSG:
                display.say("Nothing to be done: all results are current.")
                on_nothing_to_do()
                return False
            if record.levelno < logging.WARNING:
                return not (event or display.has_begun or CHATTER.match(text))
            if event.endswith("job_error") or OF_A_FAILED_JOB.search(text):
                return False
            display.say("", end="")
            return True

        for handler in logger.handlers:
            if handler.name == "DefaultStreamHandler":
                handler.filters.insert(0, is_shown)

    def begin(self, name: str, heavy: Sequence[str]) -> None:
        if self.is_brief:
            os.environ[QUIET] = "1"
            display, workflow = self.display, self._workflow
            display.titles = {rule.name: (rule.docstring or "").split(". ")[0].rstrip(".") for rule in workflow.rules}
            display.heavy, display.slots = heavy, workflow.cores if self.is_local else workflow.nodes
            display.begin(name, [rule for rule, _ in self.pending()])

    def decide_by(self, ledger: Ledger) -> None:
        """Snakemake goes by dates, and reruns all that follows a job. Here the ledger says which jobs are stale, and
        one whose inputs have come out the same is passed over. Missing outputs and --force stay Snakemake's."""
        plan_jobs, finish_jobs, in_order, vetted = (
            DAG.update_needrun,
            JobScheduler._finish_jobs,
            list[Any](),
            set[Any](),
        )

        async def no_date(job: Any) -> None:
            return None

        async def update_needrun(dag: Any, *arguments: Any, **options: Any) -> None:
            in_order[:] = [job for level in dag.toposorted() for job in level if job.output and not dag.finished(job)]
            with refusing():
                for job in in_order:
                    self._give_reason(job, ledger)
            await plan_jobs(dag, *arguments, **options)

        def finish_and_pass_over(scheduler: Any) -> None:
            finish_jobs(scheduler)
            dag = self._workflow.dag
            for job in list(filter(dag.finished, in_order)) if self.runs_jobs else []:
                ledger.note_finished(self._task(job))
                in_order.remove(job)
            while self.runs_jobs and (ready := dag.ready_jobs - vetted):
                vetted.update(ready)
                for job in (job for job in ready if job in in_order and self._is_needless(job, ledger)):
                    logger.info(f"Kept {job.output[0]}, as its inputs came out the same.")
                    self.display.pass_over(job.rule.name)
                    in_order.remove(job)
                    dag.register_running({job})
                    self._workflow.async_run(dag.finish(job))
                    scheduler.finished_jobs += 1

        Job.output_mintime = property(no_date)
        DAG.update_needrun, JobScheduler._finish_jobs = update_needrun, finish_and_pass_over

    def _task(self, job: Any) -> Task:
        outputs = list(map(str, job.output))
        if job.rule.name in self._tasks:
            return self._tasks[job.rule.name](job.wildcards, outputs)
        return Task(job.rule.name, list(map(str, job.input)), outputs)

    def _give_reason(self, job: Any, ledger: Ledger) -> None:
        task, reason = self._task(job), self._workflow.dag.reason(job)
        if can_adopt(task, None if ledger.knows(task) else self._metadata(job), ledger):
            ledger.adopt(task)
        if changes := ledger.changes(task):
            reason.missing_output.update(path for path in job.output if ledger.content(str(path)) is None)
            reason.updated_input.update([] if reason.missing_output else changes)

    def _metadata(self, job: Any) -> Metadata | None:
        if (found := self._workflow.persistence.metadata(job.output[0])) is None:
            return None
        checksums = {path: (found.input_checksums or {}).get(path) for path in found.input or []}
        return Metadata(found.params or [], {path: own and own.rpartition(":")[2] for path, own in checksums.items()})

    def _is_needless(self, job: Any, ledger: Ledger) -> bool:
        dag, task = self._workflow.dag, self._task(job)
        is_forced = job.rule in dag.forcerules or not dag.forcefiles.isdisjoint(job.output)
        return not is_forced and all(map(ledger.content, task.outputs)) and not ledger.changes(task)


def _count_preemption_as_failure() -> None:
    """The plugin waits for SLURM to requeue a pre-empted job, which some clusters never do."""
    import snakemake_executor_plugin_slurm as plugin

    query = plugin.query_job_status

    async def query_job_status(*arguments: Any) -> Any:
        states, seconds = await query(*arguments)
        for job, state in (states or {}).items():
            if state == "PREEMPTED":
                asked = ["squeue", "--noheader", "--states=all", "--format=%T", f"--jobs={job}"]
                now = subprocess.run(asked, capture_output=True, text=True)
                if now.stdout.strip() == "PREEMPTED" or "Invalid job id" in now.stderr:
                    states[job] = "FAILED"
        return states, seconds

    plugin.query_job_status = query_job_status
