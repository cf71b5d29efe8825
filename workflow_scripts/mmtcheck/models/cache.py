"""The cache around a model. On disk it has each answer with the run that gave it, and what the controls found.

One name or address may stand for several models in turn. Each record says whose it is, and only the latest model's are
read. Nothing is ever deleted.
"""

import math
import re
import time
import uuid
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, Field

from mmtcheck.errors import InputError
from mmtcheck.migrations.formats import upgraded
from mmtcheck.models.protocol import Model, Request, Response, Responses
from mmtcheck.net.chat import STOPPED_BY_FILTER
from mmtcheck.net.failures import PASSING
from mmtcheck.outputs.run import Fault
from mmtcheck.settings.provenance import merged_versions, versions_of
from mmtcheck.storage.records import Journal, Record

FORMAT = 3
THIS_RUN = "this run"
# How a server's refusal of a request is worded, in this release and in the first ones.
LASTING_REJECTION = re.compile(r"HTTP 4\d\d|refused$")


class Controls(Record):
    """What a server showed. `image_tokens` is what a photo added to its count, and `served_as` what it says it runs."""

    photo_arrives: bool | None = None
    image_tokens: int | None = None
    has_losses: bool = False
    served_as: str = ""


class CacheRecord(BaseModel):
    """A line of the cache. It has the `controls`, the `libraries`, or a `question` with its `answer` or `repeat`."""

    model: str
    time: Annotated[float, Field(ge=0, lt=2**33)]
    controls: Controls | None = None
    libraries: dict[str, str] | None = None
    question: Request | None = None
    answer: Response | None = None
    repeat: Response | None = None


class ResponseCache:
    """`repeats` has the second response to a request that was sent again. Without a `folder`, nothing is stored.

    `runs` names the run that gave each response and `times` says when. `libraries` has the versions that a run used.
    """

    def __init__(self, folder: Path | None) -> None:
        self._journal = Journal(folder, FORMAT) if folder else None
        self.is_stored = folder is not None
        stored = self._journal.read_by_file() if self._journal else ()
        records = [(run, record) for run, line in stored if (record := _record_in(line, run))]
        self.begin_model(records[-1][1].model if records else "")
        for run, record in records:
            if record.model == self._model:
                self._take_in(run, record)

    def begin_model(self, name: str) -> None:
        self._model = name
        self.responses: dict[Request, Response] = {}
        self.runs: dict[Request, str] = {}
        self.times: dict[Request, float] = {}
        self.repeats: dict[Request, Response] = {}
        self.libraries: dict[str, Mapping[str, str]] = {}
        self.controls: Controls | None = None

    def keep(self, request: Request, response: Response) -> None:
        self.times[request] = round(time.time())
        self._store({"question": request[:3], "answer": response, "time": self.times[request]})
        self.responses[request], self.runs[request] = response, THIS_RUN

    def keep_repeats(self, responses: Iterable[tuple[Request, Response]]) -> None:
        for request, response in responses:
            if response.is_usable and request not in self.repeats:
                self._store({"question": request[:3], "repeat": response})
                self.repeats[request] = response

    def pairs(self, like: Request | None = None) -> list[tuple[Request, Response, Response]]:
        """Each repeated request with its two responses. With `like`, only translations, or only likelihoods."""
        alike = (sent for sent in self.repeats if like is None or (sent.text is None) == (like.text is None))
        return [(sent, self.responses[sent], self.repeats[sent]) for sent in alike if sent in self.responses]

    def keep_controls(self, controls: Controls) -> None:
        if controls != self.controls:
            self._store({"controls": controls.model_dump()})
            self.controls = controls

    def keep_libraries(self, versions: Mapping[str, str]) -> None:
        self._store({"libraries": versions})
        self.libraries[THIS_RUN] = versions

    def _store(self, record: Mapping[str, Any]) -> None:
        if self._journal:
            self._journal.append({"model": self._model, **record})

    def _take_in(self, run: str, record: CacheRecord) -> None:
        if record.controls:
            self.controls = record.controls
        elif record.libraries is not None:
            self.libraries[run] = record.libraries
        elif (request := record.question) and record.repeat and _may_be_stored(request, record.repeat):
            self.repeats.setdefault(request, record.repeat)
        elif request and record.answer and _may_be_stored(request, record.answer):
            self.responses[request], self.runs[request], self.times[request] = record.answer, run, record.time


