"""Ctrl-C and SIGTERM, which both end the work by KeyboardInterrupt, so that it cleans up after itself."""

import signal
from collections.abc import Callable
from threading import current_thread, main_thread
from typing import Any

INTERRUPTED = "Interrupted. The same command goes on from here."


class Stop:
    """Handles both signals from its creation on. `number` is the one that came.

    Libraries sometimes turn a KeyboardInterrupt into another exception, so ask `number` and not the exception.
    """

    def __init__(self, on_stop: Callable[[], None] = lambda: None) -> None:
        self.number: int | None = None
        self._on_stop = on_stop
        self._before: dict[int, Any] = {}
        for number in (signal.SIGINT, signal.SIGTERM) if current_thread() is main_thread() else ():
            if signal.getsignal(number) is not signal.SIG_IGN:  # as Ctrl-C is for a script's background job
                self._before[number] = signal.signal(number, self._handle)

    def restore_handlers(self) -> None:
        """After a stop they stay as they are, since the program still cleans up on its way out."""
        if self.number is None:
            for number, handler in self._before.items():
                signal.signal(number, handler)

    def _handle(self, number: int, frame: object) -> None:
        self.number = number
        # A job may get both signals for one stop. Only a second Ctrl-C cuts its cleaning short.
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        self._on_stop()
        raise KeyboardInterrupt
