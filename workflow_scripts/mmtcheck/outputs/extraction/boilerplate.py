"""Learns from a whole run what the model writes regardless of the sentence. This needs no word lists."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain, product
from statistics import median
from typing import NamedTuple

from mmtcheck.outputs.extraction.absence import FAINT_SIGN, describes_the_photo
from mmtcheck.outputs.extraction.expectation import Expectation, Line
from mmtcheck.outputs.extraction.words import WEAK_TOPICS, ngrams_of, similarity, size_of, words_in

MOST_KEPT = 12  # of the lines that share a text
KNOWN, ALL_KNOWN = 0.5, 0.9  # shares of a text's n-grams that the references have
GOOD_FIT = 0.6  # the resemblance at which a text may translate a line
# In a large run two sentences share a translation by chance, and several share a short one.
SMALL_RUN, SHORT_SIZE, FEWEST_IF_SHORT = 20, 20, 8
SAME_WORDING = 0.55  # the similarity at which a recurring text is worded like one of the model's translations

STOPS, COMMAS = " .!?。！？।", ",;，、；،"
FIRST_CLAUSE = re.compile(f"^[^{COMMAS}]+[{COMMAS}] *")
LAST_CLAUSE = re.compile(f"[{COMMAS}][^{COMMAS}]+$")
SMALLEST_SIZE, SMALLEST_SHARE = 6, 0.05  # An affix has at least this size, and occurs on this share of the lines.
WHOLE_SIZE = 0.7  # of the references' size, from which a text counts as a whole sentence


class Evidence(NamedTuple):
    share_known: float  # the median, over the lines on which the text occurs
    may_translate: bool


DOES_NOT_RECUR = Evidence(1.0, True)


def _key(text: str) -> str:
    return text.strip(' .!?:。！？：*"“”').lower()


class Boilerplate:
    """Texts that recur on several lines, although those lines' references do not have them."""

    def __init__(self, lines: int, one_language: bool) -> None:
        self._fewest = 2 if lines < SMALL_RUN else 3
        self._one_language = one_language
        self._lines: dict[str, list[Line]] = defaultdict(list)
        self._evidence: dict[str, Evidence] = {}

    def add(self, texts: Iterable[str], line: Line) -> None:
        for key in set(map(_key, texts)):
            lines = self._lines[key]
            if len(lines) < MOST_KEPT and all(other.source != line.source for other in lines):
                lines.append(line)

    def includes(self, text: str) -> bool:
        """Judged over all its lines, so a photo's description counts even on the one line that it fits."""
        return self._evidence_on(text).share_known < KNOWN

    def is_unrelated(self, text: str) -> bool:
        """A weaker test than `includes`, for lines made from a template, which all share much of their text."""
        return self._evidence_on(text).share_known < ALL_KNOWN

    def translates_nothing(self, text: str) -> bool:
        """Whether it is boilerplate that resembles none of the lines for which it was written."""
        return self.includes(text) and not self._evidence_on(text).may_translate

    def _evidence_on(self, text: str) -> Evidence:
        key = _key(text)
        lines = self._lines.get(key, [])
        if len(lines) < self._fewest:
            return DOES_NOT_RECUR
        if key not in self._evidence:
            expectations = [Expectation(line, self._one_language) for line in lines]
            words = words_in(key)
            ngrams = ngrams_of(words)
            may_be_chance = size_of(words) < SHORT_SIZE and len(lines) < FEWEST_IF_SHORT
            self._evidence[key] = Evidence(
                share_known=median(expected.share_known(ngrams) for expected in expectations),
                may_translate=may_be_chance
                or any(expected.resemblance(ngrams) >= GOOD_FIT for expected in expectations),
            )
        return self._evidence[key]


class CannedResponses:
    """Whole responses that recur and translate nothing: a refusal in any language, or a description of the photo.

    If the model hardly ever translates well, a recurring text may be its best attempt, and only descriptions count.
    """

    def __init__(self, boilerplate: Boilerplate, lines: Sequence[tuple[Expectation, Collection[str]]]) -> None:
        self._boilerplate = boilerplate
        self._is_usual_wording: dict[str, bool] = {}
        attempts = [
            (expected, ngrams_of(words_in(text)))
            for expected, texts in lines
            for text in texts
            if not boilerplate.translates_nothing(text)
        ]
        self._translations = [ngrams for expected, ngrams in attempts if expected.resemblance(ngrams) >= FAINT_SIGN]
        self._can_translate = 2 * len(self._translations) > len(attempts)

    def include(self, text: str, expected: Expectation) -> bool:
        if not self._boilerplate.is_unrelated(text):
            return False
        if describes_the_photo(text, expected):
            return True
        return (
            self._can_translate and self._boilerplate.translates_nothing(text) and not self._is_like_a_translation(text)
        )

    def _is_like_a_translation(self, text: str) -> bool:
        """Lines made from a template may all get one translation, in other words than the references'."""
        if text not in self._is_usual_wording:
            ngrams = ngrams_of(words_in(text))
            self._is_usual_wording[text] = any(
                similarity(ngrams, other) >= SAME_WORDING for other in self._translations
            )
        return self._is_usual_wording[text]


