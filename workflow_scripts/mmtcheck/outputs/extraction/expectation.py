"""What the translation of a line should look like, regardless of how the tested word is translated."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from mmtcheck.outputs.extraction.spans import ENCLOSED, ENDS_IN_COLON, ORNAMENT, Span, parts_of, unwrapped
from mmtcheck.outputs.extraction.words import (
    GENDERED,
    Ngrams,
    ngrams_of,
    share_within,
    similarity,
    size_of,
    size_ratio,
    topics_in,
    words_in,
)

NEAR_COPY = 0.85  # A text this similar to the source is a copy of it.
MAY_COPY = 0.6  # If the source is this similar to a reference, a copy may be a translation.


@dataclass(frozen=True)
class Line:
    """A line of the test set, and the prompt that was sent for it. Any field may be empty."""

    source: str
    prompt: str
    references: Sequence[str]
    rival: str


class Expectation:
    """Symmetric in the reference and the rival, so it favours neither. Lazy, since most responses need little."""

    def __init__(self, line: Line, one_language: bool) -> None:
        self.line, self._one_language = line, one_language
        self.translations = [text for text in (*line.references, line.rival) if text]
        self.all_text = "\n".join([line.source, *self.translations])

    @cached_property
    def _source_words(self) -> tuple[str, ...]:
        return words_in(self.line.source)

    @cached_property
    def _source_ngrams(self) -> Ngrams:
        return ngrams_of(self._source_words)

    @cached_property
    def versions(self) -> list[tuple[str, ...]]:
        """The words of each reference and of the rival. In one language, the source is such a version too."""
        return [words_in(text) for text in self.translations] + ([self._source_words] if self._one_language else [])

    @cached_property
    def _version_ngrams(self) -> list[Ngrams]:
        return list(map(ngrams_of, self.versions))

    @cached_property
    def _known(self) -> Ngrams:
        return ngrams_of((GENDERED,)).union(*self._version_ngrams)

    @cached_property
    def tested(self) -> Ngrams:
        """The n-grams in which reference and rival differ. In one language, those that replace the hidden words."""
        if self._one_language:
            kept = {word for text in self.translations for word in words_in(text)}
            shared = tuple(word for word in self._source_words if word in kept and word != GENDERED)
            return ngrams_of((*self._source_words, GENDERED)) - ngrams_of(shared)
        if not (self.line.references and self.line.rival):
            return frozenset()
        return ngrams_of(words_in(self.line.references[0])) ^ ngrams_of(words_in(self.line.rival))

    @cached_property
    def _targets(self) -> list[Ngrams]:
        wanted = [self._source_ngrams] if self._one_language else self._version_ngrams
        return [ngrams - self.tested for ngrams in wanted]

    @cached_property
    def sizes(self) -> list[int]:
        return list(map(size_of, self.versions or [self._source_words]))

    def fit(self, ngrams: Ngrams) -> float:
        """Similarity without the tested words, so that they cannot decide which span is chosen."""
        return max((similarity(ngrams - self.tested, target) for target in self._targets), default=0.0)

    def fit_in_size(self, size: int) -> float:
        return max(size_ratio(size, wanted) for wanted in self.sizes)

    def resemblance(self, ngrams: Ngrams) -> float:
        """Similarity to the closest version, rival included. It shows whether a text translates the line at all."""
        return max((similarity(ngrams, version) for version in self._version_ngrams), default=0.0)

    def is_only_tested(self, span: Span) -> bool:
        """Whether it has nothing but tested words, as the response "his" does."""
        return span.ngrams <= self.tested | ngrams_of((GENDERED,))

    def share_known(self, ngrams: Ngrams) -> float:
        """The share of the n-grams that occur in some version."""
        return share_within(ngrams, self._known)

    @cached_property
    def may_be_copied(self) -> bool:
        """Even across languages a name, or a word such as "Taxi", is its own translation."""
        return self._one_language or self.resemblance(self._source_ngrams) >= MAY_COPY

    def is_copied_in(self, words: tuple[str, ...], ngrams: Ngrams) -> bool:
        if words == self._source_words:
            return True
        return similarity(ngrams, self._source_ngrams) >= NEAR_COPY and not self.may_be_copied

    @cached_property
    def marks(self) -> Counter[str]:
        """How many cuts and enclosures of each kind the line itself has, and so a translation may have."""
        marks: Counter[str] = Counter()
        for text in [self.line.source, *self.translations]:
            in_text = Counter(part.after for part in parts_of(text)[:-1])
            in_text["enclosed"] = len(ENCLOSED.findall(text))
            marks |= in_text
        return marks

    @cached_property
    def _topics(self) -> frozenset[str]:
        return topics_in(self.all_text)

    def remarks_in(self, text: str) -> frozenset[str]:
        """The topics of remarks that the text mentions and the line does not."""
        topics = topics_in(text)
        return topics and topics - self._topics

    def is_preface(self, text: str) -> bool:
        """Whether it ends in a colon, as "Here is the translation:" does, while the line does not."""
        if not ENDS_IN_COLON.search(text):
            return False
        return not any(map(ENDS_IN_COLON.search, self.all_text.split("\n")))

    def normalised(self, text: str) -> str:
        """On one line, and without emoji, emphasis or outer quotation marks unless the line has them too."""
        line_texts = self.all_text.split("\n")
        text = " ".join(text.split())
        if ORNAMENT.search(text) and not any(map(ORNAMENT.search, line_texts)):
            text = ORNAMENT.sub("", text)
        if "**" not in self.all_text:
            text = text.replace("**", "").strip()
        bare = unwrapped(text)
        return bare if bare == text or all(unwrapped(version) == version for version in line_texts) else text
