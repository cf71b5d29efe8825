"""Learns where a model puts its translation, from its answers under wrong photos.

Only there can the references tell a translation from a description of the photo. What is learnt is about an answer's
form, so it applies alike to every answer, whichever photo was shown.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from statistics import fmean, median
from typing import TypeVar

import regex

from mmtcheck.outputs.extraction.expectation import Expectation
from mmtcheck.outputs.extraction.parts import ENCLOSED, STOPS, Part, Source
from mmtcheck.outputs.extraction.words import Passage

COMMA = regex.compile(r"[,;،] |[，、；] ?|(?<=\p{Thai}) ")  # Thai ends a clause with a space.
EXAMPLES, OTHER_LINES = 200, 6  # answers to learn from, and lines that show how well each fits by chance
LEAST_FIT = 0.03  # above chance. If the answers' best parts fit less, there is nothing to learn.
UNKNOWN, SHRINKAGE, ROUNDS = 0.5, 0.5, 8  # of the ridge regression: its prior, its penalty and its passes
SIZE_NOISE = 12  # is added to sizes that are compared, as those of short sentences vary more
FOREIGN = 0.3  # A text with less relevance does not translate its line.
MOST_CLAUSES = 12  # that are kept of a text that is cut at a comma
OTHER_COMMAS, NO_CUT = 0.1, 0.25  # costs: of other commas than the source has, and of not cutting where all others are

Cues = list[Hashable]
Item = TypeVar("Item")


def cues_of(parts: Sequence[Part]) -> Iterator[tuple[Part, Cues]]:
    """For each part, quoted ones too, what could show that it is the translation.

    Tuples are about its place, and the first two say it exactly. Strings are its wording.
    """
    layout = " ".join(part.after for part in parts)
    total, number = sum(not part.is_label for part in parts), 0
    for index, part in enumerate(parts):
        place: Cues = [(layout, index), ("label", part.label or (layout, index)), (part.before, part.after)]
        if not part.is_label:
            place += [("from the start", number), ("from the end", total - number)]
            number += 1
        frame = ENCLOSED.sub("", part.text)
        yield part, [*place, frame or part.text, " ".join(part.words[:3])]
        for order, quotation in enumerate(part.quotations):
            for step, quoted in enumerate(quotation):
                yield quoted, [("quoted", order, step, cue) for cue in [*place, frame]]


class Habit:
    """`answers` were given under wrong photos. With none, it knows nothing, and the form of an answer decides."""

    def __init__(self, answers: Sequence[tuple[str, Expectation]], is_from_partners: bool) -> None:
        self.is_from_partners = is_from_partners
        self._weights: dict[Hashable, float] = {}
        self._size_ratio, self._usual_size, self._usual_fit = 1.0, 0.0, 0.0
        self._keeps_end: bool | None = None  # which side of a comma translates. None if both do.
        self._always_adds, self._stock_clause = False, ""
        answers = [(text, expected) for text, expected in answers if expected.translations]
        lines = _spread(list({expected.source.text: expected for _, expected in answers}.values()), EXAMPLES)
        self._other_lines = _spread(lines, OTHER_LINES)
        divisible = [(text, own) for text, own in answers if COMMA.search(text) or not own.source.is_plain(text)]
        self.examples = [(own.source.parts_in(text), own) for text, own in _spread(divisible, EXAMPLES)]
        self._share_divisible = len(divisible) / max(1, len(answers))
        self.repeats_itself = 10 * sum(_has_a_part_twice(parts) for parts, _ in self.examples) > len(self.examples)
        if self.examples:
            sizes = {own.source: fmean(version.size for version in own.versions) for own in lines}
            self._size_ratio = median([size / source.size for source, size in sizes.items() if source.size] or [1.0])
            self._usual_size = median(sizes.values())
            self._learn_places()

    def size_for(self, source: Source) -> float:
        """The size that its translation should have, or 0 if that is unknown."""
        return self._size_ratio * source.size or self._usual_size

    def misfit(self, size: int, source: Source) -> float:
        wanted = self.size_for(source)
        return abs(math.log((size + SIZE_NOISE) / (wanted + SIZE_NOISE))) if wanted else 0.0

    def relevance(self, cues: Cues) -> float:
        """About 1 if parts with these cues translate their line, and about 0 if they do not."""
        return UNKNOWN + sum(self._weights.get(cue, 0.0) for cue in cues)

    def knows_place(self, cues: Cues) -> bool:
        return any(cue in self._weights for cue in cues[:2])

    def _fit(self, text: Passage, expected: Expectation) -> float:
        """Above chance, since on lines that are made from a template any description fits well."""
        others = [other for other in self._other_lines if other.source.text != expected.source.text]
        return expected.share_known(text) - fmean([other.share_known(text) for other in others] or [0.0])

    def _learn_places(self) -> None:
        """A ridge regression of each part's fit on its cues. A cue counts if it occurs for several sources."""
        fits, best_fits = list[float](), []
        rows, sources = defaultdict(list), defaultdict(set)
        for parts, expected in self.examples:
            own = {part: (cues, self._fit(part, expected)) for part, cues in cues_of(parts)}
            long_enough = min(self.size_for(expected.source), max((part.size for part in own), default=0)) / 2
            best_fits.append(max((fit for part, (_, fit) in own.items() if part.size >= long_enough), default=0.0))
            for cues, fit in own.values() if len(own) > 1 else ():
                for cue in set(cues):
                    rows[cue].append(len(fits))
                    sources[cue].add(expected.source.text or expected.translations[0])
                fits.append(fit)
        if fmean(best_fits) < LEAST_FIT:
            return
        self._usual_fit = fmean(best_fits)
        errors = [min(1.5, max(-0.5, fit / self._usual_fit)) - UNKNOWN for fit in fits]
        known = sorted((cue for cue in rows if len(sources[cue]) > 1), key=lambda cue: -len(rows[cue]))
        # Wording explains only what the place leaves over, and only counts against a part: it may be a description's.
        wordings = [cue for cue in known if isinstance(cue, str)]
        for cue in [cue for cue in known if not isinstance(cue, str)] * ROUNDS + wordings:
            weight = self._weights.get(cue, 0.0)
            step = (sum(errors[row] for row in rows[cue]) - SHRINKAGE * weight) / (len(rows[cue]) + SHRINKAGE)
            step = min(0.0, step) if isinstance(cue, str) else step
            self._weights[cue] = weight + step
            for row in rows[cue]:
                errors[row] -= step

    def learn_commas(self, chosen: Sequence[tuple[str, Expectation]]) -> None:
        """From the texts that were chosen in `examples`: whether a comma joins something else to the translation."""
        if not self._usual_fit:
            return
        most, learnt = max(2.0, 0.03 * len(chosen)), (self._keeps_end, False, "")
        for keeps_end in (False, True):
            outermost, surplus, added = [], [], Counter[str]()
            for text, expected in chosen:
                cuts = _cuts(text, keeps_end)
                rests = [rest for kept, rest in cuts[:-1] if self._is_added(kept, rest, expected)]
                added.update(rests)
                outermost.append(len(cuts) > 1 and cuts[-2][1] in rests)
                if Passage(rest := self._best(cuts, expected.source)[1]).size >= self.size_for(expected.source) / 3:
                    surplus.append(rest in rests)
            always = self._share_divisible > 0.9 and fmean(outermost) > 0.7
            count = sum(outermost if always else surplus)
            if count >= most and (always or fmean(surplus) >= 0.5):
                stock = max((rest for rest in added if added[rest] > max(2, 0.6 * count)), key=len, default="")
                most, learnt = count, (keeps_end, always, stock)
        self._keeps_end, self._always_adds, self._stock_clause = learnt

    def _is_added(self, kept: str, rest: str, expected: Expectation) -> bool:
        fit = self._fit(Passage(kept), expected)
        return fit > FOREIGN * self._usual_fit and self._fit(Passage(rest), expected) < FOREIGN * fit

    def _best(self, cuts: Sequence[tuple[str, str]], source: Source) -> tuple[str, str]:
        commas = len(COMMA.findall(source.text))
        costs = [self.misfit(Passage(cut[0]).size, source) + OTHER_COMMAS * (n != commas) for n, cut in enumerate(cuts)]
        costs[-1] += NO_CUT * self._always_adds
        return cuts[costs.index(min(costs))]

    def trimmed(self, text: str, source: Source) -> tuple[str, str]:
        """Cut at the comma at which the size fits the source, and at the first that leaves half of that size."""
        if self._keeps_end is None or len(cuts := _cuts(text, self._keeps_end)) == 1:
            return text, text
        if self._stock_clause:
            text = next((kept for kept, rest in cuts if rest == self._stock_clause), text)
            return text, text
        best, _ = self._best(cuts, source)
        return best, next(kept for kept, _ in cuts if kept == best or 2 * Passage(kept).size >= self.size_for(source))


def _cuts(text: str, keeps_end: bool) -> list[tuple[str, str]]:
    """What is kept and the rest, from one clause up to the whole. What is kept has the whole's capital and stop."""
    commas, cuts = list(COMMA.finditer(text)), []
    for comma in (commas[::-1] if keeps_end else commas)[:MOST_CLAUSES]:
        start, end = text[: comma.start()], text[comma.end() :]
        if keeps_end:
            cuts.append((end[:1].upper() + end[1:] if text[0].isupper() else end, start))
        else:
            cuts.append((start.rstrip(f" {STOPS}") + text[len(text.rstrip(f" {STOPS}")) :], end))
    return [*cuts, (text, "")]


def _has_a_part_twice(parts: Sequence[Part]) -> bool:
    texts = [part.text for part in parts if not part.is_label]
    return len(set(texts)) < len(texts)


def _spread(items: Sequence[Item], most: int) -> Sequence[Item]:
    return items if len(items) <= most else [items[number * len(items) // most] for number in range(most)]
