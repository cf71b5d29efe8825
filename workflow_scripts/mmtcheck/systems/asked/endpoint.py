"""A model behind an endpoint that speaks OpenAI's chat completions. Those cannot give a text's likelihood."""

import base64
import io
import json
from collections.abc import Iterable, Iterator

from PIL import ExifTags, Image

from mmtcheck.net.chat import Chat
from mmtcheck.net.pace import Pace
from mmtcheck.settings.sections import Asking, SystemDefinition
from mmtcheck.systems.asked.questions import Answer, Model, PhotoQuestions, Question
from mmtcheck.systems.asked.system import AskedSystem
from mmtcheck.systems.interface import Supplies
from mmtcheck.vision.decoding import decode_photo

MAX_PHOTO_BYTES, MAX_PHOTO_SIDE = 3 * 2**20, 2048


class EndpointSystem(AskedSystem):
    can_change_unseen = True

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
        options = {"temperature": 0, "max_tokens": definition.max_tokens} | definition.options
        options = {name: value for name, value in options.items() if value is not None}
        self._pace = Pace(asking.threads, asking.retries)
        self._chat = Chat(str(definition.url), str(definition.model), options, asking.timeout, self._pace)
        self.identity: dict[str, str] | None = {
            "model": str(definition.model),
            **({"revision": definition.revision} if definition.revision else {}),
            "url": self._chat.address,
            "options": json.dumps(options, sort_keys=True),
        }

    def answers(self, asked: Iterable[PhotoQuestions]) -> Iterator[tuple[Question, Answer]]:
        waiting = (
            (own, url) for content, questions in asked for url in [content and data_url(content)] for own in questions
        )
        for (question, _), reply in self._pace.map(lambda own: self._chat.ask(own[0].prompt, own[1] or None), waiting):
            yield question, Answer(reply.text, fault=reply.fault)
