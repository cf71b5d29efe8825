"""Threads that nobody waits for. With a `ThreadPoolExecutor`, Ctrl-C would wait until every server has answered."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from queue import SimpleQueue
from threading import Thread
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


@contextmanager
def daemon_threads(work: Callable[[Item], Result], most: int) -> Iterator[Callable[[Item], Future[Result]]]:
    """Gives a function that submits an item."""
    jobs: SimpleQueue[tuple[Item, Future[Result]] | None] = SimpleQueue()
    threads: list[Thread] = []

    def serve() -> None:
        for item, future in iter(jobs.get, None):
            try:
                future.set_result(work(item))
            except BaseException as error:
                future.set_exception(error)

    def submit(item: Item) -> Future[Result]:
        future = Future[Result]()
        jobs.put((item, future))
        if len(threads) < most:
            threads.append(Thread(target=serve, daemon=True))
            threads[-1].start()
        return future

    try:
        yield submit
    finally:
        for _ in threads:
            jobs.put(None)
