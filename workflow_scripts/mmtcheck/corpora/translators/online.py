"""An online translator, asked from several threads within its rate limit."""

import threading
from collections.abc import Iterator, Sequence

from deep_translator.exceptions import NotValidLength

from mmtcheck.corpora.translators.backtranslation import fault_in
from mmtcheck.corpora.translators.providers import connect
from mmtcheck.corpora.web.client import Client, FetchError, may_pass
from mmtcheck.corpora.web.pace import LONGEST_WAIT_SECONDS, Pace
from mmtcheck.errors import StepError
from mmtcheck.settings.sections import Backtranslation

PUBLIC_REQUESTS_PER_SECOND = 5
MAX_ANSWER_BYTES = 10 * 2**20
EXPLANATIONS = {
    "http_400": "refused the request (HTTP 400): check the language",
    "http_401": "refused the key (HTTP 401)",
    "http_403": "refused the key, or its quota has run out (HTTP 403)",
    "http_429": "keeps answering 'too many requests' (HTTP 429): its quota may have run out",
    "http_456": "says that the quota has run out (HTTP 456)",
}


class OnlineTranslator:
    def __init__(self, settings: Backtranslation) -> None:
        self._settings = settings
        self._client = Client(settings.timeout, MAX_ANSWER_BYTES, allow_private=True)  # The URL is the user's own.
        per_second = settings.requests_per_second or (None if settings.url else PUBLIC_REQUESTS_PER_SECOND)
        self._pace, self._threads = Pace(settings.threads, settings.retries, per_second), threading.local()
        connect(settings, self._client)  # A wrong key or language is refused before any request.

    def translate(self, sentences: Sequence[str]) -> Iterator[tuple[str, str]]:
        return self._pace.map(self._translate, sentences)

    def _translate(self, sentence: str) -> str:
        if not hasattr(self._threads, "provider"):
            self._threads.provider = connect(self._settings, self._client)
        problem = "was stopped"
        for _ in self._pace.tries():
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
                self._pace.pause(error.retry_after)
            except NotValidLength:
                problem = "does not take so long a text"
                break
            except Exception:  # Providers raise many kinds, and some put the key in the message.
                problem = "gave an answer that holds no translation"
        raise StepError(f"The translator '{self._settings.translator}' {problem}, at '{sentence[:80]}'.")
