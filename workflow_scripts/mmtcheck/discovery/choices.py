"""The alternatives among the translations of one source word or phrase."""

import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile

import numpy as np

from mmtcheck.alignment.bitext import EncodedText
from mmtcheck.discovery.uses import Spans, Uses

FEWEST_OF_A_FORM, FEWEST_OF_A_TRANSLATION = 5, 10
LEAST_SHARE = 0.03  # of the commonest translation's uses
MOST_FORMS = 12
MOST_TOGETHER = 0.4
SHORTEST_STEM = 3
LONGEST_ENDINGS = (2, 5)  # of the shorter form and of the longer one
Words = tuple[str, ...]


@dataclass(frozen=True)
class Choice:
    """Forms are numbered, and each of the `translations` lists its own. Both go from the commonest to the rarest.

    `form_of` has each use's form, and `whole` is all that the choice was taken from.
    """

    translations: Sequence[Sequence[int]]
    uses: Uses
    form_of: np.ndarray
    whole: "Forms"

    @property
    def labels(self) -> np.ndarray:
        """The number of each use's translation."""
        label_of = np.zeros(len(self.whole.counts), np.int64)
        for label, forms in enumerate(self.translations):
            label_of[list(forms)] = label
        return label_of[self.form_of]


@dataclass(frozen=True)
class Forms:
    """The uses of a word or phrase that have a common translation. `counts` are each form's in the choosing lines."""

    uses: Uses
    form_of: np.ndarray
    counts: np.ndarray

    def between(self, translations: Sequence[Sequence[int]]) -> Choice:
        kept = np.isin(self.form_of, [form for forms in translations for form in forms])
        in_order = sorted(translations, key=lambda forms: -self.counts[list(forms)].sum())
        return Choice(in_order, self.uses.take(kept), self.form_of[kept], self)


def choices_among(uses: Uses, target: EncodedText, choosing: int) -> Iterator[Choice]:
    """The choice between different words, and then for each word the choice between its forms."""
    patterns = _common_forms(uses, target, choosing)
    if len(patterns) < 2:
        return
    forms = [tuple(target.words[word] for word in pattern) for pattern in patterns]
    uses, form_of = _with_one_form(uses, target, patterns)
    counts = np.bincount(form_of[uses.lines < choosing], minlength=len(forms))
    words = _forms_by_word(forms, [form for form in np.argsort(-counts, kind="stable").tolist() if counts[form]])
    for translations in [words, *([[form] for form in word] for word in words)]:
        totals = [counts[forms].sum() for forms in translations]
        fewest = max(FEWEST_OF_A_TRANSLATION, LEAST_SHARE * max(totals, default=0))
        common = [forms for forms, total in zip(translations, totals, strict=True) if total >= fewest]
        if len(common) > 1:
            yield Forms(uses, form_of, counts).between(common)


def _common_forms(uses: Uses, target: EncodedText, choosing: int) -> list[list[int]]:
    """The commonest linked runs of words. Two that mostly stand in one sentence are no alternatives.

    That holds for a run within another, and for parts of one phrase, such as "football" and "player".
    """
    uses = uses.take(uses.lines < choosing)
    _, firsts, run_of, counts = np.unique(uses.target.keys(target.ids), True, True, True)
    fewest = max(FEWEST_OF_A_FORM, LEAST_SHARE * counts.max() / 3)
    patterns: list[list[int]] = []
    kept: list[tuple[np.ndarray, np.ndarray]] = []
    for run in np.lexsort((firsts, -counts))[: min(MOST_FORMS, (counts >= fewest).sum())]:
        pattern = target.ids[uses.target.starts[firsts[run]] : uses.target.ends[firsts[run]]].tolist()
        is_linked = run_of == run
        is_present = np.isin(uses.lines, uses.lines[_occurrences(pattern, target, uses.lines)[0]])
        together = [max(is_present[linked].mean(), present[is_linked].mean()) for linked, present in kept]
        if max(together, default=0) <= MOST_TOGETHER:
            patterns.append(pattern)
            kept.append((is_linked, is_present))
    return patterns


def _occurrences(pattern: Sequence[int], text: EncodedText, lines: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each time that one of the lines has these words, its index in `lines` and their place in the text."""
    room = (text.starts[lines + 1] - text.starts[lines] - len(pattern) + 1).clip(0)
    indexes = np.repeat(np.arange(len(lines)), room)
    places = np.arange(len(indexes)) + np.repeat(text.starts[lines] - np.cumsum(room) + room, room)
    for offset, word in enumerate(pattern):
        matches = text.ids[places + offset] == word
        indexes, places = indexes[matches], places[matches]
    return indexes, places


def _with_one_form(uses: Uses, target: EncodedText, patterns: Sequence[Sequence[int]]) -> tuple[Uses, np.ndarray]:
    """The uses whose line has one of the forms, once, where the links point. Also gives each one's form."""
    times, form_of, starts = np.zeros((3, len(uses.lines)), np.int64)
    for form, pattern in enumerate(patterns):
        indexes, places = _occurrences(pattern, target, uses.lines)
        times += np.bincount(indexes, minlength=len(times))
        form_of[indexes], starts[indexes] = form, places
    ends = starts + np.array(list(map(len, patterns)))[form_of]
    clear = (times == 1) & (starts < uses.target.ends) & (uses.target.starts < ends)
    return Uses(uses.lines, uses.source, Spans(starts, ends)).take(clear), form_of[clear]


def _forms_by_word(forms: Sequence[Words], order: Sequence[int]) -> list[list[int]]:
    words: list[list[int]] = []
    for form in order:
        if same := [word for word in words if any(are_forms_of_one_word(forms[form], forms[other]) for other in word)]:
            same[0].append(form)
        else:
            words.append([form])
    return words


def are_forms_of_one_word(first: Words, second: Words) -> bool:
    """Whether they differ only in endings and accents, as "Mann" and "Männern" do."""

    def agree(words: Sequence[str]) -> bool:
        plain = sorted(map(_without_accents, words), key=len)
        stem = len(list(takewhile(lambda letters: letters[0] == letters[1], zip(*plain, strict=False))))
        are_endings = all(len(word) - stem <= most for word, most in zip(plain, LONGEST_ENDINGS, strict=True))
        return plain[0] == plain[1] or (stem >= SHORTEST_STEM and are_endings)

    return len(first) == len(second) and all(map(agree, zip(first, second, strict=True)))


def _without_accents(word: str) -> str:
    return "".join(letter for letter in unicodedata.normalize("NFD", word) if not unicodedata.combining(letter))
