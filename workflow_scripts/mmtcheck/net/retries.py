"""How a request can fail, when to try it again, and how requests run in parallel within a rate limit."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import suppress
from itertools import islice
from typing import TypeVar

from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry

from mmtcheck.runtime.progress import in_words, log
from mmtcheck.runtime.threads import daemon_threads

FIRST_BACKOFF_SECONDS = 0.5
LONGEST_BACKOFF_SECONDS = 15
LONGEST_WAIT_SECONDS = 120  # A server that asks for a longer wait is not tried again.
TOO_MANY_REQUESTS = "http_429"
NO_ANSWER = {"dns_failure", "unreachable", "connection_failed"}
SERVER_FAILURE = "server_failure"
TRANSIENT = NO_ANSWER | {"timeout", "cut_off", "bad_answer", "http_408", "http_409", TOO_MANY_REQUESTS, SERVER_FAILURE}
MAX_ERROR_BYTES = 2**15
# Long enough for a quota that is counted by the minute to be renewed twice.
QUOTA_SECONDS = 130
SAME_NOTICE_EVERY_SECONDS = 600

Item = TypeVar("Item")
Result = TypeVar("Result")


class FetchError(Exception):
    """`body` is the start of what the server said. A failure that `is_final` is not tried again, whatever its cause."""

    def __init__(
        self, cause: str, retry_after: float = 0, answered: bool = True, body: str = "", is_final: bool = False
    ) -> None:
        super().__init__(cause)
        self.cause = cause
        self.retry_after = retry_after
        self.answered = answered
        self.body = body
        self.is_final = is_final


def may_pass(cause: str) -> bool:
    """Whether the failure is transient, so that a later try could succeed."""
    return cause in TRANSIENT or cause.startswith("http_5")


def wait_asked_in(headers: Mapping[str, str]) -> float:
    """The wait that the server asks for in seconds, or 0."""
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after-ms"]) / 1000)
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after"]))
    with suppress(KeyError, InvalidHeader):
        return Retry().parse_retry_after(headers["retry-after"])
    return 0


def backoff(tries: int) -> float:
    """Seconds to wait after so many failed tries."""
    return min(FIRST_BACKOFF_SECONDS * 2 ** min(tries - 1, 20), LONGEST_BACKOFF_SECONDS)


class _Round(threading.local):
    """The signals of the call of `map` that a thread works for.

    After `stop`, no request starts. `abandoned` is done once nobody waits for those under way, as after Ctrl-C.
    """

    def __init__(self) -> None:
        self.stop = threading.Event()
        self.abandoned: Future[None] = Future()


class Pace:
    """Runs requests in threads, within a rate limit and with retries."""

    def __init__(self, threads: int, retries: int, per_second: float | None = None) -> None:
        self.retries = retries
        self._threads = threads
        self._gap = 1 / per_second if per_second else 0.0
        self._next_turn = 0.0
        self._last_success: float | None = None
        self._noticed: dict[str, float] = {}
        self._lock = threading.Lock()
        self.round = _Round()

    def call(self, request: Callable[[], Result]) -> Result:
        """Makes the request in its turn, and again after each FetchError that may pass."""
        start, tries = time.monotonic(), 0
        while True:
            self._wait_for_turn()
            tries += 1
            try:
                result = request()
            except FetchError as failure:
                if not self._tries_again(failure, tries, start):
                    raise
                self._back_off(failure, tries)
            else:
                self._last_success = time.monotonic()
                return result

    def _tries_again(self, failure: FetchError, tries: int, start: float) -> bool:
        """While a quota may yet be renewed, "too many requests" is tried again even when the retries are spent."""
        if failure.is_final or not may_pass(failure.cause) or failure.retry_after > LONGEST_WAIT_SECONDS:
            return False
        awaits_quota = time.monotonic() - max(start, self._last_success or 0) < QUOTA_SECONDS
        return tries <= self.retries or (self.retries > 0 and failure.cause == TOO_MANY_REQUESTS and awaits_quota)

    def notice(self, message: str) -> None:
        """Warns once, although every thread meets the same problem."""
        now = time.monotonic()
        if message not in self._noticed or now - self._noticed[message] > SAME_NOTICE_EVERY_SECONDS:
            self._noticed[message] = now
            log.warning(message)

    def _wait_for_turn(self) -> None:
        with self._lock:
            while (delay := self._next_turn - time.monotonic()) > 0 and not self.round.stop.wait(delay):
                pass
            self._next_turn = max(self._next_turn, time.monotonic() + self._gap)
        if self.round.stop.is_set():
            raise FetchError("stopped")

    def _back_off(self, failure: FetchError, tries: int) -> None:
        seconds = max(backoff(tries), failure.retry_after)
        if failure.cause == TOO_MANY_REQUESTS or failure.retry_after:  # Then all threads pause.
            self._next_turn = max(self._next_turn, time.monotonic() + seconds)
        if failure.cause == TOO_MANY_REQUESTS:
            self.notice(f"The server's rate limit is reached (HTTP 429). Waiting for up to {in_words(QUOTA_SECONDS)}.")
        self.round.stop.wait(seconds)

    def map(self, work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[tuple[Item, Result]]:
        """Yields results as they become ready. The first item runs alone, so that a wrong key costs one request."""
        waiting = iter(items)
        if self._last_success is None:
            yield from ((item, work(item)) for item in islice(waiting, 1))
        yield from self._in_parallel(work, waiting)

    def _in_parallel(self, work: Callable[[Item], Result], waiting: Iterator[Item]) -> Iterator[tuple[Item, Result]]:
        """A thread gets its next item only once its last result has been taken."""
        stop, abandoned = threading.Event(), Future[None]()

        def in_this_round(item: Item) -> Result:
            self.round.stop, self.round.abandoned = stop, abandoned
            return work(item)

        failure = None
        try:
            with daemon_threads(in_this_round, self._threads) as submit:
                running = {submit(item): item for item in islice(waiting, self._threads)}
                while running:
                    for future in wait(running, return_when=FIRST_COMPLETED).done:
                        item = running.pop(future)
                        if error := future.exception():
                            # What is under way has been paid for, so it is still collected.
                            failure = failure or error
                            stop.set()
                        else:
                            yield item, future.result()
                        running |= {submit(item): item for item in islice(waiting, 0 if failure else 1)}
        finally:
            stop.set()
            abandoned.set_result(None)
        if failure:
            raise failure
