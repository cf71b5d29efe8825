"""Back-translation: a line out for each line in, whichever translator does the work."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Protocol

from mmtcheck.errors import InputError, StepError
from mmtcheck.runtime.progress import log, progress
from mmtcheck.storage.records import Journal

MAX_CHARACTERS = 4999  # the limit of Google's page
ERROR_PAGE = re.compile(
    r"<!doctype|<html|<body|<title|error \d{3}\b|\b\d{3} (error|bad gateway|forbidden|service)|server error"
    r"|that.s an error|too many requests|unusual traffic|service unavailable|mymemory warning|quota exceeded"
    r"|query length limit|is an invalid (source|target) language|invalid (email|language pair)|two distinct languages",
    re.IGNORECASE,
)
# Google answers an unknown language with the English. A name stays as it is in any, but these words do not.
ENGLISH = re.compile(r"\b(s?he|his|her|their|with|and) ", re.IGNORECASE)


class Translator(Protocol):
    def translate(self, sentences: Sequence[str]) -> Iterator[tuple[str, str]]:
        """Each sentence with its translation, as they become ready. Raises StepError to give up."""


def fault_in(sentence: str, translation: str | None) -> str | None:
    """Why an answer cannot be the sentence's translation, if it cannot."""
    if not isinstance(translation, str) or not translation.strip():
        return "an empty answer"
    if ERROR_PAGE.search(translation) and not ERROR_PAGE.search(sentence):
        return "an error page"
    return None


def backtranslate(lines: Sequence[str], make_translator: Callable[[], Translator], cache: Journal | None) -> list[str]:
    """Each distinct sentence is translated once, ever. A line without letters passes through."""
    for number, line in enumerate(lines, 1):
        if len(line) > MAX_CHARACTERS:
            raise InputError(f"Caption {number} has {len(line):,} characters. The limit is {MAX_CHARACTERS:,}.")
    sentences = dict.fromkeys(line.strip() for line in lines if any(map(str.isalpha, line)))
    records = cache.read() if cache else ()
    cached = ((record["text"], record["translation"]) for record in records if record["text"] in sentences)
    translated = {text: answer for text, answer in cached if not fault_in(text, answer)}  # Release 0.1.0 stored some.
    new = [sentence for sentence in sentences if sentence not in translated]
    log.info(f"{len(new):,} sentences to translate; {len(translated):,} are in the cache.")
    try:
        for sentence, translation in progress(make_translator().translate(new) if new else (), "sentences", len(new)):
            if fault := fault_in(sentence, translation):
                raise StepError(f"The translator gave {fault} for '{sentence}'.")
            if cache and not translated and translation.strip() == sentence and ENGLISH.search(sentence):
                raise StepError(f"The translator gave back the English of '{sentence}'. Check the language.")
            # A line break inside a translation would shift every line after it.
            translated[sentence] = " ".join(translation.split())
            if cache:
                cache.append({"text": sentence, "translation": translated[sentence]})
    except StepError as error:
        raise StepError(
            f"{error} {len(translated):,} of {len(sentences):,} sentences are translated and cached. Run the same "
            "command again to go on from there, or choose another translator."
        ) from error
    return [translated.get(line.strip(), line) for line in lines]
