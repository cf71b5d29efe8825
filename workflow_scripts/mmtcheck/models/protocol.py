"""What every model is asked and answers, be it a function, an endpoint, a local model or one trained here."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from mmtcheck.outputs.faults import is_outage
from mmtcheck.outputs.run import AttentionMap, Fault, TokenLosses
from mmtcheck.storage.files import fingerprint
from mmtcheck.testsets.pictures import PictureStore
from mmtcheck.testsets.test_set import Shown, TestSet

# The variables by which chat templates switch a model's reasoning off.
THINKING_OFF = {"enable_thinking": False, "thinking": False}


class Request(NamedTuple):
    """With a `text` it asks for that one's loss, and else for a translation. `photo` is a checksum, or empty.

    Equal requests are sent once. A model that batches whole lines sets `line`, which keeps the lines' requests apart.
    """

    prompt: str
    photo: str
    text: str | None = None
    line: int | None = None


class Response(NamedTuple):
    """`raw` is the answer as it came, or why a request was rejected. `fault` is what the model says went wrong.

    `loss` is the mean over the text's `tokens`, in nats. `prompt_tokens` includes the photo's, and not the text's.
    The cache stores the fields by position.
    """

    raw: str = ""
    loss: float | None = None
    fault: Fault | None = None
    prompt_tokens: int | None = None
    tokens: TokenLosses | None = None

    @property
    def is_outage(self) -> bool:
        return self.loss is None and self.fault is None and is_outage(self.raw)

    @property
    def is_usable(self) -> bool:
        """Whether it is the model that speaks, be it well or badly."""
        return self.fault not in (Fault.REJECTED, Fault.UNSCORED) and not self.is_outage


# In any order, each as soon as it is known.
Responses = Iterator[tuple[Request, Response]]


class LineRequests(NamedTuple):
    """For one line in one draw: its translation, and the likelihoods of its reference and its rival."""

    translation: Request | None
    reference: Request | None
    rival: Request | None

    @property
    def all(self) -> list[Request]:
        return [request for request in self if request]


class Internals(NamedTuple):
    """What a model shows of its inner workings, by draw: its own metrics by name, and its attention by line."""

    measured: dict[str, dict[str, float]]
    attention: dict[str, dict[int, AttentionMap]]


class Model(ABC):
    """A new kind of model needs only `generate`. It should load nothing slow before then, as all may be cached.

    `identity` is all that is known to shape its answers. With None, they are not stored. Likelihoods that come token
    by token can say which words the photo decides. A model that may drift is given an `order_seed`, and one whose
    system `can_be_guided` is given its `guidance`, which is then part of its identity.
    """

    identity: Mapping[str, str] | None = None
    has_likelihoods = False
    has_token_losses = False
    accepts_text_alone = False
    may_reason = False  # before it answers, perhaps with no tag to show it
    order_seed: int | None = None
    guidance = 1.0
    photos: PictureStore

    @abstractmethod
    def generate(self, requests: Sequence[Request]) -> Responses:
        """The answer to each prompt. `by_photo` gives the photos."""

    def loglikelihood(self, requests: Sequence[Request]) -> Responses:
        """The loss of each text as the answer to its prompt. It is called only if the model `has_likelihoods`."""
        raise NotImplementedError

    def respond(self, requests: Sequence[Request]) -> Responses:
        """Both kinds. A model that can share its work on a photo between them does so here."""
        if to_generate := [request for request in requests if request.text is None]:
            yield from self.generate(to_generate)
        if to_score := [request for request in requests if request.text is not None]:
            yield from self.loglikelihood(to_score)

    def prepare(self, test: TestSet) -> TestSet:
        """Reads the photos of the next test set. Returns it with those of its draws that this model can be given."""
        self.photos = PictureStore(test)
        return test.with_draws(
            [name for name, draw in test.draws.items() if draw[0].picture or self.accepts_text_alone]
        )

    def request(self, prompt: str, shown: Shown, line: int) -> Request:
        return Request(prompt, self.photos.checksums[shown.picture])

    def content_of(self, picture: str) -> Hashable:
        """Equal for pictures that are the same but for their names."""
        return self.photos.checksums[picture]

    def by_photo(self, requests: Sequence[Request]) -> Iterator[tuple[bytes | None, list[Request]]]:
        """Each picture's bytes, or None for text alone, with what is asked about it."""
        if self.order_seed is not None:
            groups = self._shuffled(requests)
            return zip(self.photos.read_in_order([group[0].photo for group in groups]), groups, strict=True)
        waiting = defaultdict(list)
        for request in requests:
            waiting[request.photo].append(request)
        return ((content, waiting[checksum]) for checksum, content in self.photos.read(waiting))

    def _shuffled(self, requests: Sequence[Request]) -> list[list[Request]]:
        """So that drift falls on all conditions alike. A photo's requests stay together, and the others are spread."""

        @cache
        def place(item: object) -> str:
            return fingerprint([self.order_seed, item])

        by_place = defaultdict(list)
        for request in sorted(requests, key=place):
            by_place[place(request if self.photos.is_made_up(request.photo) else request.photo)].append(request)
        groups = [by_place[key] for key in sorted(by_place)]
        # A server's refusal of the others can be told from a failure only once it has taken a photo.
        first = next((n for n, group in enumerate(groups) if not self.photos.is_made_up(group[0].photo)), 0)
        return groups[first:] + groups[:first]

    def internals(self, by_draw: Mapping[str, Sequence[LineRequests]]) -> Internals:
        """Called after the model has answered these requests."""
        return Internals({}, {})

    def libraries(self) -> Sequence[str]:
        """The packages that it runs on, whose versions every result states."""
        return ()

    def description(self) -> dict[str, str]:
        """What a result may say of the model."""
        return dict(self.identity or {}) | ({} if self.guidance == 1 else {"guidance": f"{self.guidance:.15g}"})

    def cache_folder(self, cache: Path) -> Path | None:
        return cache / "answers" / fingerprint(self.description()) if self.identity else None


class Server(Model):
    """A model behind something that we cannot see, which may drop photos, fail, or lack likelihoods."""

    may_reason = True
    served_as = ""

    @abstractmethod
    def try_likelihoods(self, request: Request) -> bool:
        """Whether it gives likelihoods, by a trial with this prompt and photo. It keeps the way that worked."""
