"""Requests side by side, within a rate, with retries."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from itertools import islice
from typing import TypeVar

import tenacity

from mmtcheck.net.retries import TOO_MANY_REQUESTS, FetchError, failure_in, policy
from mmtcheck.runtime.progress import in_words, log

# A quota that is counted by the minute has been renewed twice by then.
QUOTA_SECONDS = 130
SAME_NOTICE_EVERY_SECONDS = 600

Item = TypeVar("Item")
Result = TypeVar("Result")


class Pace:
    """`abandoned` is done once nobody waits for the requests that are under way, as after Ctrl-C."""

    def __init__(self, threads: int, retries: int, per_second: float | None = None) -> None:
        self.retries = retries
        self.abandoned: Future[None] = Future()
        self._threads = threads
        self._gap = 1 / per_second if per_second else 0.0
        self._next_turn = 0.0
        self._last_success: float | None = None
        self._noticed: dict[str, float] = {}
        self._lock = threading.Lock()
        self._stop = threading.Event()

    def call(self, request: Callable[[], Result]) -> Result:
        """Makes the request in its turn, and again after each FetchError that may pass."""
        start = time.monotonic()

        def in_turn() -> Result:
            self._wait_for_turn()
            result = request()
            self._last_success = time.monotonic()
            return result

        def awaits_quota() -> bool:
            return time.monotonic() - max(start, self._last_success or 0) < QUOTA_SECONDS

        return policy(self.retries, awaits_quota).copy(sleep=self._stop.wait, before_sleep=self._hold_others)(in_turn)

    def notice(self, message: str) -> None:
        """Every thread meets the same trouble, and the user needs to hear of it once."""
        now = time.monotonic()
        if message not in self._noticed or now - self._noticed[message] > SAME_NOTICE_EVERY_SECONDS:
            self._noticed[message] = now
            log.warning(message)

    def _wait_for_turn(self) -> None:
        with self._lock:
            while (delay := self._next_turn - time.monotonic()) > 0 and not self._stop.wait(delay):
                pass
            self._next_turn = max(self._next_turn, time.monotonic() + self._gap)
        if self._stop.is_set():
            raise FetchError("stopped")

    def _hold_others(self, state: tenacity.RetryCallState) -> None:
        failure = failure_in(state)
        if failure.cause == TOO_MANY_REQUESTS or failure.retry_after:
            self._next_turn = max(self._next_turn, time.monotonic() + state.upcoming_sleep)
        if failure.cause == TOO_MANY_REQUESTS:
            self.notice(f"The server's rate limit is reached (HTTP 429). Waiting for up to {in_words(QUOTA_SECONDS)}.")

    def map(self, work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[tuple[Item, Result]]:
        """As they become ready. Until one has gone well they go alone, so that a wrong key costs one request."""
        waiting = iter(items)
        if self._last_success is None:
            yield from ((item, work(item)) for item in islice(waiting, 1))
        try:
            with ThreadPoolExecutor(self._threads) as workers:
                try:
                    yield from self._side_by_side(work, waiting, workers)
                finally:
                    self._stop.set()
                    self.abandoned.set_result(None)
        finally:
            self._stop.clear()
            self.abandoned = Future()

    def _side_by_side(
        self, work: Callable[[Item], Result], waiting: Iterator[Item], workers: ThreadPoolExecutor
    ) -> Iterator[tuple[Item, Result]]:
        """A thread gets its next item only once its last result has been taken."""
        running = {workers.submit(work, item): item for item in islice(waiting, self._threads)}
        failure = None
        while running:
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                item = running.pop(future)
                if error := future.exception():
                    # What is under way has been paid for, so it is still collected.
                    failure = failure or error
                    self._stop.set()
                else:
                    yield item, future.result()
                if not failure:
                    running |= {workers.submit(work, item): item for item in islice(waiting, 1)}
        if failure:
            raise failure
