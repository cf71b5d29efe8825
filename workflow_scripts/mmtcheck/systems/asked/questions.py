"""What a model is asked, and what it answers."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, Protocol

# The fault of a question that the model would not take, as when it filters the photo. The answer's `raw` says why.
REJECTED = "a request that was rejected"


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


# A photo's bytes, or None, with all that is asked about it.
PhotoQuestions = tuple[bytes | None, list[Question]]


class Model(Protocol):
    """`identity` is all that shapes its answers. None means that it is unknown, so nothing can be cached."""

    identity: dict[str, str] | None
    has_losses: bool
    takes_no_photo: bool

    def answers(self, asked: Iterable[PhotoQuestions]) -> Iterator[tuple[Question, Answer]]:
        """In any order, each as soon as it is known."""
