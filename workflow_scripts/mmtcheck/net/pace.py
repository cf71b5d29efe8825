"""Requests side by side, within a rate, with retries."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from itertools import islice
from typing import TypeVar

FIRST_BACKOFF_SECONDS = 0.5
LONGEST_WAIT_SECONDS = 120

Item = TypeVar("Item")
Result = TypeVar("Result")


class Pace:
    def __init__(self, threads: int, retries: int, per_second: float | None = None) -> None:
        self._threads, self._retries, self._gap = threads, retries, 1 / per_second if per_second else 0.0
        self._next, self._lock, self._stop = 0.0, threading.Lock(), threading.Event()

    def tries(self) -> Iterator[int]:
        """Waits for each try's turn, and longer after each failure. It ends early once the work is stopped."""
        for failures in range(self._retries + 1):
            if failures:
                self._stop.wait(min(FIRST_BACKOFF_SECONDS * 2 ** (failures - 1), LONGEST_WAIT_SECONDS))
            with self._lock:
                while (delay := self._next - time.monotonic()) > 0 and not self._stop.wait(delay):
                    pass
                self._next = max(self._next, time.monotonic() + self._gap)
            if self._stop.is_set():
                return
            yield failures

    def pause(self, seconds: float) -> None:
        """For every thread, as `Retry-After` asks."""
        self._next = max(self._next, time.monotonic() + seconds)

    def map(self, work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[tuple[Item, Result]]:
        """As they become ready. The first goes alone, so that a wrong key or language costs one request.

        A thread gets its next item only once its last result has been taken.
        """
        waiting, failure = iter(items), None
        self._stop.clear()
        yield from ((item, work(item)) for item in islice(waiting, 1))
        with ThreadPoolExecutor(self._threads) as workers:
            running = {workers.submit(work, item): item for item in islice(waiting, self._threads)}
            try:
                while running:
                    for future in wait(running, return_when=FIRST_COMPLETED).done:
                        item = running.pop(future)
                        if error := future.exception():
                            # What is under way has been paid for, so it is still collected.
                            failure = failure or error
                            self._stop.set()
                        else:
                            yield item, future.result()
                        running |= {workers.submit(work, item): item for item in islice(waiting, 0 if failure else 1)}
            finally:
                self._stop.set()
        if failure:
            raise failure
