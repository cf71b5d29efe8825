"""A model behind an OpenAI-compatible endpoint, and a photo as it is sent there."""

import base64
import io
import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from PIL import ExifTags, Image

from mmtcheck.migrations.formats import inherit
from mmtcheck.models.endpoint_likelihoods import LikelihoodMethod, find_scorer
from mmtcheck.models.preflight import plain_picture
from mmtcheck.models.protocol import THINKING_OFF, Model, Request, Response, Responses, Server
from mmtcheck.models.system import Context, System
from mmtcheck.net import failures
from mmtcheck.net.chat import COMPLETIONS, Chat, Message, user_message
from mmtcheck.net.retries import FetchError, Pace, may_pass
from mmtcheck.outputs.run import Fault
from mmtcheck.settings.secrets import shown_options, shown_url
from mmtcheck.settings.sections import Asking, SystemDefinition
from mmtcheck.storage.files import fingerprint
from mmtcheck.vision.decoding import decode_photo, encoded

MAX_PHOTO_BYTES, MAX_PHOTO_SIDE = 3 * 2**20, 2048


class EndpointSystem(System):
    can_change_unseen = True
    loads_weights = False

    def fits(self) -> bool:
        return self.definition.url is not None

    def load(self, context: Context) -> Model:
        return Endpoint(self.definition, self.settings.asking)


class Call(NamedTuple):
    request: Request
    photo_url: str | None

    @property
    def message(self) -> Message:
        return user_message(self.request.prompt, self.photo_url)


class Endpoint(Server):
    accepts_text_alone = has_token_losses = True
    identity: dict[str, str]

    def __init__(self, definition: SystemDefinition, asking: Asking) -> None:
        options = {"temperature": 0, "max_tokens": definition.max_tokens} | definition.options
        options = {name: value for name, value in options.items() if value is not None}
        url, name = urlsplit(str(definition.url)), str(definition.model)
        address = url._replace(path=url.path.rstrip("/").removesuffix(COMPLETIONS) + COMPLETIONS).geturl()
        self.identity = {
            "model": name,
            **({"revision": definition.revision} if definition.revision else {}),
            "url": address,
            "options": json.dumps(options, sort_keys=True),
        }
        self._pace = Pace(asking.threads, asking.retries)
        self._chat = Chat(address, name, options, definition.api_key_env, asking.timeout, self._pace, "asking")
        # A text is scored as the answer, and not as the start of the model's reasoning.
        switches = options.get("chat_template_kwargs")
        self._switches = (switches if isinstance(switches, dict) else {}) | THINKING_OFF
        self._scorer: LikelihoodMethod | None = None
        self._last_answered: Call | None = None

    def libraries(self) -> list[str]:
        return ["openai", "pillow"]

    def description(self) -> dict[str, str]:
        options = shown_options(json.loads(self.identity["options"]))
        return self.identity | {"url": shown_url(self.identity["url"]), "options": json.dumps(options)}

    def cache_folder(self, cache: Path) -> Path:
        without_query = self.identity | {"url": self.identity["url"].partition("?")[0]}
        folder = cache / "answers" / fingerprint(self.identity)
        inherit(folder, folder.with_name(fingerprint(without_query)))
        return folder

    def try_likelihoods(self, request: Request) -> bool:
        [call] = self._calls([request])
        try:
            self._scorer = find_scorer(self._chat, self._switches, call.message)
        except FetchError as failure:
            raise self._chat.explained(failure) from None
        self.has_likelihoods = self._scorer is not None
        return self.has_likelihoods

    def respond(self, requests: Sequence[Request]) -> Responses:
        """Photo by photo, since a server can reuse its work on the latest one."""
        for call, response in self._pace.map(self._response, self._calls(requests)):
            yield call.request, response

    generate = loglikelihood = respond

    def _calls(self, requests: Sequence[Request]) -> Iterator[Call]:
        for content, about_it in self.by_photo(requests):
            url = data_url(content) if content else None
            yield from (Call(request, url) for request in about_it)

    def _response(self, call: Call, is_last_try: bool = False) -> Response:
        try:
            response = self._send(call, retries=not is_last_try)
        except FetchError as failure:
            if not self._is_of_the_request(failure, call.request):
                raise self._chat.explained(failure) from None
            if may_pass(failure.cause) and not is_last_try:  # An outage may have ended just before the other request.
                return self._response(call, is_last_try=True)
            return Response(self._chat.described(failure), fault=Fault.REJECTED)
        if call.photo_url and response.is_usable:
            self._last_answered = call
        return response

    def _send(self, call: Call, retries: bool = True) -> Response:
        if call.request.text is not None and self._scorer:
            return self._scorer.score(call.message, call.request.text, retries)
        reply = self._chat.complete([call.message], retries)
        self.served_as = self.served_as or self._chat.served_as(reply)
        if reply.filtered:
            return Response(reply.filtered, fault=Fault.REJECTED)
        fault = Fault.REFUSAL if reply.is_refusal else Fault.CUT_OFF if reply.is_cut_off else None
        return Response(reply.text, fault=fault, prompt_tokens=reply.prompt_tokens)

    def _is_of_the_request(self, failure: FetchError, request: Request) -> bool:
        """Servers word their refusals in every way. The request is to blame if another one still goes through."""
        if not failures.may_be_of_the_request(failure):
            return False
        if failures.is_filtered(failure):
            return True
        if self._last_answered is None and (failures.lasting_cause(failure) or failures.is_about_key(failure)):
            return False
        try:
            return self._send(self._last_answered or Call(request, data_url(plain_picture("blue"))), False).is_usable
        except FetchError:
            return False


def data_url(content: bytes) -> str:
    """The file itself where every server reads it as we do, and else the pixels that a local model would get."""
    kind = _plain_format(content)
    if kind is None:
        photo = decode_photo(content)
        photo.info.clear()  # PNG would carry a colour profile along.
        photo.thumbnail((MAX_PHOTO_SIDE, MAX_PHOTO_SIDE))
        kind, content = "PNG", encoded(photo, "PNG", compress_level=1)
        if len(content) > MAX_PHOTO_BYTES:
            kind, content = "JPEG", encoded(photo, "JPEG", quality=90)
    return f"data:image/{kind.lower()};base64,{base64.b64encode(content).decode()}"


def _plain_format(content: bytes) -> str | None:
    with suppress(Exception), Image.open(io.BytesIO(content)) as image:  # Tags can be mistyped in many ways.
        is_upright = image.getexif().get(ExifTags.Base.Orientation, 1) == 1
        is_opaque_still = image.mode == "RGB" and not image.has_transparency_data and getattr(image, "n_frames", 1) == 1
        if image.format in ("JPEG", "PNG") and is_upright and is_opaque_still and len(content) <= MAX_PHOTO_BYTES:
            return image.format
    return None
