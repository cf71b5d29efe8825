"""Many photos at once: hosts in rotation, a few requests to each at a time, and a pause when one asks for it.

A dead link is recorded. Only a dead network or too many transient failures are errors.
"""

import heapq
import time
from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import NamedTuple
from urllib.parse import urlsplit

from mmtcheck.corpora.web.photo_store import OK, DownloadResult, PhotoStore
from mmtcheck.errors import StepError, some_of
from mmtcheck.net.retries import NO_ANSWER, TOO_MANY_REQUESTS, FetchError, backoff, may_pass
from mmtcheck.runtime.progress import in_words, log, progress
from mmtcheck.runtime.threads import daemon_threads
from mmtcheck.settings.sections import Download

SHORTEST_REST_SECONDS = 1
NOTICEABLE_REST_SECONDS = 60
UNANSWERING_HOSTS_IN_A_ROW = 100
UNANSWERED = NO_ANSWER | {"timeout"}
FEWEST_THAT_MATTER = 10


class Attempt(NamedTuple):
    url: str
    failures: int = 0

    @property
    def host(self) -> str:
        return host_of(self.url)


def host_of(url: str) -> str:
    with suppress(ValueError):
        return urlsplit(url).hostname or ""
    return ""


class HostQueue:
    def __init__(self, per_host: int, longest_wait: float) -> None:
        self.given_up: set[str] = set()
        self._per_host = per_host
        self._longest_wait = longest_wait
        self._refusing_since: dict[str, float] = {}
        self._waiting: defaultdict[str, deque[Attempt]] = defaultdict(deque)
        self._running: Counter[str] = Counter()
        self._resting: dict[str, float] = {}
        self._turns: dict[str, None] = {}  # an ordered set of the hosts that may have something to start
        self._alarms: list[tuple[float, str, list[Attempt]]] = []

    def add(self, attempt: Attempt, after: float = 0) -> None:
        if after:
            heapq.heappush(self._alarms, (time.monotonic() + after, attempt.host, [attempt]))
        else:
            self._waiting[attempt.host].append(attempt)
            self._turns[attempt.host] = None

    def is_worth_waiting(self, host: str, seconds: float) -> bool:
        """Whether the host's waits since it last served something stay within `longest_wait` in total."""
        now = time.monotonic()
        return now - self._refusing_since.setdefault(host, now) + seconds <= self._longest_wait

    def served(self, host: str) -> None:
        self._refusing_since.pop(host, None)

    def is_resting(self, host: str) -> bool:
        return self._resting.get(host, 0) > time.monotonic()

    def rest(self, host: str, seconds: float) -> None:
        self._resting[host] = max(self._resting.get(host, 0), time.monotonic() + seconds)
        heapq.heappush(self._alarms, (self._resting[host], host, []))

    def take(self) -> Attempt | None:
        now = time.monotonic()
        while self._alarms and self._alarms[0][0] <= now:
            _, host, retries = heapq.heappop(self._alarms)
            self._waiting[host].extendleft(retries)
            self._turns[host] = None
        while self._turns:
            del self._turns[host := next(iter(self._turns))]
            if self._waiting[host] and self._running[host] < self._per_host and self._resting.get(host, 0) <= now:
                self._running[host] += 1
                self._turns[host] = None
                return self._waiting[host].popleft()
        return None

    def done(self, attempt: Attempt) -> None:
        self._running[attempt.host] -= 1
        self._turns[attempt.host] = None

    def give_up(self, host: str) -> list[Attempt]:
        """Removes what waits for this host."""
        self.given_up.add(host)
        retries = [attempt for _, at, attempts in self._alarms if at == host for attempt in attempts]
        self._alarms = sorted(alarm for alarm in self._alarms if alarm[1] != host)
        return [*self._waiting.pop(host, ()), *retries]

    def seconds_to_next_alarm(self) -> float | None:
        return max(0.0, self._alarms[0][0] - time.monotonic()) if self._alarms else None


def download_all(urls: Sequence[str], store: PhotoStore, settings: Download) -> dict[str, DownloadResult]:
    """Each URL's outcome. A transient failure gets a last try, once all the others are in."""
    known = store.settled()
    outcomes = {url: known[url] for url in urls if url in known}
    still_missing = too_many_missing(outcomes, settings.max_missing)
    new = [url for url in dict.fromkeys(urls) if url not in outcomes]
    log.info(f"{len(new):,} URLs to fetch; {len(outcomes):,} were asked for before.")
    queue = HostQueue(settings.per_host, settings.longest_wait)

    # When only links that failed before are left, getting no answer says nothing about the network.
    network = _NetworkCheck(store, network_proven=bool(known) or settings.retry_failed, expected=settings.retry_failed)
    outcomes.update(progress(_Round(queue, store, settings, network).run(new), "photos", len(new)))

    failed = dict.fromkeys(still_missing + [url for url, outcome in outcomes.items() if outcome.awaits_last_try])
    if again := [url for url in failed if host_of(url) not in queue.given_up]:
        network = _NetworkCheck(store, network_proven=True, expected=True)
        last_round = _Round(queue, store, settings.model_copy(update={"retries": 0}), network)
        outcomes.update(progress(last_round.run(again), "photos tried again", len(again)))
    if missing := too_many_missing(outcomes, settings.max_missing):
        causes = Counter((host_of(url), outcomes[url].status) for url in missing)
        listed = [f"{count:,} at {host} ({status})" for (host, status), count in causes.most_common()]
        raise StepError(
            f"{len(missing):,} of {len(outcomes):,} photos are still missing for a cause that may pass: "
            f"{some_of(listed)}. Run the same command again later, which asks only for those. "
            "To go on without them, set `download: {max_missing: 1}`."
        )
    return outcomes


