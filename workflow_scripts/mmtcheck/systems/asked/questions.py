"""What a model is asked, and what it answers."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple, Protocol


class Question(NamedTuple):
    """`photo` is a checksum, or empty. With a `text` it asks for that one's loss, and else for a translation."""

    prompt: str
    photo: str
    text: str | None = None


class Answer(NamedTuple):
    """`loss` is the mean over the text's tokens. `fault` is what the model itself says went wrong."""

    raw: str = ""
    loss: float | None = None
    fault: str | None = None


# A photo's bytes, or None, with all that is asked about it.
PhotoQuestions = tuple[bytes | None, list[Question]]


class Model(Protocol):
    """`identity` is all that shapes its answers. None means that it is unknown, so nothing can be cached."""

    identity: dict[str, str] | None
    has_losses: bool
    takes_no_photo: bool

    def answers(self, asked: Iterable[PhotoQuestions]) -> Iterator[tuple[Question, Answer]]:
        """In any order, each as soon as it is known."""
