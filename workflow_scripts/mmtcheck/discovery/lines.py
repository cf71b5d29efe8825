"""A choice's uses as text: how its words are spelled, examples for a reader, and lines for a test set."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from mmtcheck.alignment.bitext import Bitext
from mmtcheck.discovery.choices import Choice
from mmtcheck.discovery.corpus import Corpus, characters_of
from mmtcheck.discovery.results import Example, NaturalLine
from mmtcheck.settings.languages import DOTLESS_I_LANGUAGES, in_lower_case
from mmtcheck.testsets.test_set import ALTERNATIVES
from mmtcheck.text.tokens import has_word

SPELLINGS_READ = 20
EXAMPLES = 6
SAME_ENDING = 10  # how much more a rival's form counts if it has the last letter of the right one, as plurals do
ARTICLE = re.compile(r"\b([Aa])n? $")
COMMONEST_TO_OTHERS = 2  # the most test lines with a choice's commonest translation, for each one with another


class Lines:
    """`is_open` says of each use whether the source leaves it open."""

    def __init__(self, corpus: Corpus, bitext: Bitext, choice: Choice, is_open: np.ndarray | None = None) -> None:
        self.corpus, self.choice, self._bitext = corpus, choice, bitext
        self._open = np.arange(len(choice.form_of)) if is_open is None else np.flatnonzero(is_open)
        self._labels = choice.labels
        self._spellings: dict[int, str] = {}

    @property
    def open_lines(self) -> np.ndarray:
        return self.choice.uses.lines[self._open]

    @cached_property
    def source(self) -> str:
        examples = map(self._example, range(min(SPELLINGS_READ, len(self._labels))))
        return _usual_spelling([(example.source, example.in_source) for example in examples], "")

    def spelling(self, form: int) -> str:
        if form not in self._spellings:
            examples = map(self._example, np.flatnonzero(self.choice.form_of == form)[:SPELLINGS_READ])
            uses = [(example.reference, example.in_reference) for example in examples]
            self._spellings[form] = _usual_spelling(uses, self.corpus.language)
        return self._spellings[form]

    def examples(self) -> list[list[Example]]:
        """For each translation, of different photos. They are drawn at random, so that they flatter no choice."""
        rng = np.random.default_rng(0)
        drawn = np.r_[rng.permutation(self._open), rng.permutation(len(self._labels))]
        by_photo: list[dict[str, int]] = [{} for _ in self.choice.translations]
        for use in drawn[self.choice.uses.lines[drawn] < self.corpus.choosing].tolist():
            if len(uses := by_photo[self._labels[use]]) < EXAMPLES:
                uses.setdefault(self.corpus.rows[self.choice.uses.lines[use]].image, use)
        return [list(map(self._example, uses.values())) for uses in by_photo]

    def for_testing(self, taken: Iterable[int]) -> dict[int, NaturalLine]:
        """By line, from those that are not `taken`. Always giving the commonest translation must not do well."""
        lines, testing = self.choice.uses.lines, self.corpus.testing
        is_free = (testing.start <= lines) & (lines < testing.stop) & ~np.isin(lines, list(taken))
        free = np.random.default_rng(0).permutation(self._open[is_free[self._open]])
        is_commonest = self._labels[free] == np.bincount(self._labels[free], minlength=1).argmax()
        commonest, others = free[is_commonest], free[~is_commonest]
        chosen = [*commonest[: COMMONEST_TO_OTHERS * len(others)], *others]
        return {int(lines[use]): self._test_line(use) for use in chosen}

    def _test_line(self, use: int) -> NaturalLine:
        source, reference, photo, _, place = self._example(use)
        right = self.choice.translations[self._labels[use]]
        other = self.spelling(self._rival_form(use))
        rival = with_word(reference, place, other, self.corpus.language)
        # A translation with the rival's word must not pass, as one with "门" would for "大门".
        forms = [self.spelling(form) for form in right if not has_word(other, self.spelling(form))]
        word = ALTERNATIVES.join(dict.fromkeys([self.spelling(self.choice.form_of[use]), *forms]))
        frequency = "rarer" if self._labels[use] else "commonest"
        return NaturalLine(source, reference, photo, word, rival, self.source, frequency)

    def _rival_form(self, use: int) -> int:
        """Of the other translations, the form that fits best: it is seen with the same neighbours, and ends alike."""
        uses, ids = self.choice.uses, self._bitext.target.ids
        before, after = ids[uses.target.starts - 1], ids.take(uses.target.ends, mode="clip")
        fit = 0.01 + (before == before[use]) + (after == after[use])
        is_rival = (self._labels != self._labels[use]) & (uses.lines < self.corpus.choosing)
        fits = np.bincount(self.choice.form_of, fit * is_rival)
        ending = self.spelling(self.choice.form_of[use])[-1]
        return max(
            np.flatnonzero(fits).tolist(), key=lambda f: fits[f] * (1 + SAME_ENDING * (self.spelling(f)[-1] == ending))
        )

    def _example(self, use: int) -> Example:
        uses = self.choice.uses
        row, places = self.corpus.rows[uses.lines[use]], []
        for sentence, text, spans in [
            (row.source, self._bitext.source, uses.source),
            (row.caption, self._bitext.target, uses.target),
        ]:
            first = text.starts[uses.lines[use]]
            places.append(characters_of(sentence, spans.starts[use] - first, spans.ends[use] - first))
        return Example(row.source, row.caption, row.image, *places)


def lines_to_test(choices: Sequence[Lines]) -> list[NaturalLine]:
    """In the corpus's order. A line with two choices tests the first."""
    by_line: dict[int, NaturalLine] = {}
    for lines in choices:
        by_line |= lines.for_testing(by_line)
    return [by_line[line] for line in sorted(by_line)]


def with_word(sentence: str, place: slice, word: str, language: str) -> str:
    """A wrong capital or a wrong English article would give the rival away."""
    before = sentence[: place.start]
    if not before and sentence[0].isupper():
        word = ("İ" if word[0] == "i" and language in DOTLESS_I_LANGUAGES else word[0].upper()) + word[1:]
    if language == "en":
        before = ARTICLE.sub(r"\1n " if word[0].lower() in "aeiou" else r"\1 ", before)
    return before + word + sentence[place.stop :]


def _usual_spelling(uses: Iterable[tuple[str, slice]], language: str) -> str:
    """A capital at the start of a sentence says nothing."""
    spellings = Counter(
        sentence[place] if place.start else in_lower_case(sentence[place], language) for sentence, place in uses
    )
    return max(spellings, key=spellings.__getitem__)
