"""Of an answer's spans, the translation is the one that fits the sentence, and has least of the model's own words."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import fmean

from mmtcheck.text.answers.likeness import closeness, likeness, share_within
from mmtcheck.text.answers.parts import ENCLOSED, Part, Span
from mmtcheck.text.answers.reading import Reading
from mmtcheck.text.answers.recurrence import Recurrence
from mmtcheck.text.answers.remarks import COMMONPLACE
from mmtcheck.text.answers.sentence import Sentence

# All weights are in units of the fit to the references, which runs from 0 to 1.
SIZE = 0.3  # It is as long as the references.
AGREEMENT = 0.5  # The line's other answers hold it too.
GIVEN_PLAINLY = 0.3  # It is the whole of another answer.
HABIT = 0.4  # It stands where the translation does in other answers of this layout.
WRAPPING, STRAY, REMARK = 0.45, 0.35, 0.25
COPY, PREFACE, OWN_MARK, REPEAT, ASIDE = 0.35, 1.0, 0.45, 0.4, 0.15
CUT_COSTS = {
    "sentence": 0.06,
    "colon": 0.08,
    "dash": 0.1,
    "enclosed": 0.1,
    "bracket": 0.14,
    "doubtful": 0.16,
    "echo": 0.3,
}
JOINT_COSTS = {"item": 0.4, "paragraph": 0.25, "line": 0.15, "break": 0.04}
# A cut within a line costs more where what is left hardly fits, so that a poor translation stays whole.
GOOD_FIT, BLIND_CUT = 0.5, 0.2
WITHIN_A_SENTENCE = ("colon", "dash", "bracket", "doubtful")
MOSTLY_KNOWN = 0.7
TWIN_LIKENESS, TWIN_SIZE, TWIN_MARGIN = 0.4, 0.7, 0.15
FEWEST_FOR_A_HABIT = 4


class Chooser:
    def __init__(self, recurrence: Recurrence) -> None:
        self._recurrence = recurrence
        self._habits: dict[tuple[str, ...], Counter[int]] = {}

    def learn_habits(self, lines: Sequence[tuple[Sentence, Sequence[Reading]]]) -> None:
        """A description may fit better than the translation under the right photo, but not under most photos."""
        places: dict[tuple[str, ...], Counter[int]] = defaultdict(Counter)
        for sentence, readings in lines:
            for reading in readings:
                if len(reading.layout) > 1:
                    places[reading.layout][reading.place_of(self.choose(reading, sentence, readings))] += 1
        self._habits = {layout: own for layout, own in places.items() if own.total() >= FEWEST_FOR_A_HABIT}

    def choose(self, reading: Reading, sentence: Sentence, readings: Sequence[Reading]) -> Span:
        """`readings` are all those of the line."""
        spans, others = reading.spans, [other for other in readings if other is not reading]
        if len(spans) == 1:
            return spans[0]
        # The form owes nothing to how well a span matches the references.
        forms = [
            _shape(span, sentence) + _agreement(span, reading, sentence, others) - self._chatter(span, sentence)
            for span in spans
        ]
        scores = [
            form + _fit(span, sentence) - self._oddness(span, reading) for span, form in zip(spans, forms, strict=True)
        ]
        best = scores.index(max(scores))
        # Of two versions of the sentence the first counts, lest a tested word of which we do not know should decide.
        for span, form in zip(spans[:best], forms, strict=False):
            is_as_good = form >= forms[best] - TWIN_MARGIN and not self._recurrence.strays(span.text)
            if is_as_good and _are_twins(span, spans[best], sentence):
                return span
        return spans[best]

    def _chatter(self, span: Span, sentence: Sentence) -> float:
        recurring = sum(map(self._recurring, span.parts))
        if span.joints and Counter(span.joints) <= sentence.marks:
            recurring /= 2  # The sentence has such parts too, so this may be a template in the model's own words.
        return recurring + sum(_remark(part, sentence) for part in span.parts)

    def _recurring(self, part: Part) -> float:
        if self._recurrence.is_wrapping(part.text) or self._recurrence.is_wrapping(part.frame):
            return WRAPPING
        if part.after not in WITHIN_A_SENTENCE and self._recurrence.strays(part.text):
            return STRAY
        return 0.0

    def _oddness(self, span: Span, reading: Reading) -> float:
        if not (places := self._habits.get(reading.layout)):
            return 0.0
        return HABIT * (max(places.values()) - places[reading.place_of(span)]) / places.total()


def _remark(part: Part, sentence: Sentence) -> float:
    topics = sentence.remarks_in(part.text)
    if not topics or sentence.share_known(part.grams) >= MOSTLY_KNOWN:
        return 0.0
    return REMARK if topics - COMMONPLACE else REMARK / 2


def _fit(span: Span, sentence: Sentence) -> float:
    fit = sentence.fit(span.grams)
    score = fit + SIZE * sentence.fit_in_size(span.size)
    if sentence.translations and CUT_COSTS.keys() & span.cuts and not sentence.is_only_tested(span):
        score -= BLIND_CUT * max(0.0, 1 - fit / GOOD_FIT)
    return score


def _agreement(span: Span, reading: Reading, sentence: Sentence, others: Sequence[Reading]) -> float:
    if not others:
        return 0.0
    untested = span.grams - sentence.tested
    score = AGREEMENT * fmean([share_within(untested, other.grams) for other in others])
    is_given_plainly = span.words != reading.words and any(span.words == other.words for other in others)
    return score + GIVEN_PLAINLY if is_given_plainly else score


def _shape(span: Span, sentence: Sentence) -> float:
    cost = sum(CUT_COSTS.get(kind, 0.0) for kind in span.cuts) + sum(JOINT_COSTS.get(kind, 0.0) for kind in span.joints)
    if _loses_a_mark(span, sentence):
        cost += OWN_MARK
    if sentence.is_preface(span.text):
        cost += PREFACE
    if sentence.is_copied_in(span.words, span.grams):
        cost += COPY
    elif any(sentence.is_copied_in(part.words, part.grams) for part in span.parts):
        cost += 2 * COPY
    has_repeats = len({part.words for part in span.parts}) < len(span.parts)
    if has_repeats and len(span.joints) > sentence.marks.total():
        cost += REPEAT
    last = span.around or span.parts[-1]
    if last.before and last.text.startswith(("(", "（")) and not sentence.marks["enclosed"]:
        cost += ASIDE
    return -cost


def _loses_a_mark(span: Span, sentence: Sentence) -> bool:
    """Whether it is cut at a colon, say, although the sentence has one too."""
    if not sentence.marks.total():
        return False
    kept = span.joints + ["enclosed"] * len(ENCLOSED.findall(span.text))
    return any(kept.count(kind) < sentence.marks[kind] for kind in span.cuts)


def _are_twins(first: Span, second: Span, sentence: Sentence) -> bool:
    if not {first.around, *first.parts}.isdisjoint(second.parts) or second.around in first.parts:
        return False
    sizes = closeness(first.size, second.size)
    if first.parts[-1].after == second.parts[0].before == "item":
        return sizes >= TWIN_SIZE / 2
    alike = max(likeness(first.grams - unseen, second.grams - unseen) for unseen in (frozenset(), sentence.tested))
    return sizes >= TWIN_SIZE and alike >= TWIN_LIKENESS
