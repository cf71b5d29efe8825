"""Ctrl-C, SIGTERM and a closed terminal, which all end the work by KeyboardInterrupt, so that it cleans up."""

import signal
from collections.abc import Callable
from threading import current_thread, main_thread
from typing import Any

INTERRUPTED = "Interrupted. The same command goes on from here."


class Stop:
    """Handles these signals from its creation on. `number` is the one that came.

    Libraries sometimes turn a KeyboardInterrupt into another exception, so ask `number` and not the exception.
    """

    def __init__(self, on_stop: Callable[[], None] = lambda: None) -> None:
        self.number: int | None = None
        self._on_stop = on_stop
        self._before: dict[int, Any] = {}
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP) if current_thread() is main_thread() else ():
            if signal.getsignal(number) is not signal.SIG_IGN:  # as under nohup
                self._before[number] = signal.signal(number, self._handle)

    def restore_handlers(self) -> None:
        """After a stop they stay as they are, since the program still cleans up on its way out."""
        if self.number is None:
            for number, handler in self._before.items():
                signal.signal(number, handler)

    def _handle(self, number: int, frame: object) -> None:
        self.number = number
        # A job may get several signals for one stop. Only a second Ctrl-C cuts its cleaning short.
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        self._on_stop()
        raise KeyboardInterrupt
