"""Logging, and progress on long work: a bar for a person, a line now and then for a workflow's job."""

import logging
import os
import re
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from tqdm import tqdm

log = logging.getLogger("mmtcheck")
Item = TypeVar("Item")

LOG_EVERY_SECONDS = 10
TERMINAL_EVERY_SECONDS = 30
CLEAR_LINE = "\r\x1b[K"
QUIET = "MMTCHECK_QUIET"  # set for a workflow's jobs, whose progress and errors the workflow itself shows
STAMP = "%Y-%m-%d %H:%M:%S"
TIME_LEFT = re.compile(r"^(\S+ \S+) (.*), ((?:\d+:)?\d+:\d+) (?:or more )?left$", re.MULTILINE)
TAIL_BYTES = 20_000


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
        whole = logging.FileHandler(file, "w", encoding="utf-8")
        whole.setFormatter(logging.Formatter("%(asctime)s %(message)s", STAMP))
        log.addHandler(whole)
        terminal.addFilter(_Throttle())
        start = CLEAR_LINE if sys.stderr.isatty() else ""
        terminal.setFormatter(logging.Formatter(start + "[%(job)s] %(message)s", defaults={"job": file.stem}))


@contextmanager
def logging_to_terminal() -> Iterator[None]:
    """For a long call from Python, unless the program has set up a log of its own."""
    before = log.handlers, log.propagate, log.level
    if not log.hasHandlers():
        start_logging(None)
    try:
        yield
    finally:
        log.handlers, log.propagate = before[:2]
        log.setLevel(before[2])


def progress(items: Iterable[Item], what: str, total: int | None = None) -> Iterator[Item]:
    if sys.stderr.isatty() and len(log.handlers) == 1:
        yield from tqdm(items, what, total, leave=False, delay=1)
        return
    start = reported = time.monotonic()
    for done, item in enumerate(items, 1):
        yield item
        if (now := time.monotonic()) - reported >= LOG_EVERY_SECONDS:
            reported = now
            layout = "{desc}: {n_fmt}" + (" of {total_fmt}, {remaining} left" if total else "")
            log.info(tqdm.format_meter(done, total or 0, now - start, prefix=what, bar_format=layout))


def log_tail(file: Path) -> str:
    with suppress(OSError), file.open("rb") as stream:
        stream.seek(max(0, file.stat().st_size - TAIL_BYTES))
        return stream.read().decode(errors="replace")
    return ""


def announced_end(file: Path) -> float | None:
    """When a job's log says that it will end. It may speak of both an epoch and the whole training."""
    ends = {}
    for stamp, what, left in TIME_LEFT.findall(log_tail(file)):
        seconds = sum(int(part) * 60**place for place, part in enumerate(reversed(left.split(":"))))
        ends[re.sub(r"[\d.,]", "", what)] = time.mktime(time.strptime(stamp, STAMP)) + seconds
    return max(ends.values(), default=None)


def in_words(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 90 * 60 else f"{seconds / 3600:.1f} h"
