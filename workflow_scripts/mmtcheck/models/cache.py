"""The cache around a model. On disk it has each answer with the run that gave it, and what the controls found.

One name or address may stand for several models in turn. Each record says whose it is, and only the latest model's are
read. Nothing is ever deleted.
"""

import math
import time
import uuid
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from mmtcheck.errors import InputError
from mmtcheck.migrations.formats import upgraded
from mmtcheck.models.protocol import Model, Request, Response, Responses
from mmtcheck.outputs.run import Fault
from mmtcheck.settings.provenance import merged_versions, versions_of
from mmtcheck.storage.records import Journal, Record

FORMAT = 3
THIS_RUN = "this run"


class Controls(Record):
    """What a server showed. `image_tokens` is what a photo added to its count, and `served_as` what it says it runs."""

    photo_arrives: bool | None = None
    image_tokens: int | None = None
    has_losses: bool = False
    served_as: str = ""


class ResponseCache:
    """`repeats` has the second response to a request that was sent again. Without a `folder`, nothing is stored.

    `runs` names the run that gave each response and `times` says when. `libraries` has the versions that a run used.
    """

    def __init__(self, folder: Path | None) -> None:
        self._journal = Journal(folder, FORMAT) if folder else None
        self.is_stored = folder is not None
        records = (
            [(run, upgraded(record, run)) for run, record in self._journal.read_by_file()] if self._journal else []
        )
        self.begin_model(records[-1][1]["model"] if records else "")
        for run, record in records:
            if record["model"] == self._model:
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

    def _take_in(self, run: str, record: Mapping[str, Any]) -> None:
        if "controls" in record:
            self.controls = Controls(**record["controls"])
        elif "libraries" in record:
            self.libraries[run] = record["libraries"]
        elif not (response := _response(*record.get("answer") or record["repeat"])).is_outage:
            request = Request(*record["question"])
            if "repeat" in record:
                self.repeats.setdefault(request, response)
            else:
                self.responses[request], self.runs[request], self.times[request] = response, run, record["time"]


def _response(raw: str, loss: float | None, fault: str | None, *rest: Any) -> Response:
    return Response(raw, loss, Fault(fault) if fault else None, *rest)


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
            if is_loss and (response.loss is None or not 0 <= response.loss < math.inf):
                raise InputError(
                    f"The model's loss for '{request.text}' is {response.loss}. It must be finite, and not below 0."
                )
            yield request, response

    def keep_rejections(self) -> None:
        """Called once a run is complete. Rejections that end a run are not stored, so that the next one retries."""
        for request, response in list(self._unkept.items()):
            if response.fault is Fault.REJECTED:
                self.cache.keep(request, self._unkept.pop(request))

    def retry_rejections(self, requests: Iterable[Request]) -> None:
        """If one of the cached rejections goes through now, as after a limit is raised, they are all forgotten."""
        cached = self.cache.responses
        rejected = {request for request, response in cached.items() if response.fault is Fault.REJECTED}
        trial = [request for request in requests if request in rejected][:1]
        if any(response.is_usable for _, response in list(self.uncached(trial))):
            for request in rejected:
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
