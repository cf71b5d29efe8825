"""Does the back-translation really lose the gender? Follow each gendered English word into it."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence, Set

import numpy as np

from mmtcheck.alignment.bitext import Bitext
from mmtcheck.alignment.leaks import Audit, Leak, source_words
from mmtcheck.alignment.methods import Parameters, spa
from mmtcheck.alignment.pair import Pair
from mmtcheck.alignment.training import train_dictionary
from mmtcheck.settings.sections import AuditRules
from mmtcheck.text.gender import Entry, Gender, words_of
from mmtcheck.text.word_lists import TURKISH, noun_of


def _aligned_words(pair: Pair, gendered: list[int]) -> Iterator[tuple[str, str]]:
    """Each gendered word with the source words that translate it.

    The fragment is the word and its two neighbours. A word of its span counts only if no other English word
    explains it better: `sakallı` translates `bearded` in `the bearded man`, although it mostly occurs with `man`.
    """
    fragments = np.clip(np.array(gendered)[:, None] + np.array([-1, 1]), 0, len(pair.source) - 1)
    strengths = pair.forward * pair.backward
    for i, span in zip(gendered, spa(pair, fragments, Parameters()), strict=True):
        tied = span & (strengths[i] == strengths.max(axis=0)) & (strengths[i] > 0)
        yield from ((pair.source[i], word) for word in {pair.target[j] for j in np.flatnonzero(tied).tolist()})


def _predictive(suspects: Mapping[str, Leak], sentences: Sequence[tuple[str, Set[Gender]]]) -> dict[str, Leak]:
    """The words whose sentences lack their gender at most half as often as other sentences do.

    Links alone can mislead: Chinese 上 is in a third of all captions, and its few links happen to be male.
    """
    lacking = {gender: sum(gender not in stated for _, stated in sentences) for gender in Gender}
    seen, wrong = Counter[str](), Counter[str]()
    for source, stated in sentences:
        for word in suspects.keys() & source_words(source):
            seen[word] += 1
            wrong[word] += suspects[word].gender not in stated
    return {
        word: leak
        for word, leak in suspects.items()
        if 2 * wrong[word] / seen[word] <= (lacking[leak.gender] - wrong[word]) / max(len(sentences) - seen[word], 1)
    }


def _with_turkish_nouns(found: Mapping[str, Leak], sentences: Sequence[tuple[str, Set[Gender]]]) -> dict[str, Leak]:
    """A listed noun with a gender counts as a leak in every form. One without, such as `çocuk` (child), never does."""
    leaks = {word: leak for word, leak in found.items() if (noun := noun_of(word)) is None or noun.gender}
    uses = defaultdict(list)
    for source, stated in sentences:
        for word in dict.fromkeys(source_words(source)):
            uses[word].append(stated)
    for word, genders in uses.items():
        if word not in leaks and (noun := noun_of(word)) and noun.gender:
            purity = sum(noun.gender in stated for stated in genders) / len(genders)
            leaks[word] = Leak(gender=noun.gender, count=len(genders), purity=purity, english=noun.english)
    return dict(sorted(leaks.items(), key=lambda item: (-item[1].count, item[0])))


def audit(
    english: Sequence[str],
    sources: Sequence[str],
    lexicon: Mapping[str, Entry],
    rules: AuditRules,
    language: str | None = None,
) -> Audit:
    bitext = Bitext.of_captions(map(words_of, english), map(source_words, sources))
    genders = {word: entry.gender for word, entry in lexicon.items() if entry.gender}
    dictionary, sentences = train_dictionary(bitext), []
    aligned_with: dict[str, Counter[str]] = defaultdict(Counter)
    for (words, translation), source in zip(bitext, sources, strict=False):
        if gendered := [i for i, word in enumerate(words) if word in genders]:
            sentences.append((source, {genders[words[i]] for i in gendered}))
            if translation:
                for word, source_word in _aligned_words(Pair(dictionary, words, translation), gendered):
                    aligned_with[source_word][word] += 1
    suspects = {}
    for source_word, counts in sorted(aligned_with.items(), key=lambda item: (-item[1].total(), item[0])):
        for gender in Gender:
            purity = sum(count for word, count in counts.items() if genders[word] is gender) / counts.total()
            if counts.total() >= rules.min_count and purity >= rules.purity:
                commonest = counts.most_common(1)[0][0]
                suspects[source_word] = Leak(gender=gender, count=counts.total(), purity=purity, english=commonest)
    leaks = _predictive(suspects, sentences)
    if language == TURKISH:
        leaks = _with_turkish_nouns(leaks, sentences)
    found = Audit(sentences=len(bitext), gendered=len(sentences), leaking=0, words=leaks)
    return found.model_copy(update={"leaking": sum(found.leaks(source) for source, _ in sentences)})
