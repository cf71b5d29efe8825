"""Word lists as people type or export them: a word on each line, then perhaps its gender and its neutral form."""

import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from mmtcheck.runtime.progress import log
from mmtcheck.storage.files import stream_lines

WORD_HEADERS = ("word", "noun", "pronoun", "profession")


def read_word_file(path: Path) -> Iterator[tuple[int, str, str, str]]:
    """Each entry's line number, word, gender and neutral form, in lower case."""
    rows = [
        (number, [cell.strip().strip('"') for cell in re.split("[\t,;]", unicodedata.normalize("NFC", line).lower())])
        for number, line in enumerate(stream_lines(path), 1)
        if not line.lstrip('" ').startswith("#")
    ]
    # A header may reorder the columns, and what stands above it is a title.
    header_line, columns = next(((n, found) for n, cells in rows if (found := _columns(cells))), (0, [0, 1, 2]))
    count = 0
    for number, cells in rows:
        word, gender, neutral = (cells[column] if 0 <= column < len(cells) else "" for column in columns)
        if number > header_line and word and word not in WORD_HEADERS:
            count += 1
            yield number, word, gender, neutral
    if not count:
        log.warning(f"{path} holds no words.")


def _columns(header: list[str]) -> list[int] | None:
    """Where the word, the gender and the neutral form are; -1 for one that is absent."""
    word, gender, neutral = (
        next((index for index, cell in enumerate(header) if cell.partition(" ")[0] in names), -1)
        for names in (WORD_HEADERS, ("gender", "sex"), ("neutral", "neutral_form"))
    )
    if word < 0 or max(gender, neutral) < 0:
        return None
    return [word, gender, 2 if [word, gender, neutral] == [0, 1, -1] else neutral]
