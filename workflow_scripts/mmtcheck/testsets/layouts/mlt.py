"""Multimodal Lexical Translation (Lala and Specia 2018): `word | its translation | source | reference | image`."""

import re
from pathlib import Path
from typing import NamedTuple

from mmtcheck.corpora.delimited import MAX_TITLE_LINES, SEPARATORS, is_quoted, split_records
from mmtcheck.corpora.rows import IMAGE, NUMBER
from mmtcheck.corpora.tables import JSON_SUFFIXES
from mmtcheck.errors import InputError
from mmtcheck.storage.files import plain_suffix, read_lines, stream_text
from mmtcheck.testsets.layouts import Layout, Query, photos_near
from mmtcheck.testsets.test_set import ALTERNATIVES, TestFiles, TestSet
from mmtcheck.text.tokens import has_part, unescaped
from mmtcheck.vision.columnar import COLUMNAR_SUFFIXES

FIELDS = ("word", "its translation", "source", "reference", "image")
LANGUAGE_PAIR = re.compile(r"(?<![a-z])en-?(de|fr|cs)(?![a-z])")


class Start(NamedTuple):
    title_lines: int
    separator: str


def _start(path: Path) -> Start | None:
    """There is no header: the first line that is wide enough is a row. A spreadsheet may have changed the bars."""
    if not path.is_file() or plain_suffix(path) in (*COLUMNAR_SUFFIXES, *JSON_SUFFIXES):
        return None
    lines = re.split("\r\n|\r|\n", next(stream_text(path), ""))
    for skipped, line in enumerate(lines[:MAX_TITLE_LINES]):
        is_wide = False
        for separator in SEPARATORS:
            [(_, cells)] = split_records(path, [line], separator, 0, is_quoted(path, [line]), strict=False)
            if _is_a_row(cells):
                return Start(skipped, separator)
            is_wide |= sum(map(bool, cells)) >= len(FIELDS)
        if is_wide:
            break
    return None


def _is_a_row(cells: list[str]) -> bool:
    if len(cells) < len(FIELDS) or not all(cells[: len(FIELDS)]):
        return False
    word, translation, source, reference, image = cells[: len(FIELDS)]
    has_its_word = has_part(source, word) or any(has_part(reference, option) for option in translation.split())
    return bool(IMAGE.fullmatch(image)) and has_its_word and not any(map(NUMBER.fullmatch, (word, translation)))


def _read(query: Query) -> TestSet:
    path = query.path
    start = _start(path)
    assert start
    lines = read_lines(path)[start.title_lines :]
    rows = []
    for number, cells in split_records(path, lines, start.separator, start.title_lines, is_quoted(path, lines)):
        if not any(cells):
            continue
        fields = [" ".join(cell.split()) for cell in cells[: len(FIELDS)]]
        if len(fields) < len(FIELDS) or not all(fields) or not IMAGE.fullmatch(fields[-1]):
            raise InputError(f"{path}, line {number}: '{' | '.join(cells)[:100]}' is not '{' | '.join(FIELDS)}'.")
        rows.append(fields)
    _, translations, sources, references, photos = map(list, zip(*rows, strict=True))
    words = [ALTERNATIVES.join(unescaped(cell).split()) for cell in translations]  # The files of 2018 list several.
    pair = LANGUAGE_PAIR.search(path.name.lower())
    files = TestFiles([path], photos_near(photos, path.parent, path.parent / ".."))
    return TestSet(path, sources, references, photos, words=words, language=pair[1] if pair else "", files=files)


MLT = Layout("MLT's lines", lambda path: bool(_start(path)), _read)
