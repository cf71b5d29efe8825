"""What a run shows in the terminal: its stages, how long is left, and why a job failed. The rest is in the logs."""

import re
import shutil
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from threading import Event, RLock, Thread

from mmtcheck.runtime.progress import CLEAR_LINE, announced_end, in_words, log_tail

JOB_ERROR = re.compile(r"^\S+ \S+ (error: .*)", re.MULTILINE | re.DOTALL)
LIGHT_SECONDS = 3
FIRST_LINE_SECONDS = 20  # In a file, each progress line waits half as long again as the one before, up to
LAST_LINE_SECONDS = 600
ERROR_LINES = 12


@dataclass(frozen=True)
class Started:
    rule: str
    log: Path | None
    at: float
    is_idle: bool = False


@dataclass
class Display:
    """`titles` are by rule. A job of a `heavy` one may take any time, and `slots` jobs run at once."""

    titles: Mapping[str, str] = field(default_factory=dict)
    heavy: Collection[str] = ()
    slots: int = 1
    waiting: Counter[str] = field(default_factory=Counter)
    running: dict[int, Started] = field(default_factory=dict)
    seconds: defaultdict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    failures: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.has_begun = False
        self._lock, self._ended, self._shown, self._done = RLock(), Event(), set[str](), 0

    def begin(self, name: str) -> None:
        self._began = time.time()
        self.has_begun = True
        jobs = "1 job" if self.waiting.total() == 1 else f"{self.waiting.total():,} jobs"
        self.say(f"{name}: {jobs}. Add --verbose to see each one.")
        Thread(target=self._tick, daemon=True).start()

    def start(self, job: int, rule: str, log: str | None, is_idle: bool = False) -> None:
        """An idle job will find that its receipt holds, so it is neither announced nor timed."""
        with self._lock:
            if not is_idle and rule not in self._shown and self.titles.get(rule):
                count = f" ({self.waiting[rule]:,} jobs)" if self.waiting[rule] > 1 else ""
                self.say(f"  {self.titles[rule]}{count}")
                self._shown.add(rule)
            self.waiting -= Counter([rule])
            self.running[job] = Started(rule, Path(log) if log else None, time.time(), is_idle)
            self.failures.pop(log or rule, None)  # It is being tried again.

    def finish(self, job: int) -> None:
        with self._lock:
            if (started := self.running.pop(job, None)) and not started.is_idle:
                self.seconds[started.rule].append(time.time() - started.at)
            self._done += 1

    def fail(self, job: int, remark: str) -> None:
        """A job that was killed leaves no message of its own, so Snakemake's `remark` has to do."""
        with self._lock:
            if (started := self.running.pop(job, None)) is None:
                return
            found = JOB_ERROR.search(log_tail(started.log)) if started.log else None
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
        """Each once, with the log of the first job that it stopped."""
        logs = {cause: log for log, cause in reversed(self.failures.items())}
        return "".join(f"\n{cause}\nThe log is {log}\n" for cause, log in reversed(logs.items())).rstrip()

    def say(self, text: str, end: str = "\n") -> None:
        with self._lock:
            print(CLEAR_LINE + text if sys.stderr.isatty() else text, end=end, file=sys.stderr, flush=True)

    def time_left(self, now: float) -> tuple[float, bool] | None:
        """In seconds, and whether each heavy stage has been timed. None until the heavy work has shown its pace.

        Jobs of one stage are taken to be alike. The first ones also fill caches, so the median stands for them.
        """
        ends = {job: announced_end(own.log) if own.log else None for job, own in self.running.items()}
        usual = {rule: median(times) for rule, times in self.seconds.items() if times}
        for job, own in self.running.items():
            if end := ends[job]:
                usual.setdefault(own.rule, max(end, now + 1) - own.at)
        unfinished = {*self.waiting, *(own.rule for own in self.running.values())}
        heavy = unfinished.intersection(self.heavy)
        if not usual or (heavy and heavy.isdisjoint(usual)):
            return None
        for own in self.running.values():
            usual.setdefault(own.rule, LIGHT_SECONDS)
        left = [max(1, (ends[job] or own.at + usual[own.rule]) - now) for job, own in self.running.items()]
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
