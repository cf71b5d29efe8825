"""Chooses the translation among an answer's parts, by their form and the model's habit. It sees no reference."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, pairwise
from statistics import fmean
from typing import NamedTuple

from mmtcheck.outputs.extraction.habit import FOREIGN, UNKNOWN, Habit, cues_of
from mmtcheck.outputs.extraction.parts import BLOCK_CUTS, ENCLOSED, ENDS_IN_COLON, STOPS, WITHIN_A_LINE, Part, Source
from mmtcheck.outputs.extraction.words import WEAK_TOPICS, Passage, markers_in, share_within, similarity, topics_in

MORE_PARTS = 2  # A span may have this many more parts than the source has.
# The costs of a span. The misfit of its size is the unit: one that is twice too long costs about 0.6.
HABIT, RELEVANT = 3.0, 0.6  # for the relevance that it lacks, up to the second figure
REMARK, COPY, REPEAT, PREFACE = 0.5, 0.6, 0.5, 3.0
LATER, UNFINISHED = 0.1, 0.5  # It follows other parts without a label, and perhaps breaks off.
LOST_MARK, NEW_MARK = 0.45, 0.3  # It lacks a kind of punctuation that the source has, or has an enclosure more.
UNLIKE_SOURCE = 0.6  # in one language
LABEL_COSTS = {"translation": -0.25, "language": -0.25, "photo": 0.3, "final": -0.25, "draft": 0.25}
CUT_COSTS = {"sentence": 0.1, "colon": 0.15, "dash": 0.12, "bracket": 0.1, "doubtful": 0.2, "echo": 0.4}
INNER_CUT_COSTS = {"line": 0.3, "break": 0.1}
# Two versions of a translation are this close in wording and size, unless the habit leaves no doubt.
SAME_WORDING, SAME_SIZE = 0.5, 0.6
REWORDED = 0.65  # the similarity to a draft that a correction has, and a description seldom
RESTATED = 0.7  # the share of a translation that a remark has if it says it all again


class Choice(NamedTuple):
    """The text to score, and what else could be: a probable draft, an alternative, and a more cautious cut."""

    text: str
    draft: str = ""
    alternative: str = ""
    cautious: str = ""
    quotes_source: bool = False


@dataclass(frozen=True, eq=False)
class Span(Passage):
    """Consecutive parts, or quoted ones within the part `around`. `start` and `end` count the answer's parts."""

    parts: Sequence[Part]
    start: int
    end: int
    around: Part | None = None
    relevance: float = 0.0
    is_in_known_place: bool = False

    @property
    def quoted(self) -> list[Part]:
        return [quoted for part in self.parts for quotation in part.quotations for quoted in quotation]

    @property
    def cut(self) -> str:
        return (self.around or self.parts[0]).before


def choose(parts: Sequence[Part], source: Source, habit: Habit) -> Choice:
    spans = sorted(_spans(parts, source, habit), key=lambda span: _cost(span, source, habit))
    if not spans or _speaks_of(source, spans[0]):
        return Choice("")
    versions = sorted(_versions(spans, source), key=lambda span: span.start)
    remarks = [span for span in versions if _is_remark(span, spans[0], source)]
    versions = [span for span in versions if not _is_remark(span, spans[0], source)]
    versions = [span for span in versions if "draft" not in _markers(span)] or versions[-1:]
    final, draft, alternative = versions[0], None, None
    for previous, span in pairwise(versions):
        between = parts[previous.end : span.start]
        is_in_doubt = span.is_in_known_place and span.relevance < UNKNOWN
        if is_in_doubt or _markers(span) == {"alternative"} or span.cut == "slash":
            alternative = alternative or span
        elif "final" in _markers(span).union(*(markers_in(part.text) for part in between)):
            final, draft, alternative = span, None, None
        elif "final" not in _markers(final) and _probably_corrects(span, final, not between, habit):
            final, draft, alternative = span, draft or final, None
        else:
            alternative = alternative or span
    # A later remark that says it all again may be the correction, which leaves the same doubt as a draft does.
    draft = draft or next((span for span in remarks if span.start > final.start), None)
    text, drafted, offered = (_text_of(span, source) if span else "" for span in (final, draft, alternative))
    return Choice(text, drafted, offered, quotes_source="echo" in (final.parts[0].before, final.parts[-1].after))


def _speaks_of(source: Source, span: Span) -> bool:
    """Whether it is the source, quoted in a sentence that goes on."""
    if not span.around or span.words != source.words:
        return False
    return span.around.after == "doubtful" or span.around.words[-len(span.words) :] != span.words


def _spans(parts: Sequence[Part], source: Source, habit: Habit) -> Iterator[Span]:
    cues = dict(cues_of(parts))

    def runs(among: Sequence[Part]) -> Iterator[Span]:
        relevance = [habit.relevance(cues[part]) for part in among]
        for start, first in enumerate(among):
            text = ""
            for end, part in enumerate(among[start : start + source.length + MORE_PARTS], start + 1):
                if text and part.before in BLOCK_CUTS and not source.marks[part.before]:
                    break
                text += part.gap + part.text if text else part.text
                own = among[start:end]
                # Among as many parts as the source has, one may translate a template, which fits every line alike.
                fit = fmean(relevance[start:end]) if len(own) <= source.length else min(relevance[start:end])
                yield Span(text, own, start, end, None, fit, habit.knows_place(cues[first]))

    yield from runs(parts)
    for number, part in enumerate(parts):
        for quotation in part.quotations:
            yield from (replace(span, start=number, end=number + 1, around=part) for span in runs(quotation))


