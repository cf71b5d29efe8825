"""Whose turn it is: hosts in rotation, a few requests to each at a time, and a rest when one asks for it."""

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
        with suppress(ValueError):
            return urlsplit(self.url).hostname or ""
        return ""


class HostQueue:
    def __init__(self, per_host: int) -> None:
        self._per_host = per_host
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
        return list(self._waiting.pop(host, ()))

    def seconds_to_next_alarm(self) -> float | None:
        return max(0.0, self._alarms[0][0] - time.monotonic()) if self._alarms else None
