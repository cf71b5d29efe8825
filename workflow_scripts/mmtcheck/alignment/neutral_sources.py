"""Gender-neutral sources from real translations of English captions, which mostly reveal the gender.

Keeping only the lines without a gendered word is not enough. Turkish says "child" for a boy and "girl" for a girl, so
"child" reveals it too. Whatever translates a gendered word and occurs mostly with one gender is therefore masked.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import cache
from itertools import pairwise
from typing import Generic, TypeVar

from scipy.stats import binom

from mmtcheck.alignment.hiding import MASK, Phrase, learn_phrases, mask
from mmtcheck.corpora.rows import Row
from mmtcheck.text.gender import Entry, Gender, gender_of, words_of
from mmtcheck.text.rivals import Neutraliser
from mmtcheck.text.tokens import TOKEN, has_word, tokens_of
from mmtcheck.text.word_lists import load_pronouns

# The commoner gender's share of the lines with a cue, corrected for how common each gender is.
NEUTRAL_BELOW, REVEALING_FROM = 0.75, 0.85
SIGNIFICANCE_LEVEL = 0.02
STATING_FROM = 0.9  # the share of all lines with a word whose captions have its gender
SHORTEST_STEM = 3
START = "^"
Cue = TypeVar("Cue", bound=Hashable)
# A source, and the texts that masks have replaced in it.
Masked = tuple[str, list[str]]


class CueCounts(Generic[Cue]):
    """For each cue, such as a word, how many lines of each gender have it."""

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

    def neutral(self) -> set[Cue]:
        return {cue for cue in self._with_cue if self._commoner(cue)[1] < NEUTRAL_BELOW}

    def revealing(self) -> set[Cue]:
        found: set[Cue] = set()
        if len(self._lines) < len(Gender):
            return found
        for cue, counts in self._with_cue.items():
            gender, share = self._commoner(cue)
            if share >= REVEALING_FROM and counts[gender] > 1:
                # Capped, or a word that only men's captions have would pass as chance where most are about men.
                usual = min(self._lines[gender] / self._lines.total(), 0.5)
                if binom.sf(counts[gender] - 1, counts.total(), usual) < SIGNIFICANCE_LEVEL:
                    found.add(cue)
        return found


def _words(source: str) -> set[str]:
    return {unit for unit in tokens_of(source) if not unit.isdigit()}


def _cues(source: str) -> set[Phrase]:
    """Each word, and each bigram with the start or a mask, as those words may agree in gender with a hidden one."""
    units = [START]
    for piece in source.lower().split(MASK):
        units += [*TOKEN.findall(piece), MASK]
    units.pop()
    return {(unit,) for unit in units} | {pair for pair in pairwise(units) if MASK in pair or START in pair}


def neutral_sources(rows: Sequence[Row], lexicon: Mapping[str, Entry]) -> list[Masked | None]:
    """For each row its source, masked where that is needed. None if the gender would still show, or it has none."""
    if _sources_are_english(rows):
        return [(neutral, []) for _, neutral in Neutraliser(lexicon).translate([row.source for row in rows])]
    genders = [gender_of(words_of(row.caption), lexicon) for row in rows]
    sources = _masked(rows, genders, lexicon)
    kept = {
        line: (gender, _cues(source[0]))
        for line, (gender, source) in enumerate(zip(genders, sources, strict=True))
        if gender and source
    }
    # Repeated, since dropping the lines with the German "eine █" makes "ein █" more revealing.
    while revealing := CueCounts(kept.values()).revealing():
        kept = {line: (gender, cues) for line, (gender, cues) in kept.items() if revealing.isdisjoint(cues)}
    return [source if line in kept else None for line, source in enumerate(sources)]


def clear_sources(masked: Mapping[Row, Masked], known: Sequence[Row], lexicon: Mapping[str, Entry]) -> list[str]:
    """Each row's source as it was, if a word that was hidden states its gender, and else nothing.

    Turkish "child" hints at a boy, but the `known` rows show that it also stands for any child.
    """

    @cache
    def states(word: str, gender: Gender | None) -> bool:
        captions = [row.caption for row in known if word in row.source.lower() and has_word(row.source, word)]
        stating = [any(lexicon[w].gender is gender for w in words_of(text) if w in lexicon) for text in captions]
        return sum(stating) > STATING_FROM * len(stating)

    def is_clear(row: Row, source: str, hidden: list[str]) -> bool:
        gender = gender_of(words_of(row.caption), lexicon)
        # An English source is reworded, and not masked.
        return any(states(word, gender) for word in hidden) if hidden else source != row.source

    return [row.source if is_clear(row, *found) else "" for row, found in masked.items()]


def _sources_are_english(rows: Sequence[Row]) -> bool:
    shared = sum(len(_words(row.source) & _words(row.caption)) for row in rows)
    return 2 * shared > sum(len(_words(row.caption)) for row in rows)


def _masked(rows: Sequence[Row], genders: Sequence[Gender | None], lexicon: Mapping[str, Entry]) -> list[Masked | None]:
    gendered = {word for word, entry in lexicon.items() if entry.gender}
    nouns = gendered - load_pronouns().keys()
    phrases = learn_phrases([row.caption for row in rows], [row.source for row in rows], gendered)
    stems = tuple(phrase[0] for phrase in phrases if len(phrase) == 1 and len(phrase[0]) >= SHORTEST_STEM)
    masked = [mask(row.source, phrases) for row in rows]
    neutral_masks = CueCounts(zip(genders, (set(removed) for _, removed in masked), strict=True)).neutral()
    neutral_words = CueCounts(zip(genders, (_words(row.source) for row in rows), strict=True)).neutral()

    sources: list[Masked | None] = []
    for row, gender, (source, removed) in zip(rows, genders, masked, strict=True):
        # Unlike a pronoun, a noun always has a translation. If no mask covers it, any non-neutral word may be it.
        lacks_a_mask = source.count(MASK) < sum(word in nouns for word in words_of(row.caption))
        is_missed = lacks_a_mask and not neutral_words.issuperset(_words(source))
        has_other_form = any(unit.startswith(stems) for unit in tokens_of(source))
        if not gender or is_missed or has_other_form:
            sources.append(None)
        else:
            sources.append((row.source, []) if neutral_masks.issuperset(removed) else (source, removed))
    return sources
