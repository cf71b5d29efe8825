"""An online translator, asked from several threads within its rate limit."""

import re
from collections.abc import Iterator, Sequence

from mmtcheck.corpora.translators.backtranslation import fault_in
from mmtcheck.corpora.translators.providers import PROVIDERS, Order
from mmtcheck.errors import InputError, StepError
from mmtcheck.evaluation.faults import LINE_FAULTS, REFUSED
from mmtcheck.net.chat import MAX_ANSWER_BYTES, Chat
from mmtcheck.net.client import Client, FetchError, may_pass
from mmtcheck.net.pace import LONGEST_WAIT_SECONDS, Pace
from mmtcheck.settings.languages import language_name, service_code
from mmtcheck.settings.sections import Backtranslation
from mmtcheck.text.cleaning import translation_in

PUBLIC_REQUESTS_PER_SECOND = 5
PROMPT = "Translate this sentence into {language}. Answer with the translation alone.\n\n{sentence}"
RATE_LIMIT = re.compile("rate ?limit", re.IGNORECASE)  # Google Cloud says so with HTTP 403.
EXPLANATIONS = {
    "http_400": "refused the request (HTTP 400): check the language and the key",
    "http_401": "refused the key (HTTP 401)",
    "http_403": "refused the key or the request, or its quota has run out (HTTP 403)",
    "http_429": "keeps answering 'too many requests' (HTTP 429): its quota may have run out",
    "http_456": "says that the quota has run out (HTTP 456)",
}


def _pace_for(settings: Backtranslation) -> Pace:
    per_second = settings.requests_per_second or (None if settings.url else PUBLIC_REQUESTS_PER_SECOND)
    return Pace(settings.threads, settings.retries, per_second)


class OnlineTranslator:
    def __init__(self, settings: Backtranslation) -> None:
        self._name, self._provider, self._pace = (
            settings.translator,
            PROVIDERS[settings.translator],
            _pace_for(settings),
        )
        self._order = Order("", service_code(settings.language), settings.key(), settings.url)
        # The URL is the user's own.
        self._client = Client(settings.timeout, MAX_ANSWER_BYTES, allow_private=True, reads_errors=True)

    def translate(self, sentences: Sequence[str]) -> Iterator[tuple[str, str]]:
        for sentence in sentences:  # What the service would refuse is refused before any request.
            self._provider.request(self._order._replace(text=sentence))
        return self._pace.map(self._translate, sentences)

    def _translate(self, sentence: str) -> str:
        problem, cause = "was stopped", ""
        for _ in self._pace.tries():
            try:
                response = self._client.fetch(self._provider.request(self._order._replace(text=sentence)))
                if not (fault := fault_in(sentence, answer := self._provider.translation(response))):
                    return answer
                problem = f"gave {fault}"
            except FetchError as error:
                cause = error.cause
                problem = EXPLANATIONS.get(cause, f"could not be used ({cause.replace('_', ' ')})") + self._said(error)
                if not (may_pass(cause) or RATE_LIMIT.search(error.body)) or error.retry_after > LONGEST_WAIT_SECONDS:
                    break
                self._pace.pause(error.retry_after)
            except (ValueError, LookupError, TypeError):
                problem = "gave an answer that holds no translation"
        advice = self._provider.advice.get(cause) or self._provider.advice.get("", "")
        raise StepError(f"The translator '{self._name}' {problem}, at '{sentence[:80]}'. {advice}".rstrip())

    def _said(self, error: FetchError) -> str:
        """Some services quote the key that they refuse."""
        body = error.body.replace(self._order.key, "[key]") if self._order.key else error.body
        return f", and said '{' '.join(body.split())[:200]}'" if body.strip() and "<" not in body else ""


class ChatTranslator:
    def __init__(self, settings: Backtranslation) -> None:
        if settings.model.startswith("Helsinki-NLP/"):
            raise InputError("The translator 'openai' needs the name of the endpoint's model as `model`.")
        settings.key()
        self._pace, self._language = _pace_for(settings), language_name(settings.language)
        self._chat = Chat(settings.url or "https://api.openai.com/v1", settings.model, {}, settings.timeout, self._pace)

    def translate(self, sentences: Sequence[str]) -> Iterator[tuple[str, str]]:
        return self._pace.map(self._translate, sentences)

    def _translate(self, sentence: str) -> str:
        reply = self._chat.ask(PROMPT.format(language=self._language, sentence=sentence))
        refuses = LINE_FAULTS[REFUSED].search(reply.text.lower()) and not LINE_FAULTS[REFUSED].search(sentence.lower())
        if fault := reply.fault or (refuses and REFUSED):
            raise StepError(f"The model's answer to '{sentence[:80]}' is no translation ({fault}).")
        return translation_in(reply.text, sentence)
