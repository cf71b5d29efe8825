"""Recognises a text that says one thing over and over, be that a syllable, a word or a phrase."""

import regex

NO_LETTER = regex.compile(r"[^\p{L}\p{M}\p{N}]+")
# One piece three times or more in a row.
REPETITION = regex.compile(r"(.{1,200}?)\1{2,}")
SHORTEST_LOOP = 16  # letters
LETTERS_READ = 1000  # at the end of a text, where a loop goes on until it is cut off


def is_a_loop(text: str, source: str = "") -> bool:
    """A translation may repeat itself as much as its source does, and in longer words."""
    repeated = _longest_repetition(text)
    return repeated >= SHORTEST_LOOP and repeated > 4 * _longest_repetition(source)


def _longest_repetition(text: str) -> int:
    letters = NO_LETTER.sub("", text.lower())[-LETTERS_READ:]
    return max((len(match[0]) for match in REPETITION.finditer(letters)), default=0)
