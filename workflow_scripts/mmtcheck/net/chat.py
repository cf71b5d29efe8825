"""A client for OpenAI's chat completions, which vLLM, llama.cpp and Ollama speak too, and the key it may send."""

import os
import re
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import suppress
from functools import cached_property
from ipaddress import ip_address
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar
from urllib.parse import urlsplit

from mmtcheck.errors import InputError, StepError
from mmtcheck.net import failures
from mmtcheck.net.retries import MAX_ERROR_BYTES, NO_ANSWER, FetchError, Pace, may_pass
from mmtcheck.runtime.progress import in_words
from mmtcheck.settings.secrets import key_in, masked, secrets_in, shown_url

if TYPE_CHECKING:
    from httpx2 import Response

    from mmtcheck.net.sdk import Session

OPENAI_KEY = "OPENAI_API_KEY"
OPENAI_HOST = re.compile(r"(\w+\.)?api\.openai\.com")
COMPLETIONS = "/chat/completions"
STOPPED_BY_FILTER = re.compile(r"content_filter|safety|prohibited|blocklist|recitation|sensitive", re.IGNORECASE)
STOPPED_AT_LIMIT = re.compile(r"length|max_\w*tokens", re.IGNORECASE)
WITHOUT_RETRIES = {"http_500", "http_501", "bad_answer", "cut_off"}
Message = Mapping[str, Any]
Result = TypeVar("Result")


class Key(NamedTuple):
    """`variable` is None for a server that is sent no key."""

    variable: str | None
    value: str = ""


def key_for(url: str, named_variable: str | None) -> Key:
    if named_variable is None and not may_have_openai_key(url):
        return Key(None)
    variable = named_variable or OPENAI_KEY
    if not (value := key_in(variable)) and named_variable:
        raise InputError(f"The variable {variable}, which should hold the endpoint's key, is not set.")
    return Key(variable, value)


def may_have_openai_key(url: str) -> bool:
    """Most users set OPENAI_API_KEY for OpenAI, and would not want it sent to any other server that they try."""
    parts = urlsplit(url)
    host = parts.hostname or ""
    if parts.scheme == "https" and OPENAI_HOST.fullmatch(host):
        return True
    base = urlsplit(os.environ.get("OPENAI_BASE_URL", ""))
    if host == base.hostname and parts.scheme in ("https", base.scheme):
        return True
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host == "localhost"


def _about_key(key: Key) -> str:
    if key.variable is None:
        return (
            f"No key was sent, as {OPENAI_KEY} goes only to OpenAI, to this machine and to the host of "
            "OPENAI_BASE_URL. Name the variable that holds this server's key with --api-key-env."
        )
    if not key.value:
        return f"No key was sent. Put it in {key.variable}, or name another variable with --api-key-env."
    return f"Check the key in {key.variable}, and that it may use this model. --api-key-env names another variable."


class Reply(NamedTuple):
    """`filtered` has the provider's reason for holding the answer back, and `whole` is the completion as it came."""

    text: str
    is_refusal: bool
    is_cut_off: bool
    filtered: str | None
    prompt_tokens: int | None
    whole: Mapping[str, Any]


def user_message(prompt: str, photo_url: str | None = None) -> Message:
    photo = [{"type": "image_url", "image_url": {"url": photo_url}}] if photo_url else []
    return {"role": "user", "content": [*photo, {"type": "text", "text": prompt}]}


