"""What a translation service is asked, and what we need to know of one."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from mmtcheck.net.client import Client


class Order(NamedTuple):
    texts: list[str]
    language: str
    key: str
    url: str | None

    def at(self, usual: str, ending: str) -> str:
        """The provider's address, or the user's with or without its last part."""
        return (self.url or usual).rstrip("/").removesuffix(ending) + ending


@dataclass(frozen=True)
class Provider:
    """`translate` makes one request, and gives a translation for each text. It raises FetchError.

    A list holds at most `list_texts` texts, of `list_bytes` as JSON. `advice` is by the cause of a failure, and ""
    stands for any.
    """

    translate: Callable[[Order, Client], list[str]]
    list_texts: int = 1
    list_bytes: int = 0
    text_bytes: int | None = None
    advice: dict[str, str] = field(default_factory=dict)
