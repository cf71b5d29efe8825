"""Many photos at once. A dead link is an outcome; only a dead network is an error."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from queue import Empty, SimpleQueue

from mmtcheck.corpora.web.hosts import Attempt, HostQueue
from mmtcheck.corpora.web.photo_store import Outcome, PhotoStore
from mmtcheck.errors import StepError
from mmtcheck.net.retries import LONGEST_WAIT_SECONDS, NO_ANSWER, TOO_MANY_REQUESTS, FetchError, wait_after
from mmtcheck.runtime.progress import log, progress
from mmtcheck.settings.sections import Download

SHORTEST_REST_SECONDS = 1
SILENT_HOSTS_IN_A_ROW = 100


def download_all(urls: Sequence[str], store: PhotoStore, settings: Download) -> dict[str, Outcome]:
    outcomes = store.settled()
    new = [url for url in dict.fromkeys(urls) if url not in outcomes]
    log.info(f"{len(new):,} URLs to fetch; {len(set(urls)) - len(new):,} are settled already.")
    # When only links that failed before are left, their silence says nothing about the network.
    silence = _Silence(store, network_proven=bool(outcomes) or settings.retry_failed)
    outcomes.update(progress(_download(new, store, settings, silence), "photos", len(new)))
    silence.close()
    return outcomes


class _Silence:
    """Failures without any answer. They are recorded as dead links only once the network is seen to work."""

    def __init__(self, store: PhotoStore, network_proven: bool) -> None:
        self._store, self._proven = store, network_proven
        self._doubtful: dict[str, Outcome] = {}
        self._hosts: set[str] = set()

    def answered(self) -> None:
        for url, outcome in self._doubtful.items():
            self._store.record(url, outcome)
        self._proven, self._doubtful, self._hosts = True, {}, set()

    def unanswered(self, attempt: Attempt, outcome: Outcome | None, retrying_failures: bool) -> None:
        if outcome:
            self._doubtful[attempt.url] = outcome
        if not attempt.failures and not retrying_failures:
            self._hosts.add(attempt.host)
        if len(self._hosts) >= SILENT_HOSTS_IN_A_ROW:
            raise self._no_network()

    def close(self) -> None:
        causes = {outcome.status for outcome in self._doubtful.values()}
        many = len(self._hosts) >= 3 or len(self._doubtful) >= 10
        if causes and not self._proven and (many or causes <= {"dns_failure", "unreachable"}):
            raise self._no_network()
        self.answered()

    def _no_network(self) -> StepError:
        return StepError(
            f"There seems to be no network: none of the last {len(self._hosts)} hosts answered. Check the "
            "connection or the proxy, and run the same command again. What was fetched before is kept."
        )


def _download(
    urls: Sequence[str], store: PhotoStore, settings: Download, silence: _Silence
) -> Iterator[tuple[str, Outcome]]:
    queue, left = HostQueue(settings.per_host), len(urls)
    for url in urls:
        queue.add(Attempt(url))
    running: dict[Future[Outcome], Attempt] = {}
    finished: SimpleQueue[Future[Outcome]] = SimpleQueue()
    with ThreadPoolExecutor(settings.threads) as workers:
        while left:
            while len(running) < settings.threads and (attempt := queue.take()):
                running[future := workers.submit(store.download, attempt.url)] = attempt
                future.add_done_callback(finished.put)
            with suppress(Empty):
                has_room = len(running) < settings.threads
                future = finished.get(timeout=queue.seconds_to_next_alarm() if has_room else None)
                queue.done(attempt := running.pop(future))
                try:
                    settled = {attempt.url: future.result()}
                    silence.answered()
                except FetchError as failure:
                    settled = _after_failure(attempt, failure, queue, store, settings, silence)
                left -= len(settled)
                yield from settled.items()


def _after_failure(
    attempt: Attempt, failure: FetchError, queue: HostQueue, store: PhotoStore, settings: Download, silence: _Silence
) -> dict[str, Outcome]:
    """Schedules another try, or returns the URLs that are now settled."""
    outcome, given_up = Outcome(failure.cause), [attempt]
    wait = wait_after(failure, attempt.failures + 1, settings.retries)
    if failure.retry_after > LONGEST_WAIT_SECONDS:
        # Neither wait that long nor ask again sooner: a later run can retry the host's photos.
        given_up += queue.give_up(attempt.host)
    elif failure.cause == TOO_MANY_REQUESTS or failure.retry_after:
        queue.rest(attempt.host, wait or max(failure.retry_after, SHORTEST_REST_SECONDS))
    if wait is not None:
        queue.add(Attempt(attempt.url, attempt.failures + 1), after=wait)
        given_up = []
    if not failure.answered and failure.cause in NO_ANSWER | {"timeout"}:
        silence.unanswered(attempt, outcome if given_up else None, settings.retry_failed)
    else:
        if failure.answered:
            silence.answered()
        for lost in given_up:
            store.record(lost.url, outcome)
    return {lost.url: outcome for lost in given_up}