def _record_in(line: Mapping[str, Any], run: str) -> CacheRecord | None:
    """None for a damaged one, whose request is then sent again."""
    with suppress(ValueError, LookupError):
        return CacheRecord.model_validate(upgraded(line, run))
    return None


def _may_be_stored(request: Request, response: Response) -> bool:
    """Not what may be otherwise the next time. Earlier releases stored some of that, so it holds for reading too."""
    if response.fault is Fault.REJECTED:
        is_refusal = LASTING_REJECTION.match(response.raw) or STOPPED_BY_FILTER.search(response.raw.partition(":")[0])
        return bool(is_refusal) and not PASSING.search(response.raw)
    if request.text is not None and response.fault is None:
        return _is_a_loss(response.loss)
    return not response.is_outage


def _is_a_loss(loss: float | None) -> bool:
    return loss is not None and 0 <= loss < math.inf


class CachedModel:
    """Once the model is known to be out of reach, `failure` says why, and only the cache can answer."""

    def __init__(self, model: Model, cache: ResponseCache) -> None:
        self.model = model
        self.cache = cache
        self.failure: Exception | None = None
        self._unkept: dict[Request, Response] = {}

    def __getitem__(self, request: Request) -> Response:
        return self._unkept.get(request) or self.cache.responses[request]

    def __contains__(self, request: Request) -> bool:
        return request in self._unkept or request in self.cache.responses

    def missing(self, requests: Iterable[Request]) -> list[Request]:
        return [request for request in requests if request not in self]

    def answered(self, requests: Iterable[Request]) -> list[Request]:
        """Those to which the cache has the model's own answer."""
        return [request for request in requests if request in self.cache.responses and self[request].is_usable]

    def respond(self, requests: Sequence[Request]) -> Responses:
        """Sends each, and stores its response as it comes. That of an outage is good for this run only."""
        for request, response in self.uncached(requests):
            if THIS_RUN not in self.cache.libraries:  # Only now, as a function may import its own on the first call.
                self.cache.keep_libraries(versions_of(self.model.libraries()))
            if response.is_outage or response.fault is Fault.REJECTED:
                self._unkept[request] = response
            else:
                self.cache.keep(request, response)
            yield request, response

    def uncached(self, requests: Iterable[Request]) -> Responses:
        """Sends each without reading or writing the cache, as a control needs."""
        if not (distinct := list(dict.fromkeys(requests))):
            return
        if self.failure:
            raise self.failure
        for request, response in self.model.respond(distinct):
            is_loss = request.text is not None and response.fault is None
            if is_loss and not _is_a_loss(response.loss):
                raise InputError(
                    f"The model's loss for '{request.text}' is {response.loss}. It must be finite, and not below 0."
                )
            yield request, response

    def keep_rejections(self) -> None:
        """Called once a run is complete. Rejections that end a run are not stored, so that the next one retries."""
        for request, response in list(self._unkept.items()):
            if _may_be_stored(request, response):
                self.cache.keep(request, self._unkept.pop(request))

    def retry_rejections(self, requests: Iterable[Request]) -> None:
        """Tries one for each picture and cause. If it goes through now, the others like it are forgotten too."""
        cached, alike = self.cache.responses, defaultdict(list)
        for request in requests:
            if request in cached and cached[request].fault is Fault.REJECTED:
                alike[request.photo, cached[request].raw].append(request)
        groups = {group[0]: group for group in alike.values()}
        for trial, response in list(self.uncached(groups)):
            if response.is_usable:
                for request in groups[trial]:
                    del cached[request]

    def forget_this_run(self, requests: Iterable[Request]) -> None:
        """They are sent again, and their new responses take the old ones' place."""
        for request in self.answered(requests):
            if self.cache.runs[request] == THIS_RUN:
                del self.cache.responses[request]

    def libraries_behind(self, requests: Iterable[Request]) -> dict[str, str]:
        """The versions that gave these responses, which for cached ones need not be today's."""
        runs = dict.fromkeys(self.cache.runs.get(request, THIS_RUN) for request in requests if request in self)
        return merged_versions(self.cache.libraries.get(run, {}) for run in runs)

    def dates_of(self, requests: Iterable[Request]) -> str:
        """The day on which the cached ones were answered, or the first and the last, in UTC."""
        times = [self.cache.times[request] for request in self.answered(requests)] or [time.time()]
        return " to ".join(dict.fromkeys(time.strftime("%Y-%m-%d", time.gmtime(end(times))) for end in (min, max)))

    def begin_new_model(self) -> None:
        self._unkept.clear()
        self.cache.begin_model(uuid.uuid4().hex[:8])
