"""Words in which a model speaks of its task. They are a hint for what occurs too seldom to be known by recurring."""

import re
from functools import cache, lru_cache

from mmtcheck.settings.languages import NAMES
from mmtcheck.storage.tsv import read_tsv
from mmtcheck.text.tokens import UNSPACED_CHARACTER
from mmtcheck.text.word_lists import BUILT_IN

REFUSING = frozenset({"apology", "inability"})
TELLING = frozenset({"apology", "translation"})  # One such word is a sign by itself.
COMMONPLACE = frozenset({"inability", "assistance"})  # Many ordinary sentences have such a word.


@cache
def _topics() -> dict[str, str]:
    """By word. In the file, a star stands for any letters. In a script without spaces, a word may stand anywhere."""
    topics = {names[0].lower(): "language" for names in NAMES.values()}
    for row in read_tsv(BUILT_IN / "remarks.tsv"):
        del row["language"]
        for topic, words in row.items():
            for word in words.split():
                topics[f"*{word}*" if UNSPACED_CHARACTER.match(word) else word] = topic
    return topics


@cache
def _stems() -> re.Pattern[str]:
    """Finds the listed words by their letters alone, which is quick."""
    stems = sorted({word.strip("*") for word in _topics()}, key=lambda stem: (-len(stem), stem))
    return re.compile("|".join(map(re.escape, stems)))


@lru_cache(100_000)
def _topics_of_word(word: str) -> frozenset[str]:
    word = word.replace("’", "'")
    found: set[str] = set()
    for stem in _stems().finditer(word):
        starts = ["*"] if word[: stem.start()][-1:].isalpha() else ["*", ""]
        ends = ["*"] if word[stem.end() :][:1].isalpha() else ["*", ""]
        listed = (f"{start}{stem[0]}{end}" for start in starts for end in ends)
        found.update(_topics()[form] for form in listed if form in _topics())
    return frozenset(found)


def topics_in(text: str) -> frozenset[str]:
    return frozenset().union(*map(_topics_of_word, text.lower().split()))