class Affixes:
    """Boilerplate that no colon or full stop sets apart, as in "Going by the photo, she walks her dog"."""

    def __init__(self, lines: Sequence[tuple[Expectation, Collection[str]]]) -> None:
        prefixes: dict[str, set[str]] = defaultdict(set)
        suffixes: dict[str, set[str]] = defaultdict(set)
        for expected, texts in lines:
            for prefix, suffix in chain(_surroundings(expected, texts), _remark_clauses(expected, texts)):
                prefixes[prefix].add(expected.line.source)
                suffixes[suffix].add(expected.line.source)
        fewest = max(2, SMALLEST_SHARE * len(lines))
        self._prefixes, self._suffixes = _frequent(prefixes, fewest), _frequent(suffixes, fewest)

    def removed_from(self, text: str, expected: Expectation) -> str:
        for prefix in self._prefixes:
            if text.startswith(prefix) and text[len(prefix) :].strip(STOPS) and _is_extraneous(prefix, expected):
                text = text[len(prefix) :]
                if prefix[0].isupper() and any(version[0].isupper() for version in expected.translations):
                    text = text[0].upper() + text[1:]
                break
        for suffix in self._suffixes:
            bare = text.rstrip(STOPS)
            if bare.endswith(suffix) and bare != suffix and _is_extraneous(suffix, expected):
                kept = bare.removesuffix(suffix)
                return kept if kept[-1] in STOPS else kept + text[len(bare) :]
        return text


def _frequent(sources: dict[str, set[str]], fewest: float) -> list[str]:
    return sorted((text for text in sources if text and len(sources[text]) >= fewest), key=len, reverse=True)


def _is_extraneous(affix: str, expected: Expectation) -> bool:
    words = words_in(affix)
    return size_of(words) >= SMALLEST_SIZE and expected.share_known(ngrams_of(words)) < KNOWN


def _surroundings(expected: Expectation, texts: Collection[str]) -> Iterator[tuple[str, str]]:
    """Where a text contains a reference or another text: its prefix and suffix, if they are set off or are remarks."""
    for outer, inner in product(texts, [*texts, *expected.translations]):
        whole, core = outer.rstrip(STOPS), inner.rstrip(STOPS)
        start = whole.find(core[1:], 1) - 1  # The first letter may have changed its case.
        if start < 0 or len(core) == len(whole) or whole[start].lower() != core[0].lower():
            continue
        if expected.fit_in_size(size_of(words_in(core))) < WHOLE_SIZE:
            continue
        prefix, suffix = whole[:start], whole[start + len(core) :]
        starts_anew = prefix.endswith(" ") and not whole[start].islower()
        if not (starts_anew or prefix.rstrip().endswith(tuple(COMMAS)) or expected.remarks_in(prefix)):
            prefix = ""
        goes_on_anew = suffix.startswith((*COMMAS, *STOPS.strip())) or (suffix[:1] == " " and suffix[1:2].isupper())
        if not (goes_on_anew or expected.remarks_in(suffix)):
            suffix = ""
        yield prefix, suffix


def _remark_clauses(expected: Expectation, texts: Collection[str]) -> Iterator[tuple[str, str]]:
    """Each text's first and last clause, if it is a remark and the rest is long enough to be the translation."""

    def if_removable(clause: re.Match[str] | None) -> str:
        if not clause or not expected.remarks_in(clause[0]) - WEAK_TOPICS:
            return ""
        rest = size_of(words_in(clause.string)) - size_of(words_in(clause[0]))
        return clause[0] if rest >= WHOLE_SIZE * min(expected.sizes) else ""

    for text in texts:
        yield if_removable(FIRST_CLAUSE.search(text)), if_removable(LAST_CLAUSE.search(text.rstrip(STOPS)))