class _NetworkCheck:
    """Tells dead links from a dead network: a failure without an answer is recorded only once some host answers."""

    def __init__(self, store: PhotoStore, network_proven: bool, expected: bool) -> None:
        """With `expected`, the links have failed before, so hosts that do not answer are no sign of a dead network."""
        self._store, self._proven, self._expected = store, network_proven, expected
        self._unconfirmed: dict[str, DownloadResult] = {}
        self._hosts: set[str] = set()

    def answered(self) -> None:
        for url, outcome in self._unconfirmed.items():
            self._store.record(url, outcome)
        self._proven, self._unconfirmed, self._hosts = True, {}, set()

    def unanswered(self, attempt: Attempt, outcome: DownloadResult | None) -> None:
        if outcome:
            self._unconfirmed[attempt.url] = outcome
        if not attempt.failures and not self._expected:
            self._hosts.add(attempt.host)
        if len(self._hosts) >= UNANSWERING_HOSTS_IN_A_ROW:
            raise self._no_network()

    def close(self) -> None:
        causes = {outcome.status for outcome in self._unconfirmed.values()}
        many = len(self._hosts) >= 3 or len(self._unconfirmed) >= 10
        if causes and not self._proven and (many or causes <= {"dns_failure", "unreachable"}):
            raise self._no_network()
        self.answered()

    def _no_network(self) -> StepError:
        return StepError(
            f"There seems to be no network: none of the last {len(self._hosts)} hosts answered. Check the "
            "connection or the proxy, and run the same command again. What was fetched before is kept."
        )


class _Round:
    """One pass over some URLs, each with its retries."""

    def __init__(self, queue: HostQueue, store: PhotoStore, settings: Download, network: _NetworkCheck) -> None:
        self._queue = queue
        self._store = store
        self._settings = settings
        self._network = network

    def run(self, urls: Sequence[str]) -> Iterator[tuple[str, DownloadResult]]:
        queue, threads, left = self._queue, self._settings.threads, len(urls)
        for url in urls:
            queue.add(Attempt(url))
        running: dict[Future[DownloadResult], Attempt] = {}
        finished: SimpleQueue[Future[DownloadResult]] = SimpleQueue()
        with daemon_threads(self._store.download, threads) as submit:
            while left:
                while len(running) < threads and (attempt := queue.take()):
                    running[future := submit(attempt.url)] = attempt
                    future.add_done_callback(finished.put)
                with suppress(Empty):
                    future = finished.get(timeout=queue.seconds_to_next_alarm() if len(running) < threads else None)
                    queue.done(attempt := running.pop(future))
                    try:
                        settled = {attempt.url: future.result()}
                        queue.served(attempt.host)
                        self._network.answered()
                    except FetchError as failure:
                        settled = self._after_failure(attempt, failure)
                    left -= len(settled)
                    yield from settled.items()
        self._network.close()

    def _after_failure(self, attempt: Attempt, failure: FetchError) -> dict[str, DownloadResult]:
        """Schedules another try, or returns the URLs that are now settled."""
        queue, retries = self._queue, self._settings.retries
        # The server's requested wait is left out here: other hosts go on meanwhile, so the queue sets its limit.
        wait = backoff(attempt.failures + 1) if may_pass(failure.cause) and attempt.failures < retries else None
        lost = [attempt]
        if failure.cause == TOO_MANY_REQUESTS or (failure.retry_after and may_pass(failure.cause)):
            lost += self._rest(attempt.host, max(wait or 0, failure.retry_after, SHORTEST_REST_SECONDS))
        elif not may_pass(failure.cause):
            queue.served(attempt.host)
        if wait is not None and attempt.host not in queue.given_up:
            queue.add(Attempt(attempt.url, attempt.failures + 1), after=wait)
            lost = []
        outcome = DownloadResult(failure.cause, awaits_last_try=retries > 0 and may_pass(failure.cause))
        if not failure.answered and failure.cause in UNANSWERED:
            self._network.unanswered(attempt, outcome if lost else None)
        else:
            if failure.answered:
                self._network.answered()
            for dropped in lost:
                self._store.record(dropped.url, outcome)
        return {dropped.url: outcome for dropped in lost}

    def _rest(self, host: str, seconds: float) -> list[Attempt]:
        """Pauses the host. If the wait is too long, gives the host up instead and returns its waiting attempts."""
        if host in self._queue.given_up or not self._queue.is_worth_waiting(host, seconds):
            return self._queue.give_up(host)
        if seconds >= NOTICEABLE_REST_SECONDS and not self._queue.is_resting(host):
            log.warning(f"{host} asks for a wait of {in_words(seconds)}. Its photos are fetched after that.")
        self._queue.rest(host, seconds)
        return []


def too_many_missing(outcomes: Mapping[str, DownloadResult], max_share: float) -> list[str]:
    """The URLs that failed for a transient cause, or none if they are few.

    A host that does not answer and never gave a photo counts as dead, as many in old data sets are.
    """
    alive = {host_of(url) for url, outcome in outcomes.items() if outcome.status == OK}
    missing = [
        url
        for url, outcome in outcomes.items()
        if may_pass(outcome.status) and (outcome.status not in UNANSWERED or host_of(url) in alive)
    ]
    return missing if len(missing) >= FEWEST_THAT_MATTER and len(missing) > max_share * len(outcomes) else []
