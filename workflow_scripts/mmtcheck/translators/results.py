"""Which of a translator's answers may be used and cached, and when it has gone so wrong that it is stopped."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import NamedTuple

from mmtcheck.errors import StepError
from mmtcheck.outputs.extraction.words import words_in
from mmtcheck.outputs.faults import is_a_loop
from mmtcheck.storage.records import Journal

TRIAL_SENTENCE = "She reads her book."
ERROR_PAGE = re.compile(
    r"<!doctype|<html|<body|<title|error \d{3}\b|\b\d{3} (error|bad gateway|forbidden|service)|server error"
    r"|that.s an error|too many requests|unusual traffic|service unavailable|mymemory warning|quota exceeded"
    r"|query length limit|is an invalid (source|target) language|invalid (email|language pair)|two distinct languages",
    re.IGNORECASE,
)
# For an unknown language, Google returns the English. A name may rightly stay unchanged, but not these words.
ENGLISH = re.compile(r"\b(s?he|his|her|their|with|and|an?|the|is|are) [a-z]", re.IGNORECASE)
# Of the captions with one translation. Tatoeba's paraphrases and Flickr8k's captions reach 10 and 15.
MOST_OTHER_WORDS, MOST_WORDINGS = 19, 29
# So many captions may be left out, or this share of those that are translated.
FEW_LEFT_OUT, SHARE_LEFT_OUT = 5, 0.05
CHECK_IT = "Check its model, the language and its filter."


class Untranslated(NamedTuple):
    """`what` the translator gave for a sentence, and would give again."""

    what: str
    advice: str = CHECK_IT


def fault_in(sentence: str, translation: str | None) -> str | None:
    """What an answer is if it tells of an outage, and so nothing of the sentence."""
    if not isinstance(translation, str) or not translation.strip():
        return "an empty answer"
    if ERROR_PAGE.search(translation) and not ERROR_PAGE.search(sentence):
        return "an error page"
    return None


def failure_in(sentence: str, answer: str | Untranslated, may_copy: bool = False) -> Untranslated | None:
    if isinstance(answer, Untranslated):
        return answer
    if not may_copy and answer.split() == sentence.split() and ENGLISH.search(sentence):
        return Untranslated("back the English")
    if is_a_loop(answer, sentence):
        return Untranslated(f"a loop, '{answer[:60]}...'")
    if not any(map(str.isalnum, answer)):
        return Untranslated(f"no words, but '{answer[:60]}'")
    return None


def are_unlike(sentences: Collection[str]) -> bool:
    """Whether one translation cannot be right for them all. Gender, case and punctuation make no difference."""
    if len(sentences) < 2:
        return False
    wordings = {frozenset(words_in(sentence)) for sentence in sentences}
    other_words = len(frozenset().union(*wordings)) - max(map(len, wordings))
    return other_words > MOST_OTHER_WORDS or len(wordings) > MOST_WORDINGS


class Translations:
    """`texts` has the sentences' translations, first of all those in the cache. An empty record withdraws one.

    Only `neutralise`, which stays in English, has no cache.
    """

    def __init__(self, sentences: Collection[str], cache: Journal | None) -> None:
        self.texts: dict[str, str] = {}
        self.left_out: dict[str, Untranslated] = {}
        self._cache = cache
        self._sharing: defaultdict[str, list[str]] = defaultdict(list)
        self._unstored: list[str] = []
        if cache:
            self._read(cache, sentences)

    def _read(self, cache: Journal, sentences: Collection[str]) -> None:
        """It may be damaged, or hold what was not recognised as a fault when it was written."""
        latest, ever_sharing = {}, defaultdict(list)
        for record in cache.read():
            sentence, answer = record.get("text"), record.get("translation")
            if isinstance(sentence, str) and isinstance(answer, str):
                latest[sentence] = answer
                ever_sharing[answer].append(sentence)
        stock = {answer for answer, sharing in ever_sharing.items() if are_unlike(sharing)}
        for sentence in filter(latest.__contains__, sentences):
            answer = latest[sentence]
            if answer not in stock and not fault_in(sentence, answer) and not failure_in(sentence, answer):
                self.texts[sentence] = answer
                self._sharing[answer].append(sentence)

    def take(self, answers: Iterable[tuple[str, str | Untranslated]]) -> None:
        """Each is cached once another one has followed, which shows that the translator is not stuck on it."""
        try:
            for sentence, answer in answers:
                self._take(sentence, answer)
            self._store()
        finally:
            if len(self._unstored) == 1:
                self._store()
        if len(self.left_out) > len(self.texts):
            raise self._too_many_left_out()

    def _take(self, sentence: str, answer: str | Untranslated) -> None:
        if isinstance(answer, str) and (fault := fault_in(sentence, answer)):
            raise StepError(f"The translator gave {fault} for '{sentence}'.")
        if failure := failure_in(sentence, answer, may_copy=self._cache is None):
            self.left_out[sentence] = failure
            if len(self.left_out) > max(FEW_LEFT_OUT, SHARE_LEFT_OUT * len(self.texts)):
                raise self._too_many_left_out()
            return
        translation = " ".join(str(answer).split())  # A line break would shift every line after it.
        if self._unstored and translation != self.texts[self._unstored[0]]:
            self._store()
        self.texts[sentence] = translation
        self._unstored.append(sentence)
        self._sharing[translation].append(sentence)
        if are_unlike(self._sharing[translation]):
            raise self._withdrawn(translation)

    def _store(self) -> None:
        while self._unstored:
            sentence = self._unstored.pop()
            self._append(sentence, self.texts[sentence])

    def _append(self, sentence: str, translation: str) -> None:
        if self._cache:
            self._cache.append({"text": sentence, "translation": translation})

    def _withdrawn(self, translation: str) -> StepError:
        sentences = self._sharing[translation]
        for sentence in sentences:
            del self.texts[sentence]
            if sentence not in self._unstored:
                self._append(sentence, "")
        self._unstored.clear()
        return StepError(
            f"The translator gave one answer, '{translation[:80]}', for {len(sentences)} different captions, such as "
            f"'{sentences[0][:80]}' and '{sentences[-1][:80]}'. None of them is kept. {CHECK_IT}"
        )

    def _too_many_left_out(self) -> StepError:
        sentence, failure = next(reversed(self.left_out.items()))
        return StepError(
            f"The translator failed on {len(self.left_out):,} of {len(self.left_out) + len(self.texts):,} captions, "
            f"which is too many to leave out. For '{sentence[:80]}' it gave {failure.what}. {failure.advice}"
        )
