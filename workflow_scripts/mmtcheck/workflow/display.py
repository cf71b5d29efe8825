"""What a run shows in the terminal: its stages, how long is left, and why a job failed. The rest is in the logs."""

import logging
import os
import re
import shutil
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from threading import Event, RLock, Thread
from typing import Any

from snakemake.logging import logger
from snakemake_interface_logger_plugins.common import LogEvent

from mmtcheck.runtime.progress import CLEAR_LINE, QUIET, STAMP, in_words
from mmtcheck.wording import counted
from mmtcheck.workflow.watch import ReceiptWatch

JOB_ERROR = re.compile(r"^\S+ \S+ (error: .*)", re.MULTILINE | re.DOTALL)
TIME_LEFT = re.compile(r"^(\S+ \S+) (.*), ((?:\d+:)?\d+:\d+) (?:or more )?left$", re.MULTILINE)
TAIL_BYTES = 20_000
LIGHT_SECONDS = 3  # assumed for a job of a stage that is not heavy and has not been timed
# When the output is a file, the pause between progress lines grows from the first value to the second.
FIRST_LINE_SECONDS, LAST_LINE_SECONDS = 20, 600
ERROR_LINES = 12

# Snakemake gives these messages no event type, even for a logger plugin, so only their text identifies them.
ROUTINE_MESSAGE = re.compile(
    r"Building DAG|Using (shell|workflow|profile)|Conda environments|Assuming|SLURM run|Nothing to be done"
)
JOB_FAILURE_MESSAGE = re.compile(
    r"CalledProcessError|Exiting because a job|At least one job did not|Cannot restore|Restored previous|--keep-incomp"
)


@dataclass(frozen=True)
class RunningJob:
    rule: str
    log: Path | None
    at: float
    is_idle: bool = False


@dataclass
class Display:
    """Counts and times the jobs of each rule, and prints the progress.

    The time of a `heavy` rule cannot be guessed until one of its jobs reports it. `slots` jobs run at once.
    """

    titles: Mapping[str, str] = field(default_factory=dict)
    heavy: Collection[str] = ()
    slots: int = 1
    waiting: Counter[str] = field(default_factory=Counter)
    running: dict[int, RunningJob] = field(default_factory=dict)
    seconds: defaultdict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    failures: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.has_begun = False
        self._lock, self._ended, self._shown, self._done = RLock(), Event(), set[str](), 0

    def begin(self, name: str) -> None:
        self._began = time.time()
        self.has_begun = True
        self.say(f"{name}: {counted(self.waiting.total(), 'job')}. Add --verbose to see each one.")
        Thread(target=self._tick, daemon=True).start()

    def start(self, job: int, rule: str, log: str | None, is_idle: bool = False) -> None:
        """An idle job will find that its receipt holds, so it is neither announced nor timed."""
        with self._lock:
            if not is_idle and rule not in self._shown and self.titles.get(rule):
                count = f" ({self.waiting[rule]:,} jobs)" if self.waiting[rule] > 1 else ""
                self.say(f"  {self.titles[rule]}{count}")
                self._shown.add(rule)
            self.waiting -= Counter([rule])
            self.running[job] = RunningJob(rule, Path(log) if log else None, time.time(), is_idle)
            self.failures.pop(log or rule, None)  # It is being tried again.

    def finish(self, job: int) -> None:
        with self._lock:
            if (started := self.running.pop(job, None)) and not started.is_idle:
                self.seconds[started.rule].append(time.time() - started.at)
            self._done += 1

    def fail(self, job: int, remark: str) -> None:
        """Takes the cause from the job's log. A killed job logs none, so Snakemake's `remark` is used."""
        with self._lock:
            if (started := self.running.pop(job, None)) is None:
                return
            found = JOB_ERROR.search(_log_tail(started.log)) if started.log else None
            cause = found[1].splitlines() if found else [f"error: A job of the stage {started.rule} stopped. {remark}"]
            cause = cause if len(cause) <= ERROR_LINES else [cause[0], "...", *cause[2 - ERROR_LINES :]]
            self.failures[str(started.log or started.rule)] = "\n".join(cause)
            if self.has_begun:
                self.say(f"  A job of the stage {started.rule} failed.")

    def end(self) -> None:
        with self._lock:
            if not self._ended.is_set():
                self._ended.set()
                self.say("", end="")

    def causes(self) -> str:
        """Each distinct cause of failure, with the log of the first job that it stopped."""
        logs = {cause: log for log, cause in reversed(self.failures.items())}
        return "".join(f"\n{cause}\nThe log is {log}\n" for cause, log in reversed(logs.items())).rstrip()

    def say(self, text: str, end: str = "\n") -> None:
        with self._lock:
            print(CLEAR_LINE + text if sys.stderr.isatty() else text, end=end, file=sys.stderr, flush=True)

    def time_left(self, now: float) -> tuple[float, bool] | None:
        """The seconds left, and whether each heavy stage has been timed. None while no heavy stage has an estimate.

        Jobs of one stage are taken to be alike. The first ones also fill caches, so the median time is used.
        """
        ends = {number: _announced_end(job.log) if job.log else None for number, job in self.running.items()}
        usual = {rule: median(times) for rule, times in self.seconds.items() if times}
        for number, job in self.running.items():
            if end := ends[number]:
                usual.setdefault(job.rule, max(end, now + 1) - job.at)
        unfinished = {*self.waiting, *(job.rule for job in self.running.values())}
        heavy = unfinished.intersection(self.heavy)
        if not usual or (heavy and heavy.isdisjoint(usual)):
            return None
        for job in self.running.values():
            usual.setdefault(job.rule, LIGHT_SECONDS)
        left = [max(1, (ends[number] or job.at + usual[job.rule]) - now) for number, job in self.running.items()]
        queued = sum(usual.get(rule, LIGHT_SECONDS) * count for rule, count in self.waiting.items())
        is_timed = all(self.seconds.get(rule) for rule in heavy)
        return max(*left, (sum(left) + queued) / self.slots, 1), is_timed

    def progress_line(self, now: float) -> str:
        with self._lock:
            total = self._done + len(self.running) + self.waiting.total()
            line = f"{self._done:,} of {total:,} jobs done in {in_words(now - self._began)}"
            if estimate := self.time_left(now):
                seconds, is_timed = estimate
                line += f"; {'about' if is_timed else 'at least'} {in_words(seconds)} left"
            return line

    def _tick(self) -> None:
        pause = 1.0 if sys.stderr.isatty() else FIRST_LINE_SECONDS
        while not self._ended.wait(pause):
            with self._lock:
                if self._ended.is_set():
                    return
                if sys.stderr.isatty():
                    self.say(self.progress_line(time.time())[: shutil.get_terminal_size().columns - 1], end="")
                else:
                    self.say(f"    {self.progress_line(time.time())}")
                    pause = min(1.5 * pause, LAST_LINE_SECONDS)


