"""Lists the spans of a response that could be the translation, and chooses one."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

import regex

from mmtcheck.outputs.extraction.boilerplate import Boilerplate
from mmtcheck.outputs.extraction.expectation import Expectation
from mmtcheck.outputs.extraction.spans import ECHO, ENCLOSED, QUOTATION_MARKS, Part, Passage, Span, blocks_of, spans_of
from mmtcheck.outputs.extraction.words import (
    WEAK_TOPICS,
    share_within,
    similarity,
    size_ratio,
)

# One sentence of words, commas and hyphens: most responses, which need no segmenting.
PLAIN = regex.compile(r"[\p{L}\p{N}](?:[\p{L}\p{M}\p{N},;，、]++|[ '’-](?=[\p{L}\p{N},]))*+ ?[.!?。！？।]?")
MORE_PARTS = 3  # A span may have this many more parts than the line has.
_OPENING = regex.compile(rf"(?r)(?:[{QUOTATION_MARKS}(（] ?)*$")
_CLOSING = regex.compile(rf" ?[.!?。！？]*(?: ?[{QUOTATION_MARKS})）])*")

# A span's bonuses and costs, in units of its fit to the references, which runs from 0 to 1.
SIZE = 0.3  # It is as long as the references.
AGREEMENT = 0.5  # The line's other responses hold it too.
GIVEN_PLAINLY = 0.3  # It is the whole of another response.
USUAL_PLACE = 0.4  # It stands where the translation does in other responses of this layout.
BOILERPLATE, UNRELATED, REMARK = 0.45, 0.35, 0.25  # for each part that is one
COPY = 0.35  # It is the source.
PREFACE = 1.0  # It ends in a colon.
LOST_MARK = 0.45  # It is cut at punctuation that the line has too.
REPEAT = 0.4  # It has the same part twice.
ASIDE = 0.15  # It ends in a parenthesis.
CUT_COSTS = {
    "sentence": 0.06,
    "colon": 0.08,
    "dash": 0.1,
    "enclosed": 0.1,
    "bracket": 0.14,
    "doubtful": 0.16,
    "echo": 0.3,
}
INNER_CUT_COSTS = {"item": 0.4, "paragraph": 0.25, "line": 0.15, "break": 0.04}
# A cut within a line costs more where what is left hardly fits, so that a poor translation stays whole.
GOOD_FIT, BLIND_CUT = 0.5, 0.2
WITHIN_A_SENTENCE = ("colon", "dash", "bracket", "doubtful")
MOSTLY_KNOWN = 0.7  # A part that shares this much with the references is no remark.
# Two spans this close in wording, size and score are alternative translations.
ALTERNATIVE_SIMILARITY, ALTERNATIVE_SIZE, ALTERNATIVE_MARGIN = 0.4, 0.7, 0.15
FEWEST_FOR_A_LAYOUT = 4  # responses, before their layout has a usual place


@dataclass(frozen=True)
class ParsedResponse(Passage):
    """`text` is without markup and quotations of the prompt. A plain response has no spans, as it is taken whole."""

    spans: Sequence[Span] = ()

    @cached_property
    def _parts(self) -> list[Part]:
        return [span.parts[0] for span in self.spans if len(span.parts) == 1 and not span.around]

    @property
    def layout(self) -> tuple[str, ...]:
        """The kinds of its cuts, in order."""
        return tuple(part.after for part in self._parts) if self.spans else ()

    def place_of(self, span: Span) -> int:
        return self._parts.index(span.around or span.parts[0])

    def texts(self) -> list[str]:
        """The texts that might be boilerplate."""
        if not self.spans:
            return [self.text]
        on_one_line = [span.text for span in self.spans if "\n" not in span.text]
        return on_one_line + [part.unquoted for part in self._parts]


def parse(response: str, expected: Expectation) -> ParsedResponse:
    response = response.strip()
    if response in expected.translations or (PLAIN.fullmatch(response) and not _has_source(response, expected)):
        return ParsedResponse(response)
    blocks = [_without_echoes(block, expected) for block in blocks_of(response, expected.all_text)]
    most_parts = MORE_PARTS + expected.marks.total() + 1
    spans = [span for block in blocks for span in spans_of(block, most_parts)]
    return ParsedResponse("\n".join(blocks), spans) if spans else ParsedResponse("")


def _bare_source(expected: Expectation) -> str:
    return expected.line.source.strip(f" .!?。！？{QUOTATION_MARKS}")


def _has_source(text: str, expected: Expectation) -> bool:
    """A source of one short word may well be a word of its translation."""
    source = _bare_source(expected)
    is_distinctive = " " in source or not source.isascii()
    return is_distinctive and len(source) > 3 and source.lower() in text.lower() and not expected.may_be_copied


def _without_echoes(block: str, expected: Expectation) -> str:
    """Removes the prompt and the source, leaving ECHO where the source stood within a sentence."""
    prompt = expected.line.prompt.strip()
    if len(prompt) > len(expected.line.source) + 2:
        block = block.replace(prompt, "\n\n")
    if not _has_source(block, expected):
        return block
    kept, *others = re.split(re.escape(_bare_source(expected)), block, flags=re.IGNORECASE)
    for following in others:
        before = _OPENING.sub("", kept)
        closing = _CLOSING.match(following)
        after = following[closing.end() :]
        is_quoted = before != kept
        is_in_a_sentence = before.rstrip(" ,，")[-1:].isalnum() or (is_quoted and after.lstrip(" ,，")[:1].isalnum())
        kept = before + (ECHO if is_in_a_sentence else "\n\n") + after
    return kept


class SpanChooser:
    """Picks the span that fits the line best, and has least boilerplate and fewest remarks."""

    def __init__(self, boilerplate: Boilerplate) -> None:
        self._boilerplate = boilerplate
        self._places: dict[tuple[str, ...], Counter[int]] = {}

    def learn_layouts(self, lines: Sequence[tuple[Expectation, Sequence[ParsedResponse]]]) -> None:
        """Counts where in each layout the translation stands.

        Under the right photo, a description may fit better than the translation. Under most photos it does not.
        """
        places: dict[tuple[str, ...], Counter[int]] = defaultdict(Counter)
        for expected, responses in lines:
            for parsed in responses:
                if len(parsed.layout) > 1:
                    places[parsed.layout][parsed.place_of(self.choose(parsed, expected, responses))] += 1
        self._places = {layout: counts for layout, counts in places.items() if counts.total() >= FEWEST_FOR_A_LAYOUT}

    def choose(self, parsed: ParsedResponse, expected: Expectation, responses: Sequence[ParsedResponse]) -> Span:
        """`responses` are all those to the line, this one included."""
        spans, others = parsed.spans, [other for other in responses if other is not parsed]
        if len(spans) == 1:
            return spans[0]
        # The part of each score that does not depend on the fit to the references.
        forms = [
            _agreement(span, parsed, expected, others)
            - _shape_cost(span, expected)
            - self._wording_cost(span, expected)
            for span in spans
        ]
        scores = [
            form + _fit(span, expected) - self._place_cost(span, parsed)
            for span, form in zip(spans, forms, strict=True)
        ]
        best = scores.index(max(scores))
        # Of two alternatives the first counts. Otherwise an ambiguous word would pick the one nearer the reference.
        for span, form in zip(spans[:best], forms, strict=False):
            is_as_good = form >= forms[best] - ALTERNATIVE_MARGIN and not self._boilerplate.is_unrelated(span.text)
            if is_as_good and _are_alternatives(span, spans[best], expected):
                return span
        return spans[best]

    def _wording_cost(self, span: Span, expected: Expectation) -> float:
        cost = sum(map(self._boilerplate_cost, span.parts))
        if span.inner_cuts and Counter(span.inner_cuts) <= expected.marks:
            cost /= 2  # The line has such parts too, so a recurring one may translate a template.
        return cost + sum(_remark_cost(part, expected) for part in span.parts)

    def _boilerplate_cost(self, part: Part) -> float:
        if self._boilerplate.includes(part.text) or self._boilerplate.includes(part.unquoted):
            return BOILERPLATE
        if part.after not in WITHIN_A_SENTENCE and self._boilerplate.is_unrelated(part.text):
            return UNRELATED
        return 0.0

    def _place_cost(self, span: Span, parsed: ParsedResponse) -> float:
        if not (places := self._places.get(parsed.layout)):
            return 0.0
        return USUAL_PLACE * (max(places.values()) - places[parsed.place_of(span)]) / places.total()


def _remark_cost(part: Part, expected: Expectation) -> float:
    topics = expected.remarks_in(part.text)
    if not topics or expected.share_known(part.ngrams) >= MOSTLY_KNOWN:
        return 0.0
    return REMARK if topics - WEAK_TOPICS else REMARK / 2


def _fit(span: Span, expected: Expectation) -> float:
    fit = expected.fit(span.ngrams)
    score = fit + SIZE * expected.fit_in_size(span.size)
    if expected.translations and CUT_COSTS.keys() & span.cuts and not expected.is_only_tested(span):
        score -= BLIND_CUT * max(0.0, 1 - fit / GOOD_FIT)
    return score


def _agreement(span: Span, parsed: ParsedResponse, expected: Expectation, others: Sequence[ParsedResponse]) -> float:
    if not others:
        return 0.0
    untested = span.ngrams - expected.tested
    score = AGREEMENT * fmean([share_within(untested, other.ngrams) for other in others])
    is_given_plainly = span.words != parsed.words and any(span.words == other.words for other in others)
    return score + GIVEN_PLAINLY if is_given_plainly else score


def _shape_cost(span: Span, expected: Expectation) -> float:
    cost = sum(CUT_COSTS.get(kind, 0.0) for kind in span.cuts) + sum(
        INNER_CUT_COSTS.get(kind, 0.0) for kind in span.inner_cuts
    )
    if _loses_a_mark(span, expected):
        cost += LOST_MARK
    if expected.is_preface(span.text):
        cost += PREFACE
    if expected.is_copied_in(span.words, span.ngrams):
        cost += COPY
    elif any(expected.is_copied_in(part.words, part.ngrams) for part in span.parts):
        cost += 2 * COPY
    has_repeats = len({part.words for part in span.parts}) < len(span.parts)
    if has_repeats and len(span.inner_cuts) > expected.marks.total():
        cost += REPEAT
    last = span.around or span.parts[-1]
    if last.before and last.text.startswith(("(", "（")) and not expected.marks["enclosed"]:
        cost += ASIDE
    return cost


def _loses_a_mark(span: Span, expected: Expectation) -> bool:
    """Whether it is cut at a colon, say, although the line has one too."""
    if not expected.marks.total():
        return False
    kept = span.inner_cuts + ["enclosed"] * len(ENCLOSED.findall(span.text))
    return any(kept.count(kind) < expected.marks[kind] for kind in span.cuts)


def _are_alternatives(first: Span, second: Span, expected: Expectation) -> bool:
    if not {first.around, *first.parts}.isdisjoint(second.parts) or second.around in first.parts:
        return False
    sizes = size_ratio(first.size, second.size)
    if first.parts[-1].after == second.parts[0].before == "item":
        return sizes >= ALTERNATIVE_SIZE / 2
    alike = max(
        similarity(first.ngrams - ignored, second.ngrams - ignored) for ignored in (frozenset(), expected.tested)
    )
    return sizes >= ALTERNATIVE_SIZE and alike >= ALTERNATIVE_SIMILARITY
