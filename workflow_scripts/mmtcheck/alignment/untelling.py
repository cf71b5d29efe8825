"""Sources that do not tell the gender, from real translations of English captions, which mostly do.

To keep only the lines without a gendered word would not do. Turkish says "child" for a boy and "girl" for a girl, so
"child" tells too. Whatever translates a gendered word and leans to one gender is therefore masked.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Generic, TypeVar

from scipy.stats import binom

from mmtcheck.alignment.hiding import MASK, Phrase, learn_phrases, mask
from mmtcheck.corpora.rows import Row
from mmtcheck.corpora.translators.neutralise import Neutraliser
from mmtcheck.text.gender import Entry, Gender, gender_of, words_of
from mmtcheck.text.tokens import TOKEN, tokens_of
from mmtcheck.text.word_lists import load_pronouns

# Shares of one gender, were both equally common.
EVEN_BELOW, TELLING_FROM = 0.75, 0.85
TELLING_BY_CHANCE = 0.02
SHORTEST_STEM = 3
START = "^"
Cue = TypeVar("Cue", bound=Hashable)


class Leanings(Generic[Cue]):
    """How the lines that have a cue divide between the genders."""

    def __init__(self, lines: Iterable[tuple[Gender | None, set[Cue]]]) -> None:
        self._lines = Counter[Gender]()
        self._with_cue = defaultdict[Cue, Counter[Gender]](Counter)
        for gender, cues in lines:
            if not gender:
                continue
            self._lines[gender] += 1
            for cue in cues:
                self._with_cue[cue][gender] += 1

    def _commoner(self, cue: Cue) -> tuple[Gender, float]:
        rates = {gender: count / self._lines[gender] for gender, count in self._with_cue[cue].items()}
        gender = max(rates, key=rates.__getitem__)
        return gender, rates[gender] / sum(rates.values())

    def even(self) -> set[Cue]:
        return {cue for cue in self._with_cue if self._commoner(cue)[1] < EVEN_BELOW}

    def telling(self) -> set[Cue]:
        found: set[Cue] = set()
        if len(self._lines) < len(Gender):
            return found
        for cue, counts in self._with_cue.items():
            gender, share = self._commoner(cue)
            if share >= TELLING_FROM and counts[gender] > 1:
                # Most captions are about men, which should not excuse a word that only they have.
                usual = min(self._lines[gender] / self._lines.total(), 0.5)
                if binom.sf(counts[gender] - 1, counts.total(), usual) < TELLING_BY_CHANCE:
                    found.add(cue)
        return found


def _words(source: str) -> set[str]:
    return {unit for unit in tokens_of(source) if not unit.isdigit()}


def _cues(source: str) -> set[Phrase]:
    """Each word. Also the first, and a mask's neighbours, in their places: they may agree with what is hidden."""
    units = [START]
    for piece in source.lower().split(MASK):
        units += [*TOKEN.findall(piece), MASK]
    units.pop()
    return {(unit,) for unit in units} | {pair for pair in pairwise(units) if MASK in pair or START in pair}


def untelling(rows: Sequence[Row], lexicon: Mapping[str, Entry]) -> list[str | None]:
    """For each row its source, masked where that is needed. None if the gender would still show, or it has none."""
    if _sources_are_english(rows):
        return [neutral for _, neutral in Neutraliser(lexicon).translate([row.source for row in rows])]
    genders = [gender_of(words_of(row.caption), lexicon) for row in rows]
    sources = _masked(rows, genders, lexicon)
    kept = {
        line: (gender, _cues(source))
        for line, (gender, source) in enumerate(zip(genders, sources, strict=True))
        if gender and source
    }
    # Once the lines with the German "eine █" have gone, "ein █" tells more than it did.
    while telling := Leanings(kept.values()).telling():
        kept = {line: (gender, cues) for line, (gender, cues) in kept.items() if telling.isdisjoint(cues)}
    return [source if line in kept else None for line, source in enumerate(sources)]


def _sources_are_english(rows: Sequence[Row]) -> bool:
    shared = sum(len(_words(row.source) & _words(row.caption)) for row in rows)
    return 2 * shared > sum(len(_words(row.caption)) for row in rows)


def _masked(rows: Sequence[Row], genders: Sequence[Gender | None], lexicon: Mapping[str, Entry]) -> list[str | None]:
    gendered = {word for word, entry in lexicon.items() if entry.gender}
    nouns = gendered - load_pronouns().keys()
    phrases = learn_phrases([row.caption for row in rows], [row.source for row in rows], gendered)
    stems = tuple(phrase[0] for phrase in phrases if len(phrase) == 1 and len(phrase[0]) >= SHORTEST_STEM)
    masked = [mask(row.source, phrases) for row in rows]
    even_masks = Leanings(zip(genders, (set(gone) for _, gone in masked), strict=True)).even()
    even_words = Leanings(zip(genders, (_words(row.source) for row in rows), strict=True)).even()

    sources: list[str | None] = []
    for row, gender, (source, gone) in zip(rows, genders, masked, strict=True):
        # A pronoun may have no word in the source, but a noun has. Unmasked, it may be any word that is not even.
        lacks_a_mask = source.count(MASK) < sum(word in nouns for word in words_of(row.caption))
        is_missed = lacks_a_mask and not even_words.issuperset(_words(source))
        has_other_form = any(unit.startswith(stems) for unit in tokens_of(source))
        if not gender or is_missed or has_other_form:
            sources.append(None)
        else:
            sources.append(row.source if even_masks.issuperset(gone) else source)
    return sources