def _log_tail(file: Path) -> str:
    with suppress(OSError), file.open("rb") as stream:
        stream.seek(max(0, file.stat().st_size - TAIL_BYTES))
        return stream.read().decode(errors="replace")
    return ""


def _announced_end(file: Path) -> float | None:
    """The end time that a job's log predicts. Of its estimates for an epoch and for a training, the later counts."""
    ends = {}
    for stamp, what, left in TIME_LEFT.findall(_log_tail(file)):
        seconds = sum(int(part) * 60**place for place, part in enumerate(reversed(left.split(":"))))
        ends[re.sub(r"[\d.,]", "", what)] = time.mktime(time.strptime(stamp, STAMP)) + seconds
    return max(ends.values(), default=None)


class Terminal:
    """Feeds Snakemake's log events to a `Display`, and hides the messages that the display replaces.

    It uses filters on Snakemake's logger. A logger plugin would have to be installed before the Snakefile is read,
    and gets its events through a queue, so the job counts might not have arrived by `onstart`.
    """

    def __init__(self, workflow: Any, watch: ReceiptWatch, on_nothing_to_do: Callable[[], None]) -> None:
        self._workflow = workflow
        self._watch = watch
        self._on_nothing_to_do = on_nothing_to_do
        self._last_exit = ""
        self.display = Display()
        self.started: set[str] = set()  # by log
        self.slurm_name = ""  # which all the run's jobs have on a cluster
        self.is_stopping = False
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
        """Whether the display replaces Snakemake's output, which it does unless the user chose what to print."""
        options = self._workflow.output_settings
        submits_only = getattr(self._workflow.remote_execution_settings, "immediate_submit", False)
        return not (self._workflow.dryrun or submits_only or options.verbose or options.printshellcmds or options.quiet)

    def _follow(self, record: logging.LogRecord) -> bool:
        """Updates the display from an event, using the fields that Snakemake documents for logger plugins."""
        display, fields, event = self.display, vars(record), getattr(record, "event", None)
        if self._workflow.dryrun or self.is_stopping:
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
        elif named := re.fullmatch(r"SLURM run ID: (.+)", str(record.msg)):
            self.slurm_name = named[1]
        elif str(record.msg).startswith("Nothing to be done"):  # Snakemake then calls no handler.
            if self.is_brief:
                display.say("Nothing to be done: all results are current.")
            self._on_nothing_to_do()
        return True

    def _is_shown(self, record: logging.LogRecord) -> bool:
        """Filters the terminal only. Snakemake's log file still gets every message."""
        event, text = getattr(record, "event", None), str(record.msg)
        if not self.is_brief:
            return True
        if self.is_stopping:
            return False
        if record.levelno < logging.WARNING:
            return not (event or self.display.has_begun or ROUTINE_MESSAGE.match(text))
        if event == LogEvent.JOB_ERROR or JOB_FAILURE_MESSAGE.search(text):
            return False
        self.display.say("", end="")
        return True


def _cause_of(status: str) -> str:
    """The likely cause of an exit status, for a job whose log gives none."""
    if re.search(r"status (130|143)\b|SIGINT|SIGTERM", status):
        return "It was interrupted. The same command goes on from here."
    return f"It ended with {status}" + (" Was it out of memory?" if re.search(r"status 137\b|SIGKILL", status) else "")
