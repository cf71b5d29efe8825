"""What a translator and an online service have to provide, and which of their answers are faulty."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple, Protocol

if TYPE_CHECKING:
    from mmtcheck.net.client import Client

ERROR_PAGE = re.compile(
    r"<!doctype|<html|<body|<title|error \d{3}\b|\b\d{3} (error|bad gateway|forbidden|service)|server error"
    r"|that.s an error|too many requests|unusual traffic|service unavailable|mymemory warning|quota exceeded"
    r"|query length limit|is an invalid (source|target) language|invalid (email|language pair)|two distinct languages",
    re.IGNORECASE,
)


class Translator(Protocol):
    def translate(self, sentences: Sequence[str]) -> Iterator[tuple[str, str]]:
        """Each sentence with its translation, as they become ready. Raises StepError to give up."""


def fault_in(sentence: str, translation: str | None) -> str | None:
    """Why an answer cannot be the sentence's translation, if it cannot."""
    if not isinstance(translation, str) or not translation.strip():
        return "an empty answer"
    if ERROR_PAGE.search(translation) and not ERROR_PAGE.search(sentence):
        return "an error page"
    return None


class TranslationRequest(NamedTuple):
    texts: list[str]
    language: str
    key: str
    url: str | None

    def at(self, usual: str, ending: str) -> str:
        """The user's address or else the provider's `usual` one, with `ending` added unless it is there."""
        return (self.url or usual).rstrip("/").removesuffix(ending) + ending


@dataclass(frozen=True)
class Provider:
    """`translate` makes one request, and gives a translation for each text. It raises FetchError.

    A list holds at most `list_texts` texts, of `list_bytes` as JSON. `advice` is by the cause of a failure, and ""
    stands for any.
    """

    translate: Callable[[TranslationRequest, "Client"], list[str]]
    list_texts: int = 1
    list_bytes: int = 0
    text_bytes: int | None = None
    advice: dict[str, str] = field(default_factory=dict)
