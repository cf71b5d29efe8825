"""An online translator, asked from several threads within its rate limit."""

import json
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress

from mmtcheck.errors import InputError, StepError
from mmtcheck.net import failures
from mmtcheck.net.chat import Chat, Reply, user_message
from mmtcheck.net.retries import TOO_MANY_REQUESTS, FetchError, Pace
from mmtcheck.outputs.extraction.parts import is_only_reasoning
from mmtcheck.outputs.extraction.translations import translation_in
from mmtcheck.outputs.faults import is_a_loop
from mmtcheck.settings.languages import language_name, service_code
from mmtcheck.settings.secrets import masked
from mmtcheck.settings.sections import Backtranslation
from mmtcheck.translators.results import TRIAL_SENTENCE, Untranslated, fault_in

PUBLIC_REQUESTS_PER_SECOND = 5
PROMPT = "Translate this sentence into {language}. Answer with the translation alone.\n\n{sentence}"
RAISE_LIMIT = "Raise --max-tokens, or the limit that the server sets, as reasoning counts towards it."
# Once a single sentence has succeeded, these mean that a server takes only shorter lists, or none.
LIST_TOO_LONG = {"http_400", "http_413", "http_422", "timeout", "bad_answer"}
EXPLANATIONS = {
    "refused": "refused the request: check the language and the key",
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
        from mmtcheck.net.client import MAX_ANSWER_BYTES, Client  # These two are slow to import.
        from mmtcheck.translators.providers import PROVIDERS, TranslationRequest

        self._name = settings.translator
        self._provider = PROVIDERS[settings.translator]
        self._list_texts = self._provider.list_texts
        self._pace = _pace_for(settings)
        # Private addresses are allowed, as the URL comes from the user's own settings.
        client = Client(settings.timeout, MAX_ANSWER_BYTES, allow_private=True, reads_errors=True)
        self._request = TranslationRequest([], service_code(settings.language), settings.key(), settings.url, client)

    def translate(self, sentences: Sequence[str]) -> Iterator[tuple[str, str]]:
        """The first sentence is sent alone, so that a wrong key or language is not mistaken for too long a list."""
        self._check_lengths(sentences)
        yield from self._pace.map(self._translate_one, sentences[:1])
        waiting = deque(sentences[1:])
        alone = []
        while waiting and self._list_texts > 1:
            for texts, translations in self._pace.map(self._translate_list, self._lists(waiting)):
                if translations is None:
                    self._list_texts = min(self._list_texts, len(texts) // 2)
                    waiting.extend(texts)
                    continue
                for text, translation in zip(texts, translations, strict=True):
                    if fault_in(text, translation):
                        alone.append(text)
                    else:
                        yield text, translation
        yield from self._pace.map(self._translate_one, [*waiting, *alone])

    def _check_lengths(self, sentences: Sequence[str]) -> None:
        limit = self._provider.text_bytes
        for sentence in sentences:
            if limit and len(sentence.encode()) > limit:
                raise InputError(f"'{self._name}' takes {limit} bytes at most, and '{sentence[:60]}...' has more.")

    def _lists(self, waiting: deque[str]) -> Iterator[list[str]]:
        while waiting and self._list_texts > 1:
            texts = [waiting.popleft()]
            size = len(json.dumps(texts))
            while waiting and len(texts) < self._list_texts:
                size += len(json.dumps([waiting[0]]))
                if size > self._provider.list_bytes:
                    break
                texts.append(waiting.popleft())
            yield texts

    def _translate_one(self, sentence: str) -> str:
        def ask() -> str:
            [translation] = self._ask([sentence])
            if fault := fault_in(sentence, translation):
                raise FetchError("bad_answer", body=fault)
            return translation

        try:
            return self._pace.call(ask)
        except FetchError as error:
            raise self._explained(error, sentence) from None

    def _translate_list(self, texts: list[str]) -> list[str] | None:
        """None if the list failed in a way that a shorter one might not."""
        if len(texts) == 1:
            return [self._translate_one(texts[0])]
        try:
            return self._pace.call(lambda: self._ask(texts))
        except FetchError as error:
            if error.cause in LIST_TOO_LONG:
                return None
            raise self._explained(error, texts[0]) from None

    def _ask(self, texts: list[str]) -> list[str]:
        try:
            translations = self._provider.translate(self._request._replace(texts=texts))
        except FetchError as error:
            if failures.RATE_LIMIT.search(error.body):  # Google Cloud says so with HTTP 403.
                error.cause = TOO_MANY_REQUESTS
            raise
        except InputError:
            raise
        except (ValueError, LookupError, TypeError):
            raise FetchError("bad_answer") from None
        if len(translations) != len(texts):  # Nothing says which one is missing, so none can be trusted.
            said = f"{len(translations)} translations for {len(texts)}"
            raise FetchError("bad_answer", body=said, is_final=len(texts) > 1)
        return translations

    def _explained(self, error: FetchError, sentence: str) -> StepError:
        if error.cause == "bad_answer":
            problem = f"gave no translation{self._said(error)}"
        elif error.cause == "http_400" and failures.is_about_key(error):
            problem = f"refused the key (HTTP 400){self._said(error)}"
        else:
            unexplained = f"could not be used ({error.cause.replace('_', ' ')})"
            problem = EXPLANATIONS.get(error.cause, unexplained) + self._said(error)
        advice = self._provider.advice.get(error.cause) or self._provider.advice.get("", "")
        return StepError(f"The translator '{self._name}' {problem}, at '{sentence[:80]}'. {advice}".rstrip())

    def _said(self, error: FetchError) -> str:
        """Some services quote the key that they refuse."""
        said = " ".join(masked(failures.message_in(error.body), [self._request.key]).split())
        return f": '{said[:200]}'" if said and "<" not in said else ""


class ChatTranslator:
    def __init__(self, settings: Backtranslation, max_tokens: int | None) -> None:
        if settings.model.startswith("Helsinki-NLP/"):
            raise InputError("The translator 'openai' needs the name of the endpoint's model as `model`.")
        self._pace = _pace_for(settings)
        self._language = language_name(settings.language)
        settings.key()  # Refuses a missing key.
        url = settings.url or "https://api.openai.com/v1"
        options = {"max_tokens": max_tokens} if max_tokens else {}
        self._chat = Chat(
            url, settings.model, options, settings.api_key_env, settings.timeout, self._pace, "backtranslation"
        )

    def translate(self, sentences: Sequence[str]) -> Iterator[tuple[str, str | Untranslated]]:
        return self._pace.map(self._translate, sentences)

    def _ask(self, sentence: str) -> Reply:
        return self._chat.complete([user_message(PROMPT.format(language=self._language, sentence=sentence))])

    def _translate(self, sentence: str) -> str | Untranslated:
        try:
            reply = self._ask(sentence)
        except FetchError as failure:
            if not self._is_of_the_sentence(failure):
                raise self._chat.explained(failure) from None
            return Untranslated(f"a refusal, {self._chat.described(failure)}")
        if reply.filtered:
            return Untranslated(f"a refusal, {reply.filtered}")
        if is_only_reasoning(reply.text) or (reply.is_cut_off and not is_a_loop(reply.text, sentence)):
            return Untranslated("an answer that ends at the limit on tokens, or holds only reasoning", RAISE_LIMIT)
        if not reply.text.strip():
            raise StepError(f"The translator gave an empty answer for '{sentence[:80]}'.")
        translation = None if reply.is_refusal or reply.is_cut_off else translation_in(reply.text, sentence)
        return translation or Untranslated(f"no translation, but '{' '.join(reply.text.split())[:80]}'")

    def _is_of_the_sentence(self, failure: FetchError) -> bool:
        """Filters word their refusals in every way. The sentence is to blame if a harmless one goes through."""
        if failures.is_filtered(failure):
            return True
        if failure.cause not in failures.REFUSALS or failures.is_about_key(failure):
            return False
        with suppress(FetchError):
            return bool(self._ask(TRIAL_SENTENCE))
        return False
