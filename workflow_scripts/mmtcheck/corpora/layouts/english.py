"""Are these references English? Between "yes" and "plainly not" lies "ask the user"."""

from collections.abc import Sequence

import regex

from mmtcheck.text.gender import words_of

ENGLISH = {"the", "he", "she", "his", "her", "they", "this", "with", "and", "of", "are", "it"}
# Common in languages that can go for lines without an accent.
FOREIGN = {
    *("ein", "eine", "einem", "einer", "der", "das", "und", "ist", "mit", "auf", "een", "het", "zijn"),
    *("le", "la", "les", "un", "une", "est", "dans", "el", "los", "una", "en", "del", "um", "uma", "di", "che"),
    *("bir", "ve", "yang", "och", "og", "na", "je", "ja"),
}
OTHER_SCRIPT = regex.compile(r"[^\P{L}\p{Latin}]")


def _is_in_another_script(line: str) -> bool:
    return not line.isascii() and 4 * len(OTHER_SCRIPT.findall(line)) > sum(map(str.isalpha, line))


def _is_english(line: str) -> bool:
    return not ENGLISH.isdisjoint(words_of(line)) and not _is_in_another_script(line)


def _is_foreign(line: str) -> bool:
    return any(word in FOREIGN or not word.isascii() for word in words_of(line))


def look_english(lines: Sequence[str]) -> bool:
    return 3 * sum(map(_is_english, lines)) > len(lines)


def are_plainly_not_english(lines: Sequence[str]) -> bool:
    return not look_english(lines) and 2 * sum(map(_is_foreign, lines)) > len(lines)
