"""Wrapping that no colon or full stop sets apart, as in "Going by the photo, she walks her dog"."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import chain, product

from mmtcheck.text.answers.likeness import grams_of, size_of, words_in
from mmtcheck.text.answers.recurrence import KNOWN
from mmtcheck.text.answers.remarks import COMMONPLACE
from mmtcheck.text.answers.sentence import Sentence

STOPS, COMMAS = " .!?。！？।", ",;，、；،"
FIRST_CLAUSE = re.compile(f"^[^{COMMAS}]+[{COMMAS}] *")
LAST_CLAUSE = re.compile(f"[{COMMAS}][^{COMMAS}]+$")
SMALLEST_SIZE, SMALLEST_SHARE, WHOLE_SIZE = 6, 0.05, 0.7


class Frames:
    """Openings and endings that recur around whole sentences, and are not in the references."""

    def __init__(self, lines: Sequence[tuple[Sentence, Collection[str]]]) -> None:
        openings: dict[str, set[str]] = defaultdict(set)
        endings: dict[str, set[str]] = defaultdict(set)
        for sentence, texts in lines:
            for opening, ending in chain(_surroundings(sentence, texts), _spare_clauses(sentence, texts)):
                openings[opening].add(sentence.line.source)
                endings[ending].add(sentence.line.source)
        fewest = max(2, SMALLEST_SHARE * len(lines))
        self._openings, self._endings = _frequent(openings, fewest), _frequent(endings, fewest)

    def removed_from(self, text: str, sentence: Sentence) -> str:
        for opening in self._openings:
            if text.startswith(opening) and text[len(opening) :].strip(STOPS) and _is_foreign(opening, sentence):
                text = text[len(opening) :]
                if opening[0].isupper() and any(version[0].isupper() for version in sentence.translations):
                    text = text[0].upper() + text[1:]
                break
        for ending in self._endings:
            bare = text.rstrip(STOPS)
            if bare.endswith(ending) and bare != ending and _is_foreign(ending, sentence):
                kept = bare.removesuffix(ending)
                return kept if kept[-1] in STOPS else kept + text[len(bare) :]
        return text


def _frequent(sources: dict[str, set[str]], fewest: float) -> list[str]:
    return sorted((text for text in sources if text and len(sources[text]) >= fewest), key=len, reverse=True)


def _is_foreign(frame: str, sentence: Sentence) -> bool:
    words = words_in(frame)
    return size_of(words) >= SMALLEST_SIZE and sentence.share_known(grams_of(words)) < KNOWN


def _surroundings(sentence: Sentence, texts: Collection[str]) -> Iterator[tuple[str, str]]:
    """What stands before and after a reference or another answer, if it is set off or is a remark."""
    for outer, inner in product(texts, [*texts, *sentence.translations]):
        whole, core = outer.rstrip(STOPS), inner.rstrip(STOPS)
        start = whole.find(core[1:], 1) - 1  # The first letter may have changed its case.
        if start < 0 or len(core) == len(whole) or whole[start].lower() != core[0].lower():
            continue
        if sentence.fit_in_size(size_of(words_in(core))) < WHOLE_SIZE:
            continue
        opening, ending = whole[:start], whole[start + len(core) :]
        starts_anew = opening.endswith(" ") and not whole[start].islower()
        if not (starts_anew or opening.rstrip().endswith(tuple(COMMAS)) or sentence.remarks_in(opening)):
            opening = ""
        goes_on_anew = ending.startswith((*COMMAS, *STOPS.strip())) or (ending[:1] == " " and ending[1:2].isupper())
        if not (goes_on_anew or sentence.remarks_in(ending)):
            ending = ""
        yield opening, ending


def _spare_clauses(sentence: Sentence, texts: Collection[str]) -> Iterator[tuple[str, str]]:
    """A first or last clause that speaks of the task, and without which the sentence is whole."""

    def spare(clause: re.Match[str] | None) -> str:
        if not clause or not sentence.remarks_in(clause[0]) - COMMONPLACE:
            return ""
        rest = size_of(words_in(clause.string)) - size_of(words_in(clause[0]))
        return clause[0] if rest >= WHOLE_SIZE * min(sentence.sizes) else ""

    for text in texts:
        yield spare(FIRST_CLAUSE.search(text)), spare(LAST_CLAUSE.search(text.rstrip(STOPS)))
