"""A client for OpenAI's chat completions, which vLLM, llama.cpp and Ollama speak too."""

import json
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import requests

from mmtcheck.errors import InputError, StepError
from mmtcheck.evaluation.faults import CUT_OFF, REFUSED
from mmtcheck.net.client import NO_ANSWER, Client, FetchError, may_pass
from mmtcheck.net.pace import LONGEST_WAIT_SECONDS, Pace

KEY_VARIABLE = "OPENAI_API_KEY"
MAX_ANSWER_BYTES = 10 * 2**20
FILTERED = re.compile(r"content_(policy|filter)|safety system", re.IGNORECASE)
ABOUT_PHOTOS = ("http_400", "http_422")
ADVICE = {
    "http_400": "Check that the model takes images. To leave out a parameter: --options '{temperature: null}'.",
    "http_401": f"Check the key in {KEY_VARIABLE}.",
    "http_403": f"Check the key in {KEY_VARIABLE}, and that it may use this model.",
    "http_404": "Check the model's name, and the URL, which mostly ends in /v1.",
    "http_422": "Check that the model takes images.",
}


class Reply(NamedTuple):
    """`fault` is what the model itself says went wrong."""

    text: str
    fault: str | None


class Chat:
    def __init__(self, url: str, model: str, options: Mapping[str, Any], timeout: float, pace: Pace) -> None:
        parts = urlsplit(url)
        parts = parts._replace(path=parts.path.rstrip("/").removesuffix("/chat/completions") + "/chat/completions")
        self._url, self.address = parts.geturl(), parts._replace(query="").geturl()  # A query may hold a key.
        self._name, self._key = model, os.environ.get(KEY_VARIABLE, "").strip()
        if not re.fullmatch(r"[!-~]*", self._key):
            raise InputError(f"The key in {KEY_VARIABLE} has a space or a character that no key has.")
        self._client = Client(timeout, MAX_ANSWER_BYTES, allow_private=True, reads_errors=True)  # the user's own
        self._options, self._pace, self._has_answered = options, pace, False

    def ask(self, prompt: str, photo_url: str | None = None) -> Reply:
        parts = [{"type": "image_url", "image_url": {"url": photo_url}}] * bool(photo_url) + [
            {"type": "text", "text": prompt}
        ]
        body = {"model": self._name, "messages": [{"role": "user", "content": parts}], **self._options}
        headers, problem = {"Authorization": f"Bearer {self._key}"} if self._key else {}, "was stopped"
        for _ in self._pace.tries():
            try:
                response = self._client.fetch(requests.Request("POST", self._url, headers, json=body))
            except FetchError as error:
                # Some models take no text without a photo.
                if error.cause == "http_400" and (
                    FILTERED.search(error.body) or (self._has_answered and not photo_url)
                ):
                    return Reply("", REFUSED)
                problem = f"failed ({error.cause.replace('_', ' ').replace('http', 'HTTP')}){self._said(error.body)}"
                if not may_pass(error.cause) or (error.cause in NO_ANSWER and not self._has_answered):
                    advice = ADVICE.get(error.cause, "Check the URL, and that the server runs.")
                    advice = "Check the model's name." if error.cause in ABOUT_PHOTOS and not photo_url else advice
                    raise InputError(f"Asking {self._name} at {self.address} {problem}. {advice}") from None
                if error.retry_after > LONGEST_WAIT_SECONDS or "insufficient_quota" in error.body:
                    break
                self._pace.pause(error.retry_after)
            else:
                with suppress(ValueError, LookupError, TypeError, AttributeError):
                    return self._answer_in(json.loads(response.content))
                problem = f"gave no chat completion{self._said(response.content.decode(errors='replace'))}"
        raise StepError(
            f"Asking {self._name} at {self.address} {problem}. The answers so far are cached, and the same command "
            "goes on from there."
        )

    def _answer_in(self, completion: dict) -> Reply:
        choice = completion["choices"][0]
        message, reason = choice["message"], choice.get("finish_reason")
        if reason in ("error", "abort"):
            raise ValueError(reason)
        content = message.get("content") or ""
        text = (
            content
            if isinstance(content, str)
            else "".join(part.get("text", "") for part in content if part.get("type") == "text")
        )
        if reasoning := message.get("reasoning_content") or message.get("reasoning"):
            text = f"<think>{reasoning}</think>{text}"
        fault = (
            REFUSED if message.get("refusal") or reason == "content_filter" else CUT_OFF if reason == "length" else None
        )
        self._has_answered = True
        return Reply(self._without_key(text or message.get("refusal") or ""), fault)

    def _said(self, body: str) -> str:
        with suppress(ValueError, LookupError, TypeError):
            error = json.loads(body)
            error = error.get("error", error) if isinstance(error, dict) else error
            body = str(error if isinstance(error, str) else error["message"])
        return f": '{' '.join(self._without_key(body).split())[:200]}'" if body.strip() else ""

    def _without_key(self, text: str) -> str:
        """Servers quote the key that they refuse. A placeholder such as EMPTY is no key, and may be a word."""
        whole = text.encode(errors="replace").decode()
        return whole.replace(self._key, "[key]") if len(self._key) > 7 else whole
