"""The English words that a corpus hides, each with what it tells: a gender, or else itself."""

from pathlib import Path

from mmtcheck.errors import InputError, suggest
from mmtcheck.settings.sections import Words
from mmtcheck.text.gender import BUILT_IN, WORD, load_gendered_words, read_word_list

KINDS = {"gender": None, "colour": BUILT_IN / "colours.tsv", "color": BUILT_IN / "colours.tsv"}


def word_file(chosen: str | list[str] | None) -> str | None:
    """The user's file, if that is what the setting names."""
    return chosen if isinstance(chosen, str) and chosen.lower() not in KINDS else None


def hidden_words(chosen: str | list[str] | None, words: Words) -> dict[str, str]:
    if isinstance(chosen, str):
        if (own := word_file(chosen)) and not Path(own).is_file():
            raise InputError(f"To hide, there is no kind of word and no file '{own}'. {suggest(own, KINDS)}")
        if not (file := Path(own) if own else KINDS[chosen.lower()]):
            return {word: str(entry.gender) for word, entry in load_gendered_words(words).items() if entry.gender}
        chosen = [word for _, word, _ in read_word_list(file)]
    if phrase := next((word for word in chosen or [] if not WORD.fullmatch(word)), None):
        raise InputError(f"'{phrase}' is not one word, so it cannot be hidden.")
    return {word.lower(): word.lower() for word in chosen or []}