def _cost(span: Span, source: Source, habit: Habit) -> float:
    first, last = span.parts[0], span.parts[-1]
    edges = [first.before, last.after]
    inner = Counter(part.after for part in span.parts[:-1]) + Counter(enclosed=len(ENCLOSED.findall(span.text)))
    cost = habit.misfit(span.size, source) + HABIT * max(0.0, RELEVANT - max(0.0, span.relevance))
    cost += sum(CUT_COSTS.get(kind, 0.0) for kind in edges) + sum(INNER_CUT_COSTS.get(kind, 0.0) for kind in inner)
    cost += LOST_MARK * any(inner[kind] < source.marks[kind] for kind in [*edges, "enclosed" if span.around else ""])
    cost += NEW_MARK * (inner["enclosed"] > source.marks["enclosed"])
    cost += sum(_remark_cost(part, source) for part in span.parts)
    if signs := LABEL_COSTS.keys() & (topics_in(first.label) - source.topics | markers_in(first.label)):
        cost += min(LABEL_COSTS[sign] for sign in signs)
    if span.start and not first.label:
        cost += UNFINISHED if not last.after and span.text[-1].isalnum() and first.before == "sentence" else LATER
    if last.is_label and not ENDS_IN_COLON.search(source.text):
        cost += PREFACE
    if len(span.parts) > source.length and span.size > habit.size_for(source):
        cost += REPEAT * any(_are_alike(*pair) for pair in combinations(span.parts, 2))
    if source.one_language and source.words:
        cost += UNLIKE_SOURCE * (1 - similarity(span.ngrams, source.ngrams))
    return cost + COPY * any(text.words == source.words for text in [span, *span.parts, *span.quoted])


def _remark_cost(part: Part, source: Source) -> float:
    topics = part.topics - source.topics
    return REMARK if topics - WEAK_TOPICS else REMARK / 2 if topics else 0.0


def _are_alike(first: Passage, second: Passage, wording: float = SAME_WORDING) -> bool:
    shorter, longer = sorted([first.size, second.size])
    return shorter >= SAME_SIZE * longer and similarity(first.ngrams, second.ngrams) >= wording


def _lead(span: Span) -> str:
    """A first word that is a marker, as in "Actually, she ..." and "or She ..."."""
    word, _, rest = span.text.partition(" ")
    is_set_off = word.endswith(",") or (word.islower() and rest[:1].isupper())
    return word if span.start and is_set_off and markers_in(word) else ""


def _markers(span: Span) -> frozenset[str]:
    """A label marks only what follows it at once: a description may come after the final translation."""
    label = "" if span.cut in WITHIN_A_LINE else span.parts[0].label
    before_quotation = span.around.text.partition(span.text)[0][-40:] if span.around else ""
    return markers_in(f"{label} {before_quotation} {_lead(span)}")


def _versions(spans: Sequence[Span], source: Source) -> Iterator[Span]:
    """The best span, and the others that translate the line too."""
    taken = set[Part]()
    for span in spans:
        is_free = taken.isdisjoint([span.around, *span.parts, *span.quoted])
        if span is spans[0] or (is_free and _is_version(span, spans[0], source)):
            taken.update(span.parts)
            yield span


def _is_version(span: Span, best: Span, source: Source) -> bool:
    """Under the right photo a description may be worded like the translation, so the habit goes before the wording."""
    if span.parts[-1].is_label:
        return False
    if "draft" in _markers(best) and "final" in _markers(span):
        return 2 * span.size >= best.size
    if span.words == source.words:
        return False
    if span.relevance < FOREIGN:
        return not span.is_in_known_place and "final" in _markers(span) and _are_alike(span, best)
    if _is_remark(span, best, source):
        return share_within(best.ngrams, span.ngrams) >= RESTATED
    is_offered = span.cut == best.cut == "item" or "slash" in (span.cut, best.cut) or "alternative" in _markers(best)
    if span.is_in_known_place and (is_offered or (span.relevance >= RELEVANT and 2 * span.size >= best.size)):
        return True
    return _are_alike(span, best, 0.0 if _markers(span) else SAME_WORDING)


def _is_remark(span: Span, best: Span, source: Source) -> bool:
    return bool(span.topics - best.topics - source.topics - WEAK_TOPICS) and "final" not in _markers(span)


def _probably_corrects(later: Span, earlier: Span, follows_at_once: bool, habit: Habit) -> bool:
    """Only in a place where the model is known to translate. Items of a list, one after the other, are alternatives."""
    is_listed = follows_at_once and (later.cut == "item" or later.start == earlier.start)
    # A description of a partner's photo fits the line as well as a correction, but is worded less like the draft.
    may_describe = habit.is_from_partners and similarity(later.ngrams, earlier.ngrams) < REWORDED
    return later.is_in_known_place and (habit.repeats_itself or not (is_listed or may_describe))


def _text_of(span: Span, source: Source) -> str:
    """A quotation within a sentence is spelt as a sentence, or a change of wrapping would count as a difference."""
    text = span.text.removeprefix(_lead(span))
    if span.around and text[-1].isalnum() and span.around.text[-1] in STOPS and source.text.endswith(tuple(STOPS)):
        text = (text[0].upper() + text[1:] if source.text[0].isupper() else text) + span.around.text[-1]
    return source.tidied(text)
