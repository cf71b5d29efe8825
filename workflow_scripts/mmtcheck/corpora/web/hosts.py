"""The download queue: hosts in rotation, a few requests to each at a time, and a pause when one asks for it."""

import heapq
import time
from collections import Counter, defaultdict, deque
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import urlsplit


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
        retries = [
            attempt for _, waiting_host, attempts in self._alarms if waiting_host == host for attempt in attempts
        ]
        self._alarms = sorted(alarm for alarm in self._alarms if alarm[1] != host)
        return [*self._waiting.pop(host, ()), *retries]

    def seconds_to_next_alarm(self) -> float | None:
        return max(0.0, self._alarms[0][0] - time.monotonic()) if self._alarms else None
