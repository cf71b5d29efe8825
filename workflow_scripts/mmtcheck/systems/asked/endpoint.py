"""A model behind an endpoint that speaks OpenAI's chat completions. Those cannot give a text's likelihood."""

import base64
import io
import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from urllib.parse import urlsplit

import requests
from PIL import ExifTags, Image

from mmtcheck.corpora.web.client import NO_ANSWER, Client, FetchError, may_pass
from mmtcheck.corpora.web.pace import LONGEST_WAIT_SECONDS, Pace
from mmtcheck.errors import InputError, StepError
from mmtcheck.evaluation.faults import CUT_OFF, REFUSED
from mmtcheck.settings.sections import Asking, SystemDefinition
from mmtcheck.systems.asked.questions import Answer, Model, PhotoQuestions, Question
from mmtcheck.systems.asked.system import AskedSystem
from mmtcheck.systems.interface import Supplies
from mmtcheck.vision.decoding import decode_photo

KEY_VARIABLE = "OPENAI_API_KEY"
MAX_ANSWER_BYTES, MAX_PHOTO_BYTES, MAX_PHOTO_SIDE = 10 * 2**20, 3 * 2**20, 2048
FILTERED = re.compile(r"content_(policy|filter)|safety system", re.IGNORECASE)
ADVICE = {
    "http_400": "Check that the model takes images. To leave out a parameter: --options '{temperature: null}'.",
    "http_401": f"Check the key in {KEY_VARIABLE}.",
    "http_403": f"Check the key in {KEY_VARIABLE}, and that it may use this model.",
    "http_404": "Check the model's name, and the URL, which mostly ends in /v1.",
    "http_422": "Check that the model takes images.",
}


class EndpointSystem(AskedSystem):
    def fits(self) -> bool:
        return self.definition.url is not None

    def model(self, supplies: Supplies) -> Model:
        return Endpoint(self.definition, self.settings.asking)


def data_url(content: bytes) -> str:
    """The file itself where every server can read it as we do, and else our decoding of it."""
    with Image.open(io.BytesIO(content)) as image:
        kind, upright = image.format, image.getexif().get(ExifTags.Base.Orientation, 1) == 1
        plain = kind in ("JPEG", "PNG") and image.mode == "RGB" and upright and len(content) <= MAX_PHOTO_BYTES
    if not plain:
        photo, buffer, kind = decode_photo(content), io.BytesIO(), "JPEG"
        photo.thumbnail((MAX_PHOTO_SIDE, MAX_PHOTO_SIDE))
        photo.save(buffer, kind, quality=90)
        content = buffer.getvalue()
    return f"data:image/{str(kind).lower()};base64,{base64.b64encode(content).decode()}"


class Endpoint:
    has_losses, takes_no_photo = False, True

    def __init__(self, definition: SystemDefinition, asking: Asking) -> None:
        parts = urlsplit(str(definition.url))
        parts = parts._replace(path=parts.path.rstrip("/").removesuffix("/chat/completions") + "/chat/completions")
        self._url, self._address = parts.geturl(), parts._replace(query="").geturl()  # A query may hold a key.
        self._name, self._key = str(definition.model), os.environ.get(KEY_VARIABLE, "").strip()
        if not re.fullmatch(r"[!-~]*", self._key):
            raise InputError(f"The key in {KEY_VARIABLE} has a space or a character that no key has.")
        options = {"temperature": 0, "max_tokens": definition.max_tokens} | definition.options
        self._options = {name: value for name, value in options.items() if value is not None}
        self._client = Client(asking.timeout, MAX_ANSWER_BYTES, allow_private=True, reads_errors=True)  # the user's own
        self._pace, self._has_answered = Pace(asking.threads, asking.retries), False
        self.identity: dict[str, str] | None = {
            "model": self._name,
            **({"revision": definition.revision} if definition.revision else {}),
            "url": self._address,
            "options": json.dumps(self._options, sort_keys=True),
        }

    def answers(self, asked: Iterable[PhotoQuestions]) -> Iterator[tuple[Question, Answer]]:
        """The first question goes alone, so that a wrong key or model costs one request."""
        waiting = (
            (own, url) for content, questions in asked for url in [content and data_url(content)] for own in questions
        )
        for part in (islice(waiting, 1), waiting):
            for (question, _), answer in self._pace.map(lambda pair: self._ask(pair[0].prompt, pair[1] or None), part):
                self._has_answered = True
                yield question, answer

    def _ask(self, prompt: str, photo_url: str | None) -> Answer:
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
                    return Answer(fault=REFUSED)
                problem = f"failed ({error.cause.replace('_', ' ').replace('http', 'HTTP')}){self._said(error.body)}"
                if not may_pass(error.cause) or (error.cause in NO_ANSWER and not self._has_answered):
                    advice = ADVICE.get(error.cause, "Check the URL, and that the server runs.")
                    raise InputError(f"Asking {self._name} at {self._address} {problem}. {advice}") from None
                if error.retry_after > LONGEST_WAIT_SECONDS or "insufficient_quota" in error.body:
                    break
                self._pace.pause(error.retry_after)
            else:
                with suppress(ValueError, LookupError, TypeError, AttributeError):
                    return self._answer_in(json.loads(response.content))
                problem = f"gave no chat completion{self._said(response.content.decode(errors='replace'))}"
        raise StepError(
            f"Asking {self._name} at {self._address} {problem}. The answers so far are cached, and the same command "
            "goes on from there."
        )

    def _answer_in(self, completion: dict) -> Answer:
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
        return Answer(self._without_key(text or message.get("refusal") or ""), fault=fault)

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
