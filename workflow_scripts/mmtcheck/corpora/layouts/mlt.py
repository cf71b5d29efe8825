"""Multimodal Lexical Translation (Lala and Specia 2018): `word | its translation | source | reference | image`."""

import html
import re
from pathlib import Path

from mmtcheck.corpora.columns import IMAGE
from mmtcheck.corpora.layouts.interface import FoundTest, Layout, Request, photos_near
from mmtcheck.errors import InputError
from mmtcheck.evaluation.conditions import RIGHT
from mmtcheck.evaluation.test_sets import TestSet
from mmtcheck.storage.files import plain_suffix, read_lines
from mmtcheck.vision.embedded import text_with_names

FIELDS = ("word", "its translation", "source", "reference", "image")
LANGUAGE_PAIR = re.compile(r"(?<![a-z])en-?(de|fr|cs)(?![a-z])")
MOSES_ESCAPE = re.compile(r"&(apos|quot|amp|lt|gt|#91|#93|#124);")


def _is_mlt(path: Path) -> bool:
    """The first line with bars is a row, and so there is no header."""
    if not path.is_file() or plain_suffix(path) in (".parquet", ".json", ".jsonl", ".ndjson"):
        return False
    for line in next(text_with_names(path)).splitlines():
        if len(cells := line.split("|")) > 2 or "\t" in line.strip():
            return len(cells) == len(FIELDS) and bool(IMAGE.fullmatch(cells[-1].strip())) and "\t" not in line.strip()
    return False


def _text(cell: str) -> str:
    return MOSES_ESCAPE.sub(lambda escape: html.unescape(escape[0]), " ".join(cell.split()))


def _read(request: Request) -> FoundTest:
    path = request.path
    rows = []
    for number, line in enumerate(read_lines(path), 1):
        cells = list(map(_text, line.split("|")))
        is_title = not rows and len(cells) <= 2
        if is_title or not any(cells):
            continue
        if len(cells) != len(FIELDS) or not all(cells):
            raise InputError(f"{path}, line {number}: '{line[:100]}' is not '{' | '.join(FIELDS)}'.")
        rows.append(cells)
    _, words, sources, references, photos = map(list, zip(*rows, strict=True))
    test = TestSet(path, sources, references, {RIGHT.name: photos}, words=words)
    pair = LANGUAGE_PAIR.search(path.name.lower())
    return FoundTest(test, pair[1] if pair else "", photos_near(photos, path.parent, path.parent / ".."), [path])


MLT = Layout("MLT's lines", _is_mlt, _read)
