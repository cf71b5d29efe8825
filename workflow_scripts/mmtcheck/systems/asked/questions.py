"""What a model is asked, and what it answers."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, Protocol, runtime_checkable

from mmtcheck.evaluation.faults import LINE_FAULTS

NO_PHOTO_NAME = ""
# The fault of a question that the model would not take, as when it filters the photo. The answer's `raw` says why.
REJECTED = "a request that was rejected"
UNSCORED = "a text that the server cannot score"
ERROR_MESSAGE = LINE_FAULTS["an error message"]
ERROR_WITHIN = 80  # characters of the answer's start


class Question(NamedTuple):
    """`photo` is a checksum, or empty. With a `text` it asks for that one's loss, and else for a translation."""

    prompt: str
    photo: str
    text: str | None = None


class Answer(NamedTuple):
    """`loss` is the mean over the text's `tokens`, which are each one's end in the text and its loss in nats.

    `fault` is what the model itself says went wrong. `prompt_tokens` includes the photo's, and not the text's.
    """

    raw: str = ""
    loss: float | None = None
    fault: str | None = None
    prompt_tokens: int | None = None
    tokens: Sequence[tuple[int, float]] | None = None

    @property
    def is_outage(self) -> bool:
        """Nothing, or an error message, in the place of an answer."""
        if self.loss is not None or self.fault is not None:
            return False
        return not self.raw.strip() or bool(ERROR_MESSAGE.search(self.raw[:ERROR_WITHIN].lower()))

    @property
    def is_usable(self) -> bool:
        """Whether it is the model that speaks, be it well or badly."""
        return self.fault not in (REJECTED, UNSCORED) and not self.is_outage


# A photo's bytes, or None, with all that is asked about it.
PhotoQuestions = tuple[bytes | None, list[Question]]


class Model(Protocol):
    """`identity` is all that is known to shape its answers. With None, nothing can be cached."""

    identity: dict[str, str] | None
    has_losses: bool
    takes_no_photo: bool

    def answers(self, asked: Iterable[PhotoQuestions]) -> Iterator[tuple[Question, Answer]]:
        """In any order, each as soon as it is known."""


@runtime_checkable
class Server(Protocol):
    """A model that lies behind something that we cannot see, which may drop photos, fail, or lack likelihoods."""

    served_as: str
    requests_sent: int

    def try_likelihoods(self, photo: bytes | None, question: Question) -> bool:
        """Whether it gives the likelihood of the question's text. If so, it is asked in that way from now on."""
