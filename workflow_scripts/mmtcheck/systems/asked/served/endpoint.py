"""An endpoint as a system."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from urllib.parse import urlsplit

from mmtcheck.evaluation.faults import CUT_OFF, REFUSED
from mmtcheck.migrations.answers import inherit
from mmtcheck.net.advice import FILTERED, lasting_cause
from mmtcheck.net.chat import COMPLETIONS, Chat, user_message
from mmtcheck.net.retries import FetchError, Pace
from mmtcheck.settings.secrets import shown_options, shown_url
from mmtcheck.settings.sections import Asking, SystemDefinition
from mmtcheck.systems.asked.controls.arrival import plain_picture
from mmtcheck.systems.asked.questions import REJECTED, Answer, Model, PhotoQuestions, Question
from mmtcheck.systems.asked.served.likelihoods import Scorer, find_scorer
from mmtcheck.systems.asked.served.photos import data_url
from mmtcheck.systems.asked.system import AskedSystem
from mmtcheck.systems.interface import Supplies

# The failures that one photo or sentence can bring about.
MAY_BE_OF_THE_REQUEST = {"bad_answer", *(f"http_{status}" for status in (400, 403, 413, 415, 422, 451, 500))}
# A question, and its photo's address.
Request = tuple[Question, str | None]


class EndpointSystem(AskedSystem):
    can_change_unseen = True

    def fits(self) -> bool:
        return self.definition.url is not None

    def model(self, supplies: Supplies) -> Model:
        return Endpoint(self.definition, self.settings.asking)

    def shown(self, identity: dict[str, str]) -> dict[str, str]:
        options = shown_options(json.loads(identity["options"]))
        return identity | {"url": shown_url(identity["url"]), "options": json.dumps(options)}

    def cache_folder(self, identity: dict[str, str], supplies: Supplies) -> Path:
        folder = super().cache_folder(identity, supplies)
        inherit(folder, super().cache_folder(identity | {"url": identity["url"].partition("?")[0]}, supplies))
        return folder


class Endpoint:
    has_losses, takes_no_photo = False, True

    def __init__(self, definition: SystemDefinition, asking: Asking) -> None:
        options = {"temperature": 0, "max_tokens": definition.max_tokens} | definition.options
        options = {name: value for name, value in options.items() if value is not None}
        url, name = urlsplit(str(definition.url)), str(definition.model)
        address = url._replace(path=url.path.rstrip("/").removesuffix(COMPLETIONS) + COMPLETIONS).geturl()
        self.identity: dict[str, str] | None = {
            "model": name,
            **({"revision": definition.revision} if definition.revision else {}),
            "url": address,
            "options": json.dumps(options, sort_keys=True),
        }
        self.served_as = ""
        self._pace = Pace(asking.threads, asking.retries)
        self._chat = Chat(address, name, options, definition.api_key_env, asking.timeout, self._pace)
        self._scorer: Scorer | None = None
        self._last_answered: Request | None = None

    @property
    def requests_sent(self) -> int:
        return self._chat.requests_sent

    def try_likelihoods(self, photo: bytes | None, question: Question) -> bool:
        asked = user_message(question.prompt, data_url(photo) if photo else None)
        try:
            self._scorer = find_scorer(self._chat, asked, str(question.text))
        except FetchError as failure:
            raise self._chat.explained(failure) from None
        self.has_losses = self._scorer is not None
        return self.has_losses

    def answers(self, asked: Iterable[PhotoQuestions]) -> Iterator[tuple[Question, Answer]]:
        def requests() -> Iterator[Request]:
            for content, questions in asked:
                url = data_url(content) if content else None
                yield from ((question, url) for question in questions)

        for (question, _), answer in self._pace.map(self._answer, requests()):
            yield question, answer

    def _answer(self, request: Request) -> Answer:
        try:
            answer = self._ask(request)
        except FetchError as failure:
            if not self._is_of_the_request(failure, request):
                raise self._chat.explained(failure) from None
            return Answer(self._chat.described(failure), fault=REJECTED)
        if request[1] and answer.is_usable:
            self._last_answered = request
        return answer

    def _ask(self, request: Request, retries: bool = True) -> Answer:
        question, url = request
        asked = user_message(question.prompt, url)
        if question.text is not None and self._scorer:
            return self._scorer.answer(asked, question.text, retries)
        reply = self._chat.complete([asked], retries)
        self.served_as = self.served_as or self._chat.served_as(reply)
        if reply.filtered:
            return Answer(reply.filtered, fault=REJECTED)
        fault = REFUSED if reply.is_refusal else CUT_OFF if reply.is_cut_off else None
        return Answer(reply.text, fault=fault, prompt_tokens=reply.prompt_tokens)

    def _is_of_the_request(self, failure: FetchError, request: Request) -> bool:
        """Servers word their refusals in every way. The request is to blame if another one still goes through."""
        if failure.cause not in MAY_BE_OF_THE_REQUEST:
            return False
        if FILTERED.search(failure.body):
            return True
        if self._last_answered is None and lasting_cause(failure):
            return False
        try:
            return self._ask(self._last_answered or (request[0], data_url(plain_picture("blue"))), False).is_usable
        except FetchError:
            return False
