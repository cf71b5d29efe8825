"""The records of a JSON file: JSON Lines, a list, or the layouts of COCO and of Karpathy and Fei-Fei (2015)."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

from mmtcheck.corpora.columns import IMAGE
from mmtcheck.errors import InputError
from mmtcheck.storage.files import MAX_LINE_CHARACTERS, lines_of, plain_suffix, stream_text

JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
MAX_DOCUMENT_CHARACTERS = 300_000_000  # Karpathy's COCO has 144 million.
HALF_CHARACTER = re.compile("[\ud800-\udfff]")


def json_records(
    path: Path, text_of: Callable[[Path], Iterator[str]] = stream_text
) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each with the number of its line, or in a document its place."""
    rest = text_of(path)
    start = next(rest, "")
    blocks = chain([start], rest)
    is_document = start.lstrip().startswith("[") or (plain_suffix(path) == ".json" and not _has_an_object_a_line(start))
    for number, record in enumerate(_in_document(path, blocks), 1) if is_document else _lines(path, blocks):
        if not isinstance(record, dict):
            raise InputError(
                f"{path}, {'item' if is_document else 'line'} {number}: not JSON Lines or a list of objects."
            )
        if any(isinstance(cell, str | list) and _is_cut(cell) for cell in record.values()):
            raise InputError(f"{path}, line {number}: a character, such as an emoji, is cut in half.")
        yield number, record


def _is_cut(cell: str | list[Any]) -> bool:
    texts = [cell] if isinstance(cell, str) else cell
    return any(isinstance(text, str) and not text.isascii() and HALF_CHARACTER.search(text) for text in texts)


def _has_an_object_a_line(start: str) -> bool:
    return bool(re.match(r"\s*\{.*\}\s*\n\s*\{", start))


def _lines(path: Path, blocks: Iterable[str]) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(lines_of(blocks, path), 1):
        if not line.strip():
            continue
        try:
            yield number, json.loads(line)
        except (ValueError, RecursionError) as error:
            raise InputError(
                f"{path}, line {number}: not JSON Lines, which has one whole object on each line."
            ) from error


def _in_document(path: Path, blocks: Iterable[str]) -> Iterable[Any]:
    text = "".join(islice(blocks, MAX_DOCUMENT_CHARACTERS // MAX_LINE_CHARACTERS))
    if len(text) > MAX_DOCUMENT_CHARACTERS:
        raise InputError(f"{path} has over {MAX_DOCUMENT_CHARACTERS:,} characters. Convert it to JSON Lines.")
    try:
        document = json.loads(text or "[]")
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}.") from error
    try:
        return list(_in_layout(document)) if isinstance(document, dict) else list(document)
    except (LookupError, TypeError) as error:
        raise InputError(f"{path} is not laid out as COCO's or Karpathy's captions are, at {error}.") from error


def _in_layout(document: dict[str, Any]) -> Iterator[dict[str, Any]]:
    if "annotations" in document:
        photos = {photo["id"]: {"image": photo["file_name"]} | photo for photo in document.get("images", [])}
        yield from (own | (photos[own["image_id"]] if photos else {}) for own in document["annotations"])
    elif "images" in document:
        for photo in document["images"]:
            yield photo | ({"split": "train"} if photo.get("split") == "restval" else {})
    elif all(IMAGE.fullmatch(name) for name in document):
        yield from ({"image": name, "caption": captions} for name, captions in document.items())
    else:
        yield document
