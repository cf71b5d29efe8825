"""What the translation of a line can be expected to look like, whichever way the tested word goes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from mmtcheck.text.answers.likeness import (
    GENDERED,
    Grams,
    closeness,
    grams_of,
    likeness,
    share_within,
    size_of,
    words_in,
)
from mmtcheck.text.answers.parts import ENCLOSED, ENDS_IN_COLON, ORNAMENT, Span, parts_of, unwrapped
from mmtcheck.text.answers.remarks import topics_in

NEAR_COPY, MAY_COPY = 0.85, 0.6


@dataclass(frozen=True)
class Line:
    """A line of the test set, and the prompt that was sent for it. `rival` may be empty."""

    source: str
    prompt: str
    references: Sequence[str]
    rival: str


class Sentence:
    """Nothing here changes when the reference and the rival change places. All is worked out only when needed."""

    def __init__(self, line: Line, one_language: bool) -> None:
        self.line, self._one_language = line, one_language
        self.translations = [text for text in (*line.references, line.rival) if text]
        self.all_text = "\n".join([line.source, *self.translations])

    @cached_property
    def _source_words(self) -> tuple[str, ...]:
        return words_in(self.line.source)

    @cached_property
    def _source_grams(self) -> Grams:
        return grams_of(self._source_words)

    @cached_property
    def versions(self) -> list[tuple[str, ...]]:
        """The words of each reference and of the rival. In one language, the source is such a version too."""
        return [words_in(text) for text in self.translations] + ([self._source_words] if self._one_language else [])

    @cached_property
    def _version_grams(self) -> list[Grams]:
        return list(map(grams_of, self.versions))

    @cached_property
    def _known(self) -> Grams:
        return grams_of((GENDERED,)).union(*self._version_grams)

    @cached_property
    def tested(self) -> Grams:
        """Where the reference and the rival differ or, in one language, what the source has for the hidden words."""
        if self._one_language:
            kept = {word for text in self.translations for word in words_in(text)}
            shared = tuple(word for word in self._source_words if word in kept and word != GENDERED)
            return grams_of((*self._source_words, GENDERED)) - grams_of(shared)
        if not (self.line.references and self.line.rival):
            return frozenset()
        return grams_of(words_in(self.line.references[0])) ^ grams_of(words_in(self.line.rival))

    @cached_property
    def _targets(self) -> list[Grams]:
        wanted = [self._source_grams] if self._one_language else self._version_grams
        return [grams - self.tested for grams in wanted]

    @cached_property
    def sizes(self) -> list[int]:
        return list(map(size_of, self.versions or [self._source_words]))

    def fit(self, grams: Grams) -> float:
        """For the choice among an answer's parts: it is blind to the tested words."""
        return max((likeness(grams - self.tested, target) for target in self._targets), default=0.0)

    def fit_in_size(self, size: int) -> float:
        return max(closeness(size, expected) for expected in self.sizes)

    def resemblance(self, grams: Grams) -> float:
        """For whether a text translates the sentence at all: a wrong sense counts like the right one."""
        return max((likeness(grams, version) for version in self._version_grams), default=0.0)

    def is_only_tested(self, span: Span) -> bool:
        """As is an answer of the one word "his"."""
        return span.grams <= self.tested | grams_of((GENDERED,))

    def share_known(self, grams: Grams) -> float:
        return share_within(grams, self._known)

    @cached_property
    def may_be_copied(self) -> bool:
        """Even across languages a name, or a word such as "Taxi", is its own translation."""
        return self._one_language or self.resemblance(self._source_grams) >= MAY_COPY

    def is_copied_in(self, words: tuple[str, ...], grams: Grams) -> bool:
        if words == self._source_words:
            return True
        return likeness(grams, self._source_grams) >= NEAR_COPY and not self.may_be_copied

    @cached_property
    def marks(self) -> Counter[str]:
        """The cuts and enclosures that belong to the sentence itself."""
        marks: Counter[str] = Counter()
        for text in [self.line.source, *self.translations]:
            own = Counter(part.after for part in parts_of(text)[:-1])
            own["enclosed"] = len(ENCLOSED.findall(text))
            marks |= own
        return marks

    @cached_property
    def _topics(self) -> frozenset[str]:
        return topics_in(self.all_text)

    def remarks_in(self, text: str) -> frozenset[str]:
        """The topics of a model's remarks that the text has, and the sentence has not."""
        topics = topics_in(text)
        return topics and topics - self._topics

    def is_preface(self, text: str) -> bool:
        if not ENDS_IN_COLON.search(text):
            return False
        return not any(map(ENDS_IN_COLON.search, self.all_text.split("\n")))

    def tidied(self, text: str) -> str:
        """On one line, and without decoration, unless the sentence has such too."""
        own, text = self.all_text.split("\n"), " ".join(text.split())
        if ORNAMENT.search(text) and not any(map(ORNAMENT.search, own)):
            text = ORNAMENT.sub("", text)
        if "**" not in self.all_text:
            text = text.replace("**", "").strip()
        bare = unwrapped(text)
        return bare if bare == text or all(unwrapped(version) == version for version in own) else text
