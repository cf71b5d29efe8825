"""An online translator, asked from several threads within its rate limit."""

import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from itertools import islice

from deep_translator.exceptions import NotValidLength

from mmtcheck.corpora.translators.backtranslation import fault_in
from mmtcheck.corpora.translators.providers import connect
from mmtcheck.corpora.web.client import Client, FetchError, may_pass
from mmtcheck.errors import StepError
from mmtcheck.settings.sections import Backtranslation

PUBLIC_REQUESTS_PER_SECOND = 5
FIRST_BACKOFF_SECONDS = 0.5
LONGEST_WAIT_SECONDS = 120
MAX_ANSWER_BYTES = 10 * 2**20
EXPLANATIONS = {
    "http_400": "refused the request (HTTP 400): check the language",
    "http_401": "refused the key (HTTP 401)",
    "http_403": "refused the key, or its quota has run out (HTTP 403)",
    "http_429": "keeps answering 'too many requests' (HTTP 429): its quota may have run out",
    "http_456": "says that the quota has run out (HTTP 456)",
}


class RateLimit:
    def __init__(self, per_second: float | None) -> None:
        self._gap = 1 / per_second if per_second else 0.0
        self._next, self._lock = 0.0, threading.Lock()

    def wait(self, stop: threading.Event) -> None:
        with self._lock:
            while (delay := self._next - time.monotonic()) > 0 and not stop.wait(delay):
                pass
            self._next = max(self._next, time.monotonic() + self._gap)

    def pause(self, seconds: float) -> None:
        self._next = max(self._next, time.monotonic() + seconds)


class OnlineTranslator:
    def __init__(self, settings: Backtranslation) -> None:
        self._settings = settings
        self._client = Client(settings.timeout, MAX_ANSWER_BYTES, allow_private=True)  # The URL is the user's own.
        self._limit = RateLimit(settings.requests_per_second or (None if settings.url else PUBLIC_REQUESTS_PER_SECOND))
        self._threads, self._stop = threading.local(), threading.Event()
        connect(settings, self._client)  # A wrong key or language is refused before any request.

    def translate(self, sentences: Sequence[str]) -> Iterator[tuple[str, str]]:
        waiting, failure = iter(sentences), None
        with ThreadPoolExecutor(self._settings.threads) as workers:
            running = {workers.submit(self._translate, text): text for text in islice(waiting, self._settings.threads)}
            try:
                while running:
                    for future in wait(running, return_when=FIRST_COMPLETED).done:
                        sentence = running.pop(future)
                        if error := future.exception():
                            # What is under way has been paid for, so it is still collected.
                            failure = failure or error
                            self._stop.set()
                        elif (translation := future.result()) is not None:
                            yield sentence, translation
                        if not failure and (text := next(waiting, None)):
                            running[workers.submit(self._translate, text)] = text
            finally:
                self._stop.set()
        if failure:
            raise failure

    def _translate(self, sentence: str) -> str | None:
        """None if the work was stopped first."""
        if not hasattr(self._threads, "provider"):
            self._threads.provider = connect(self._settings, self._client)
        for failures in range(self._settings.retries + 1):
            self._limit.wait(self._stop)
            if self._stop.is_set():
                return None
            delay = min(FIRST_BACKOFF_SECONDS * 2**failures, LONGEST_WAIT_SECONDS)
            try:
                answer = self._threads.provider.translate(sentence)
                answer = answer[0] if isinstance(answer, list) else answer
                if not (fault := fault_in(sentence, answer)):
                    return str(answer)
                problem = f"gave {fault}"
            except FetchError as error:
                problem = EXPLANATIONS.get(error.cause, f"could not be used ({error.cause.replace('_', ' ')})")
                if not may_pass(error.cause) or error.retry_after > LONGEST_WAIT_SECONDS:
                    break
                self._limit.pause(error.retry_after)
            except NotValidLength:
                problem = "does not take so long a text"
                break
            except Exception:  # Providers raise many kinds, and some put the key in the message.
                problem = "gave an answer that holds no translation"
            if failures < self._settings.retries:
                self._stop.wait(delay)
        raise StepError(f"The translator '{self._settings.translator}' {problem}, at '{sentence[:80]}'.")
