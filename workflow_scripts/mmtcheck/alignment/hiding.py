"""Hide on the source side what only the photo should tell (Caglayan et al. 2019; Li et al. 2022).

The aligner finds the source phrases that translate the hidden English words. Those are then masked wherever they
stand, without a look at the English side, so that a mask's presence tells nothing that the source did not.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import pairwise

from scipy.stats import binom

from mmtcheck.alignment.bitext import Bitext
from mmtcheck.alignment.leaks import Hidden, Hint
from mmtcheck.alignment.pair import Pair
from mmtcheck.alignment.training import train_dictionary
from mmtcheck.settings.sections import AuditRules
from mmtcheck.text.gender import words_of
from mmtcheck.text.tokens import TOKEN
from mmtcheck.text.word_lists import noun_of

MASK = "█"
LONGEST_PHRASE, FEWEST_LINKS, LEAST_LINKED_SHARE, LEAST_PROBABILITY = 2, 2, 0.3, 0.3

Phrase = tuple[str, ...]


def _units(source: str) -> list[str]:
    """Words, or in a script without spaces, characters."""
    return [unit.lower() for unit in TOKEN.findall(source)]


def _phrases(units: Sequence[str]) -> Iterator[tuple[range, Phrase]]:
    for start in range(len(units)):
        for end in range(start + 1, min(start + LONGEST_PHRASE, len(units)) + 1):
            yield range(start, end), tuple(units[start:end])


def learn_phrases(english: Sequence[str], sources: Sequence[str], hidden: Collection[str]) -> set[Phrase]:
    """The source phrases whose words are often all linked to hidden English words."""
    bitext = Bitext.of_captions(map(words_of, english), map(_units, sources))
    dictionary, seen, linked = train_dictionary(bitext), Counter[Phrase](), Counter[Phrase]()
    for words, units in bitext:
        seen.update(phrase for _, phrase in _phrases(units))
        if units and (places := [place for place, word in enumerate(words) if word in hidden]):
            probabilities = Pair(dictionary, words, units).link_probabilities[places].sum(axis=0)
            is_linked = (probabilities >= LEAST_PROBABILITY).tolist()
            linked.update(phrase for span, phrase in _phrases(units) if all(is_linked[n] for n in span))
    found = {phrase for phrase in linked if linked[phrase] >= max(FEWEST_LINKS, LEAST_LINKED_SHARE * seen[phrase])}
    return found | _with_the_same_neighbours(found)


def turkish_nouns_in(sources: Sequence[str]) -> set[Phrase]:
    """Every form of the listed nouns. The aligner would miss rare forms, and link `bisikletine` (bike) to "his".

    Nouns without a gender are included: a girl is nearly always `kız`, so an unmasked `çocuk` (child) would be a boy.
    """
    words = {word for source in sources for word in TOKEN.findall(source)}
    return {(word.lower(),) for word in words if noun_of(word)}


def _with_the_same_neighbours(phrases: set[Phrase]) -> set[Phrase]:
    """A neighbour that is masked with one hidden word is masked with all of them.

    If 个 were masked only in 个人, its absence would reveal the word behind the mask.
    """
    alone = {phrase[0] for phrase in phrases if len(phrase) == 1}
    pairs = [phrase for phrase in phrases if len(phrase) == 2]
    before = {(first, unit) for first, second in pairs if second in alone for unit in alone}
    return before | {(unit, second) for first, second in pairs if first in alone for unit in alone}


def mask(source: str, phrases: Collection[Phrase]) -> tuple[str, list[str]]:
    """The masked source, and the texts that were removed. Adjacent words share one mask, to hide their number."""
    found = list(TOKEN.finditer(source))
    covered = {n for span, phrase in _phrases(_units(source)) if phrase in phrases for n in span}
    spans: list[list[int]] = []
    for start, end in (found[number].span() for number in sorted(covered)):
        if spans and not source[spans[-1][1] : start].strip():
            spans[-1][1] = end
        else:
            spans.append([start, end])
    edges = [0, *(edge for span in spans for edge in span), len(source)]
    pieces = [source[start:end] for start, end in pairwise(edges)]
    return MASK.join(pieces[::2]), [piece.lower() for piece in pieces[1::2]]


def summarise_hiding(
    english: Sequence[str], masked: Sequence[tuple[str, list[str]]], hidden: Mapping[str, str], rules: AuditRules
) -> Hidden:
    """Counts the masks, and finds the remaining source words that predict a hidden word."""
    answers_by_line = [{hidden[word] for word in words_of(line) if word in hidden} for line in english]
    hiding = [(answers, source) for answers, (source, _) in zip(answers_by_line, masked, strict=True) if answers]
    usual, seen, together = Counter[str](), Counter[str](), defaultdict[str, Counter[str]](Counter)
    for answers, source in hiding:
        usual.update(answers)
        for unit in set(_units(source)):
            seen[unit] += 1
            together[unit].update(answers)
    hints = {}
    for unit, count in sorted(seen.items(), key=lambda item: (-item[1], item[0])):
        tells, both = max(sorted(together[unit].items()), key=lambda item: item[1])
        share, expected = both / count, usual[tells] / len(hiding)
        # Among thousands of words, some go with the commonest answer by chance.
        if count >= rules.min_count and share >= rules.purity and binom.sf(both - 1, count, expected) < 1 / len(seen):
            hints[unit] = Hint(tells=tells, count=count, share=share, usual=expected)
    counts = Counter(text for _, removed in masked for text in removed)
    missed = sum(MASK not in source for _, source in hiding)
    return Hidden(sentences=len(hiding), missed=missed, masked=dict(counts.most_common()), hints=hints)
