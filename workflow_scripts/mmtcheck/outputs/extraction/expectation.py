"""What a line's references say of its translation. That teaches a model's habit, and shows that an answer has none."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from mmtcheck.outputs.extraction.parts import Source
from mmtcheck.outputs.extraction.words import GENDERED, Ngrams, Passage, ngrams_of, share_within, similarity, topics_in


@dataclass(frozen=True)
class Line:
    """A line of the test set, and the prompt that was sent for it. Any field may be empty."""

    source: str
    prompt: str
    references: Sequence[str]
    rival: str


class Expectation:
    """Symmetric in the reference and the rival, so it favours neither. Lazy, since most answers need little."""

    def __init__(self, line: Line, one_language: bool) -> None:
        self.source = Source(line.source, line.prompt, one_language)
        self.translations = [text for text in (*line.references, line.rival) if text]

    @cached_property
    def versions(self) -> list[Passage]:
        """Each reference and the rival. In one language, the source is such a version too."""
        return [*map(Passage, self.translations), *([self.source] if self.source.one_language else [])]

    @cached_property
    def _known(self) -> Ngrams:
        return ngrams_of((GENDERED,)).union(*(version.ngrams for version in self.versions))

    def resemblance(self, text: Passage) -> float:
        return max((similarity(text.ngrams, version.ngrams) for version in self.versions), default=0.0)

    def share_known(self, text: Passage) -> float:
        """The share of its n-grams that occur in some version."""
        return share_within(text.ngrams, self._known)

    def remarks_in(self, text: str) -> frozenset[str]:
        """The topics of remarks that the text mentions and the line does not."""
        topics = topics_in(text)
        return topics and topics.difference(self.source.topics, *(version.topics for version in self.versions))
