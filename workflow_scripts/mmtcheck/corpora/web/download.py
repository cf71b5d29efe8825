"""Many photos at once. A dead link is an outcome; only a dead network is an error."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from queue import Empty, SimpleQueue

from mmtcheck.corpora.web.hosts import Attempt, HostQueue, host_of
from mmtcheck.corpora.web.missing import SILENT, require_few_missing, too_many_missing
from mmtcheck.corpora.web.photo_store import Outcome, PhotoStore
from mmtcheck.errors import StepError
from mmtcheck.net.retries import TOO_MANY_REQUESTS, FetchError, may_pass, wait_after
from mmtcheck.runtime.progress import in_words, log, progress
from mmtcheck.settings.sections import Download

SHORTEST_REST_SECONDS = 1
NOTICEABLE_REST_SECONDS = 60
SILENT_HOSTS_IN_A_ROW = 100


def download_all(urls: Sequence[str], store: PhotoStore, settings: Download) -> dict[str, Outcome]:
    """Each URL's outcome. What failed for a passing cause gets a last try, once all the others are in."""
    known = store.settled()
    outcomes = {url: known[url] for url in urls if url in known}
    still_missing = too_many_missing(outcomes, settings.max_missing)
    new = [url for url in dict.fromkeys(urls) if url not in outcomes]
    log.info(f"{len(new):,} URLs to fetch; {len(outcomes):,} were asked for before.")
    queue = HostQueue(settings.per_host, settings.longest_wait)

    # When only links that failed before are left, their silence says nothing about the network.
    silence = _Silence(store, network_proven=bool(known) or settings.retry_failed, expected=settings.retry_failed)
    outcomes.update(progress(_Round(queue, store, settings, silence).run(new), "photos", len(new)))
    silence.close()

    failed = dict.fromkeys(still_missing + [url for url, outcome in outcomes.items() if outcome.awaits_last_try])
    if again := [url for url in failed if host_of(url) not in queue.given_up]:
        silence = _Silence(store, network_proven=True, expected=True)
        last_round = _Round(queue, store, settings.model_copy(update={"retries": 0}), silence)
        outcomes.update(progress(last_round.run(again), "photos tried again", len(again)))
        silence.close()
    require_few_missing(outcomes, settings.max_missing)
    return outcomes


class _Silence:
    """Failures without any answer. They are recorded as dead links only once the network is seen to work."""

    def __init__(self, store: PhotoStore, network_proven: bool, expected: bool) -> None:
        """Silence is `expected` of links that have failed before."""
        self._store, self._proven, self._expected = store, network_proven, expected
        self._doubtful: dict[str, Outcome] = {}
        self._hosts: set[str] = set()

    def answered(self) -> None:
        for url, outcome in self._doubtful.items():
            self._store.record(url, outcome)
        self._proven, self._doubtful, self._hosts = True, {}, set()

    def unanswered(self, attempt: Attempt, outcome: Outcome | None) -> None:
        if outcome:
            self._doubtful[attempt.url] = outcome
        if not attempt.failures and not self._expected:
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


class _Round:
    """One pass over some URLs, each with its retries."""

    def __init__(self, queue: HostQueue, store: PhotoStore, settings: Download, silence: _Silence) -> None:
        self._queue = queue
        self._store = store
        self._settings = settings
        self._silence = silence

    def run(self, urls: Sequence[str]) -> Iterator[tuple[str, Outcome]]:
        queue, threads, left = self._queue, self._settings.threads, len(urls)
        for url in urls:
            queue.add(Attempt(url))
        running: dict[Future[Outcome], Attempt] = {}
        finished: SimpleQueue[Future[Outcome]] = SimpleQueue()
        with ThreadPoolExecutor(threads) as workers:
            while left:
                while len(running) < threads and (attempt := queue.take()):
                    running[future := workers.submit(self._store.download, attempt.url)] = attempt
                    future.add_done_callback(finished.put)
                with suppress(Empty):
                    future = finished.get(timeout=queue.seconds_to_next_alarm() if len(running) < threads else None)
                    queue.done(attempt := running.pop(future))
                    try:
                        settled = {attempt.url: future.result()}
                        queue.served(attempt.host)
                        self._silence.answered()
                    except FetchError as failure:
                        settled = self._after_failure(attempt, failure)
                    left -= len(settled)
                    yield from settled.items()

    def _after_failure(self, attempt: Attempt, failure: FetchError) -> dict[str, Outcome]:
        """Schedules another try, or returns the URLs that are now settled."""
        queue, retries = self._queue, self._settings.retries
        # The policy gives up at a long wait. Here other hosts go on meanwhile, so the queue judges that.
        wait = wait_after(FetchError(failure.cause), attempt.failures + 1, retries)
        lost = [attempt]
        if failure.cause == TOO_MANY_REQUESTS or (failure.retry_after and may_pass(failure.cause)):
            lost += self._rest(attempt.host, max(wait or 0, failure.retry_after, SHORTEST_REST_SECONDS))
        elif not may_pass(failure.cause):
            queue.served(attempt.host)
        if wait is not None and attempt.host not in queue.given_up:
            queue.add(Attempt(attempt.url, attempt.failures + 1), after=wait)
            lost = []
        outcome = Outcome(failure.cause, awaits_last_try=retries > 0 and may_pass(failure.cause))
        if not failure.answered and failure.cause in SILENT:
            self._silence.unanswered(attempt, outcome if lost else None)
        else:
            if failure.answered:
                self._silence.answered()
            for own in lost:
                self._store.record(own.url, outcome)
        return {own.url: outcome for own in lost}

    def _rest(self, host: str, seconds: float) -> list[Attempt]:
        """If that is too long, the host is not asked sooner either: its attempts are returned."""
        if host in self._queue.given_up or not self._queue.is_worth_waiting(host, seconds):
            return self._queue.give_up(host)
        if seconds >= NOTICEABLE_REST_SECONDS and not self._queue.is_resting(host):
            log.warning(f"{host} asks for a wait of {in_words(seconds)}. Its photos are fetched after that.")
        self._queue.rest(host, seconds)
        return []
