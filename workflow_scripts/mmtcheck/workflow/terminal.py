"""Shows a run's progress in place of Snakemake's account of every job, by filters on its logger."""

import logging
import os
import re
from collections.abc import Callable, Collection
from typing import Any

from snakemake.logging import logger
from snakemake_interface_logger_plugins.common import LogEvent

from mmtcheck.runtime.progress import QUIET
from mmtcheck.workflow.display import Display
from mmtcheck.workflow.watch import Watch

CHATTER = re.compile(
    r"Building DAG|Using (shell|workflow|profile)|Conda environments|Assuming|host:|Provided|Rules claiming|SLURM run"
)
# What Snakemake says around each failed job, at length, and with no cause.
OF_A_FAILED_JOB = re.compile(
    r"CalledProcessError|Exiting because a job|At least one job did not|Cannot restore|Restored previous|--keep-incomp"
)


class Terminal:
    def __init__(self, workflow: Any, watch: Watch, on_nothing_to_do: Callable[[], None]) -> None:
        self._workflow = workflow
        self._watch = watch
        self._on_nothing_to_do = on_nothing_to_do
        self._last_exit = ""
        self.display = Display()
        self.started: set[str] = set()  # by log
        if workflow.is_main_process:
            logger.addFilter(self._follow)
            for handler in logger.handlers:
                if isinstance(handler, logging.StreamHandler) and not isinstance(handler, logging.FileHandler):
                    handler.addFilter(self._is_shown)

    def begin(self, name: str, heavy_rules: Collection[str]) -> None:
        if self.is_brief:
            os.environ[QUIET] = "1"
            display, workflow = self.display, self._workflow
            display.titles = {rule.name: (rule.docstring or "").split(". ")[0].rstrip(".") for rule in workflow.rules}
            display.heavy = heavy_rules
            display.slots = workflow.cores if workflow.local_exec else workflow.nodes
            display.begin(name)

    @property
    def is_brief(self) -> bool:
        """Whether the terminal is ours, as the user has not said what Snakemake should print."""
        asked = self._workflow.output_settings
        submits_only = getattr(self._workflow.remote_execution_settings, "immediate_submit", False)
        return not (self._workflow.dryrun or submits_only or asked.verbose or asked.printshellcmds or asked.quiet)

    def _follow(self, record: logging.LogRecord) -> bool:
        """Snakemake's events, with the fields that it gives to logger plugins."""
        display, fields, event = self.display, vars(record), getattr(record, "event", None)
        if self._workflow.dryrun:
            return True
        if event == LogEvent.RUN_INFO and not self.started:
            display.waiting.update({rule: count for rule, count in fields["stats"].items() if rule != "total"})
        elif event == LogEvent.JOB_INFO:
            log = next(iter(fields["log"]), "")
            self.started.add(log)
            job = self._watch.jobs.get(log)
            is_idle = self.is_brief and job is not None and self._watch.fresh_receipts().can_keep(job)
            display.start(fields["jobid"], fields["rule_name"], log, is_idle)
        elif event == LogEvent.JOB_FINISHED:
            display.finish(fields["job_id"])
        elif event == LogEvent.JOB_ERROR:
            display.fail(fields["jobid"], str(fields.get("rule_msg") or self._last_exit))
        elif status := re.search(r"(?:exit status|died with) [^\n]*$", str(record.msg)):
            self._last_exit = _cause_of(status[0].removeprefix("died with "))
        elif str(record.msg).startswith("Nothing to be done"):  # Snakemake then calls no handler.
            if self.is_brief:
                display.say("Nothing to be done: all results are current.")
            self._on_nothing_to_do()
        return True

    def _is_shown(self, record: logging.LogRecord) -> bool:
        """Snakemake's log file still gets everything."""
        event, text = getattr(record, "event", None), str(record.msg)
        if not self.is_brief:
            return True
        if record.levelno < logging.WARNING:
            return not (event or self.display.has_begun or CHATTER.match(text) or text.startswith("Nothing to be"))
        if event == LogEvent.JOB_ERROR or OF_A_FAILED_JOB.search(text):
            return False
        self.display.say("", end="")
        return True


def _cause_of(status: str) -> str:
    """For a job whose log names none."""
    if re.search(r"status 130\b|SIGINT", status):
        return "It was interrupted. The same command goes on from here."
    return f"It ended with {status} Was it out of memory?"