class Chat:
    """Its methods raise FetchError once the retries are spent, and `explained` turns that into a message.

    `section` is the part of the settings that its advice names.
    """

    def __init__(
        self,
        url: str,
        model: str,
        options: Mapping[str, Any],
        key_variable: str | None,
        timeout: float,
        pace: Pace,
        section: str,
    ) -> None:
        self._section = section
        self.model = model
        self._url = url
        self._options = options
        self._key = key_for(url, key_variable)
        self._secrets = secrets_in(url, options) | {self._key.value}
        self._timeout = timeout
        self._pace = pace
        self._slowest_answer: float | None = None
        self._token_limit = "max_completion_tokens" if "max_completion_tokens" in options else "max_tokens"

    @cached_property
    def session(self) -> "Session":
        from mmtcheck.net.sdk import Session  # The SDK takes a second to import.

        return Session(self._url, self._key.value)

    def complete(self, messages: Sequence[Message], retries: bool = True, **fields: Any) -> Reply:
        body = {"model": self.model, "messages": messages, **self._options, **fields}
        limit_name = self._token_limit
        if "max_tokens" in body:
            body[limit_name] = body.pop("max_tokens")
        try:
            return self.post(COMPLETIONS, body, self._reply_in, retries)
        except FetchError as failure:
            if "max_tokens" not in body or not failures.WANTS_COMPLETION_TOKENS.search(failure.body):
                raise
        self._token_limit = "max_completion_tokens"  # Reasoning models refuse `max_tokens`.
        return self.complete(messages, retries, **fields)

    def post(self, path: str, body: Mapping[str, Any], read: Callable[[Any], Result], retries: bool = True) -> Result:
        """`read` takes the reply's JSON. Without `retries`, the failures in WITHOUT_RETRIES are final."""
        seconds_left = self._timeout * (1 + self._pace.retries)

        def once() -> Result:
            nonlocal seconds_left
            start = time.monotonic()
            try:
                return _read(self._await(self.session.start(path, body), seconds_left), read)
            except FetchError as failure:
                seconds_left -= time.monotonic() - start
                failure.cause = failures.cause_by_words(failure)
                is_answer = not retries and failure.cause in WITHOUT_RETRIES
                failure.is_final |= is_answer or seconds_left <= 0 or self._is_lasting(failure)
                if failure.cause == "timeout" and not failure.is_final:
                    self._pace.notice("A request got no answer in time, and is sent again.")
                raise

        return self._pace.call(once)

    def _await(self, request: Future["Response"], seconds_left: float) -> "Response":
        """Waits past the timeout only if the server is known to be slow, or has not answered yet.

        A fast server has probably lost a late request. A slow one is still working on it, and a retry would only queue.
        """
        start = time.monotonic()
        either: list[Future[Any]] = [request, self._pace.round.abandoned]
        try:
            is_late = not wait(either, min(self._timeout, seconds_left), FIRST_COMPLETED).done
            is_slow = self._slowest_answer is None or self._slowest_answer > self._timeout / 4
            patience = seconds_left - 2 * self._timeout  # This leaves time for one more try.
            if is_late and is_slow and patience > 0:
                self._pace.notice(
                    f"The server is slow: it has not answered within {in_words(self._timeout)} "
                    f"(`{self._section}: timeout`). Still waiting."
                )
                wait(either, patience, FIRST_COMPLETED)
            if not request.done():
                raise FetchError("timeout", answered=False, is_final=self._pace.round.abandoned.done())
            response = request.result()
        finally:
            request.cancel()
        self._slowest_answer = max(self._slowest_answer or 0, time.monotonic() - start)
        return response

    def _is_lasting(self, failure: FetchError) -> bool:
        was_never_there = failure.cause in NO_ANSWER and self._slowest_answer is None
        is_refused = failures.is_filtered(failure) or failures.is_about_key(failure)
        return bool(was_never_there or is_refused or failures.lasting_cause(failure))

    def _reply_in(self, completion: Any) -> Reply:
        choice = completion["choices"][0]
        reason = str(choice.get("finish_reason") or "")
        if reason in ("error", "abort"):
            raise ValueError(reason)
        message = choice.get("message") or {}
        content = message.get("content") or message.get("refusal") or ""
        if not isinstance(content, str):
            content = "".join(part.get("text", "") for part in content if part.get("type") == "text")
        if reasoning := message.get("reasoning_content") or message.get("reasoning"):
            content = f"<think>{reasoning}</think>{content}"
        tokens = (completion.get("usage") or {}).get("prompt_tokens")
        return Reply(
            text=masked(content.encode(errors="replace").decode(), self._secrets),
            is_refusal=bool(message.get("refusal")),
            is_cut_off=bool(STOPPED_AT_LIMIT.search(reason)),
            filtered=self._shown(reason) if STOPPED_BY_FILTER.search(reason) else None,
            prompt_tokens=tokens if isinstance(tokens, int) and tokens > 0 else None,
            whole=completion,
        )

    def described(self, failure: FetchError) -> str:
        """The failure's cause, and the server's own words."""
        cause = "no chat completion" if failure.cause == "bad_answer" else failure.cause.replace("_", " ")
        cause = cause.replace("http", "HTTP")
        said = self._shown(failures.message_in(failure.body))
        return f"{cause}: '{said}'" if said else cause

    def explained(self, failure: FetchError) -> InputError | StepError:
        message = (
            f"Asking {self.model} at {shown_url(self._url)} failed ({self.described(failure)}). "
            f"{failures.advice_on(failure, _about_key(self._key), self._section)}"
        )
        is_spent = failure.cause == "http_402" or failures.SPENT.search(failure.body)
        if is_spent or (may_pass(failure.cause) and not self._is_lasting(failure)):
            return StepError(f"{message} The answers so far are cached, and the same command goes on from there.")
        return InputError(message)

    def served_as(self, reply: Reply) -> str:
        """What the server says that it runs. That may be an echo of the request, or the name of its build."""
        return self._shown(" ".join(str(reply.whole.get(key) or "") for key in ("model", "system_fingerprint")))

    def _shown(self, text: str) -> str:
        """A server's text, made safe to show: servers quote the keys and the addresses that they refuse."""
        return " ".join(masked(text.encode(errors="replace").decode(), self._secrets).split())[:300]


def _read(response: "Response", read: Callable[[Any], Result]) -> Result:
    reply = failures.json_in(response.content, response.headers)
    try:
        return read(reply)
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError):
        raise FetchError("bad_answer", body=response.text[:MAX_ERROR_BYTES]) from None
