"""Logging, and progress on long work: a bar for a person, a line now and then for a workflow's job."""

import logging
import os
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from tqdm import tqdm

log = logging.getLogger("mmtcheck")
Item = TypeVar("Item")

LOG_EVERY_SECONDS = 10
TERMINAL_EVERY_SECONDS = 30
CLEAR_LINE = "\r\x1b[K"
QUIET = "MMTCHECK_QUIET"  # set for a workflow's jobs, whose progress and errors the workflow itself shows
COMMAND_VARIABLE = "MMTCHECK_COMMAND"  # has, for a workflow's jobs, the command that started the workflow
STAMP = "%Y-%m-%d %H:%M:%S"
SAMPLE_EVERY_SECONDS = 2
FEWEST_SAMPLES = 5
STEADY_WITHIN = 1.5  # The rate is steady once its earlier and later halves differ by at most this factor.


class _Throttle(logging.Filter):
    """Many jobs share one terminal, so each shows its warnings and little else."""

    def __init__(self) -> None:
        super().__init__()
        self.last_shown = time.monotonic()

    def filter(self, record: logging.LogRecord) -> bool:
        if os.environ.get(QUIET):
            return record.levelno == logging.WARNING
        if record.levelno < logging.WARNING and time.monotonic() - self.last_shown < TERMINAL_EVERY_SECONDS:
            return False
        self.last_shown = time.monotonic()
        return True


def start_logging(file: Path | None) -> None:
    terminal = logging.StreamHandler()
    log.handlers, log.propagate = [terminal], False
    log.setLevel(logging.INFO)
    if file:
        file.parent.mkdir(parents=True, exist_ok=True)
        to_file = logging.FileHandler(file, "w", encoding="utf-8")
        to_file.setFormatter(logging.Formatter("%(asctime)s %(message)s", STAMP))
        log.addHandler(to_file)
        terminal.addFilter(_Throttle())
        start = CLEAR_LINE if sys.stderr.isatty() else ""
        terminal.setFormatter(logging.Formatter(start + "[%(job)s] %(message)s", defaults={"job": file.stem}))


@contextmanager
def logging_to_terminal() -> Iterator[None]:
    """Shows progress during a call of the Python API, unless the calling program has configured logging."""
    before = log.handlers, log.propagate, log.level
    if not log.hasHandlers():
        start_logging(None)
    try:
        yield
    finally:
        log.handlers, log.propagate = before[:2]
        log.setLevel(before[2])


class RateEstimate:
    """Estimates the time left from samples of (time, items done).

    The first items wait for loading and compiling, so the earliest third of the samples is ignored. Items come in
    bursts, so samples are a few seconds apart, and there is no estimate until the rate has been steady.
    """

    def __init__(self) -> None:
        self._samples: list[tuple[float, int]] = []
        self._was_steady = False

    def note(self, done: int, now: float) -> None:
        if self._samples and now - self._samples[-1][0] < SAMPLE_EVERY_SECONDS:
            return
        self._samples.append((now, done))
        self._was_steady = self._was_steady or self._is_steady()

    def seconds_left(self, total: int) -> float | None:
        if not self._was_steady:
            return None
        return (total - self._samples[-1][1]) * self._seconds_each(len(self._samples) // 3, -1)

    def _seconds_each(self, first: int, last: int) -> float:
        (start, before), (end, after) = self._samples[first], self._samples[last]
        return (end - start) / (after - before)

    def _is_steady(self) -> bool:
        count = len(self._samples)
        if count < FEWEST_SAMPLES:
            return False
        first = count // 3
        middle = (first + count - 1) // 2
        faster, slower = sorted([self._seconds_each(first, middle), self._seconds_each(middle, -1)])
        return slower <= STEADY_WITHIN * faster


def progress(items: Iterable[Item], what: str, total: int | None = None) -> Iterator[Item]:
    has_bar = sys.stderr.isatty() and len(log.handlers) == 1
    layout = "|{bar:20}| {desc}" if total else "{desc}"
    rate = RateEstimate()
    reported = time.monotonic()
    with tqdm(desc=what, total=total, leave=False, delay=1, bar_format=layout, disable=not has_bar) as bar:
        for done, item in enumerate(items, 1):
            now = time.monotonic()
            rate.note(done, now)
            if has_bar:
                bar.set_description_str(_state(what, done, total, rate), refresh=False)
                bar.update()
            elif now - reported >= LOG_EVERY_SECONDS:
                reported = now
                log.info(_state(what, done, total, rate))
            yield item


def _state(what: str, done: int, total: int | None, rate: RateEstimate) -> str:
    """The workflow's display reads the time left from such lines in a job's log."""
    if not total:
        return f"{what}: {done}"
    seconds = rate.seconds_left(total)
    left = "" if seconds is None else f", {tqdm.format_interval(seconds)} left"
    return f"{what}: {done} of {total}{left}"


def in_words(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 90 * 60 else f"{seconds / 3600:.1f} h"
