"""Hide on the source side what only the photo should tell (Caglayan et al. 2019; Li et al. 2022).

The aligner finds the source words that translate the hidden English words. Those are then masked wherever they
stand, without a look at the English side, so that a mask's presence tells nothing that the source did not.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from itertools import compress, pairwise

import regex
import rjieba
from scipy.stats import binom

from mmtcheck.alignment.bitext import Bitext
from mmtcheck.alignment.leaks import Hidden, Hint
from mmtcheck.alignment.pair import Pair
from mmtcheck.alignment.training import train_dictionary
from mmtcheck.settings.sections import AuditRules
from mmtcheck.text.gender import words_of
from mmtcheck.text.segmentation import CLASSIFIER, segmented, word_spans
from mmtcheck.text.tokens import TOKEN, UNSPACED_CHARACTER
from mmtcheck.text.word_lists import load_nouns, load_pronouns, noun_of

MASK = "█"
FEWEST_LINKS, FEWEST_LINKS_TO_PRONOUNS, LEAST_PROBABILITY = 2, 5, 0.3
LEAST_LINKED_SHARE, LEAST_SHARE_FOR_PEOPLE, LEAST_GENDERED_SHARE = 0.3, 0.6, 0.1
NEUTRAL_PEOPLE = {"person", "people", "kid", "kids"}
STATES_A_GENDER = regex.compile("[男女她]")

Phrase = tuple[str, ...]


def _units(source: str) -> list[str]:
    return [word.lower() for word in segmented(source, only_chinese=True)]


def _phrases(units: Sequence[str]) -> Iterator[tuple[range, Phrase]]:
    """Each word, and where the units are only characters, each pair of them."""
    for start, unit in enumerate(units):
        yield range(start, start + 1), (unit,)
        if len(pair := tuple(units[start : start + 2])) == 2 and all(map(_is_a_character, pair)):
            yield range(start, start + 2), pair


def _is_a_character(unit: str) -> bool:
    return bool(UNSPACED_CHARACTER.match(unit)) and not regex.match(r"\p{Han}", unit)


def learn_phrases(english: Sequence[str], sources: Sequence[str], hidden: Collection[str]) -> set[Phrase]:
    """The source words that are often linked to hidden English words."""
    bitext = Bitext.of_captions(map(words_of, english), map(_units, sources))
    if {"man", "woman"} <= set(hidden):
        return _words_for_people(bitext, set(hidden))
    seen, [linked] = _count_links(bitext, [lambda words: not words.isdisjoint(hidden)])
    return {phrase for phrase in linked if linked[phrase] >= max(FEWEST_LINKS, LEAST_LINKED_SHARE * seen[phrase])}


def _words_for_people(bitext: Bitext, hidden: set[str]) -> set[Phrase]:
    """Those that mostly stand for a person, and at times for a gender, as the Turkish `çocuk` does for child and boy.

    A pronoun stands for nothing else: `bisikletine` is linked to "his", but also to "bike".
    """
    pronouns = hidden & load_pronouns().keys()
    nouns = hidden - pronouns
    people = nouns | NEUTRAL_PEOPLE | {entry.neutral for entry in load_nouns().values()}
    tests = [nouns.intersection, people.intersection, lambda words: words and words <= pronouns]
    seen, (to_nouns, to_people, to_pronouns) = _count_links(bitext, tests)
    found = set()
    for phrase, count in seen.items():
        is_gendered = to_nouns[phrase] >= max(FEWEST_LINKS, LEAST_GENDERED_SHARE * count)
        is_noun = is_gendered and to_people[phrase] >= LEAST_SHARE_FOR_PEOPLE * count
        is_pronoun = to_pronouns[phrase] >= max(FEWEST_LINKS_TO_PRONOUNS, LEAST_SHARE_FOR_PEOPLE * count)
        if (is_noun or is_pronoun or _is_chinese_for_a_person(phrase[0])) and not CLASSIFIER.fullmatch(phrase[0]):
            found.add(phrase)
    return found


def _is_chinese_for_a_person(word: str) -> bool:
    """The aligner misses rare words, and links 老人, "old man", to "old". Some that end in 人 are adjectives."""
    if word.endswith("人"):
        return rjieba.tag(word)[-1][1].startswith("n")
    return bool(STATES_A_GENDER.search(word))


def _count_links(
    bitext: Bitext, tests: Sequence[Callable[[set[str]], object]]
) -> tuple[Counter[Phrase], list[Counter[Phrase]]]:
    """How often each source phrase occurs, and how often the English words that it is linked to pass each test."""
    dictionary, seen = train_dictionary(bitext), Counter[Phrase]()
    passed = [Counter[Phrase]() for _ in tests]
    for words, units in bitext:
        if not words or not units:
            continue
        is_linked = Pair(dictionary, words, units).link_probabilities >= LEAST_PROBABILITY
        links = [set(compress(words, column)) for column in is_linked.T.tolist()]
        for span, phrase in _phrases(units):
            seen[phrase] += 1
            for test, counts in zip(tests, passed, strict=True):
                counts[phrase] += bool(test(links[span[0]] & links[span[-1]]))
    return seen, passed


def turkish_nouns_in(sources: Sequence[str]) -> set[Phrase]:
    """Every form of the listed nouns. The aligner would miss rare forms, and link `bisikletine` (bike) to "his".

    Nouns without a gender are included: a girl is nearly always `kız`, so an unmasked `çocuk` (child) would be a boy.
    """
    words = {word for source in sources for word in TOKEN.findall(source)}
    return {(word.lower(),) for word in words if noun_of(word)}


def mask(source: str, phrases: Collection[Phrase]) -> tuple[str, list[str]]:
    """The masked source, and the texts that were removed. Adjacent words share one mask, to hide their number."""
    found = list(word_spans(source, only_chinese=True))
    units = [source[start:end].lower() for start, end in found]
    covered = {n for span, phrase in _phrases(units) if phrase in phrases for n in span}
    spans: list[list[int]] = []
    for start, end in (found[number] for number in sorted(covered)):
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
