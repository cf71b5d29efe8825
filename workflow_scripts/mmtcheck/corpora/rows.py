"""A corpus on its way through the workflow, with one row for each caption.

A caption file's columns are told apart by their names or by their content.
"""

import ast
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import zip_longest
from pathlib import Path
from typing import Any, NamedTuple

from mmtcheck.errors import InputError, some_of
from mmtcheck.runtime.progress import log
from mmtcheck.settings.languages import is_language
from mmtcheck.settings.sections import Role
from mmtcheck.storage.files import read_tsv, within_row_limit, write_tsv
from mmtcheck.vision.photos import PHOTO_SUFFIXES

TRAIN, VALID, TEST = "train", "valid", "test"

NAMES: dict[Role, tuple[str, ...]] = {
    "caption": (
        *("caption", "captions", "text", "sentence", "description", "comment", "txt", "target", "en"),
        *("raw", "sentences"),
    ),
    "image": (
        *("image", "image_url", "url", "photo", "image_name", "image_path", "image_file", "file_name"),
        *("filename", "file", "path", "picture", "img", "image_id"),
    ),
    "source": ("source",),
    "split": ("split",),
}
SPLIT_SPELLINGS = {
    **dict.fromkeys(["train", "training"], TRAIN),
    **dict.fromkeys(["valid", "val", "validation", "dev"], VALID),
    **dict.fromkeys(["test", "testing"], TEST),
}
PHOTO_ENDING = "(?:" + "|".join(map(re.escape, sorted(PHOTO_SUFFIXES))) + ")"
IMAGE = re.compile(rf"https?://\S+|.+{PHOTO_ENDING}([?#]\S+)?", re.IGNORECASE)
NUMBER = re.compile(r"-?\d{1,30}(\.\d*)?([eE][-+]\d\d)?", re.ASCII)

Columns = dict[Role, int]
STRING = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\"""")
PRINTED_LIST = re.compile(rf"\[\s*(?:(?:{STRING.pattern})[\s,]*)+\]")


class Row(NamedTuple):
    """`caption` is the target of translation and `source` its input. What is not known yet is empty."""

    caption: str
    image: str = ""
    source: str = ""
    split: str = ""


def write_rows(path: Path, rows: Iterable[Row]) -> None:
    tidied = ((" ".join(r.caption.split()), r.image, " ".join(r.source.split()), r.split) for r in rows)
    write_tsv(path, Row._fields, within_row_limit(tidied, path))


def read_rows(path: Path) -> list[Row]:
    records = within_row_limit(read_tsv(path, ["caption"]), path)
    return [Row(*(cells.get(name, "") for name in Row._fields)) for cells in records]


def plain_name(name: str) -> str:
    return re.sub(r"[\s-]+", "_", name.strip().strip('"').lower())


def by_name(header: Sequence[str], chosen: Mapping[Role, str]) -> Columns | None:
    """The columns under this header, or None if it is not one."""
    names = [plain_name(cell) for cell in header]
    columns = by_number({role: name for role, name in chosen.items() if name not in names})
    taken = {plain_name(name) for role, name in chosen.items() if role not in columns}
    if not taken <= set(names) or any(index >= len(names) for index in columns.values()):
        return None
    taken |= {names[index] for index in columns.values()}
    for role, usual in NAMES.items():
        wanted = [plain_name(chosen[role])] if role in chosen else [name for name in usual if name not in taken]
        if found := [names.index(name) for name in wanted if name in names]:
            columns[role] = found[0]
    is_known = any(name in usual for name in names for usual in NAMES.values()) or not by_number(chosen)
    return columns if "caption" in columns and is_known else None


def by_number(chosen: Mapping[Role, str]) -> Columns:
    """The columns that the user chose by number, counting from 1."""
    return {role: int(name) - 1 for role, name in chosen.items() if name.isdecimal() and int(name) > 0}


def wanted_names(chosen: Mapping[Role, str]) -> str:
    return " and ".join(f"'{name}'" for name in {"caption": "caption", **chosen}.values())


def report_columns(path: Path, names: Sequence[str], columns: Columns) -> None:
    """Says which are read, and warns of others that the user may have meant to count."""
    unused = [name for index, name in enumerate(names) if name and index not in columns.values()]
    roles = ", ".join(f"the {role} is column '{names[index]}'" for role, index in columns.items())
    log.info(f"{path}: {roles}." + (f" Not used: {some_of(unused)}." if unused else ""))
    last_words = {re.split(r"[._]", plain_name(name))[-1]: name for name in unused}
    texts = [name for word, name in last_words.items() if word not in ("id", "no") and is_language(word)]
    if texts and "source" not in columns:
        log.warning(
            f"{path}: the column '{texts[0]}' is not used. To translate from it, give `--source-column {texts[0]}`, "
            f"or in a study `columns: {{source: {texts[0]}}}`."
        )
    is_like_visual_genome = len(names) == 7 and set(unused) >= {"2", "3", "4", "5"}
    if is_like_visual_genome or last_words.keys() & {"box", "bbox"} or last_words.keys() >= {"x", "y"}:
        log.warning(f"{path} seems to give each caption a region. Only a test set can, so whole photos are used.")


def by_content(path: Path, sample: Sequence[Sequence[str]], given: Columns) -> Columns:
    """The one column that is mostly filled with text is the caption, unless that is `given`."""
    if max(given.values(), default=0) >= len(sample[0]):
        raise InputError(f"{path} has {len(sample[0])} columns, and so no column {max(given.values()) + 1}.")
    columns = {role: index for role, index in obvious_columns(sample).items() if index not in given.values()} | given
    if "caption" in columns:
        return columns
    texts = [
        index
        for index, cells in enumerate(zip(*sample, strict=True))
        if index not in columns.values()
        and mostly([any(map(str.isalpha, cell)) and not IMAGE.fullmatch(cell) for cell in cells])
    ]
    if len(texts) != 1:
        raise InputError(
            f"{path}: cannot tell which column is the caption, as {len(texts)} of them hold text. Its first row is "
            f"'{' | '.join(sample[0])[:100]}'. Head that column 'caption', or give its name or number: "
            "`--caption-column 2`, or in a study, the corpus's `columns: {caption: 2}`."
        )
    return {"caption": texts[0], **columns}


def obvious_columns(sample: Sequence[Sequence[str]]) -> Columns:
    """File names or URLs are the image, and train, val and test are the split."""
    columns: Columns = {}
    for index, column in enumerate(zip_longest(*sample, fillvalue="")):
        cells = list(filter(None, column))
        if mostly([bool(IMAGE.fullmatch(cell)) for cell in cells]):
            columns.setdefault("image", index)
        elif mostly([cell.lower() in SPLIT_SPELLINGS for cell in cells]):
            columns.setdefault("split", index)
    return columns


def mostly(votes: Sequence[bool]) -> bool:
    return bool(votes) and 2 * sum(votes) >= len(votes)


def rows_of(cells: Mapping[str, Any], where: str) -> Iterator[Row]:
    """A row for each caption of a record whose `cells` are keyed by role. A list of sources is paired with them."""
    captions, sources = _listed(cells["caption"]), _listed(cells.get("source"))
    if any(sources) and len(sources) != len(captions):
        raise InputError(f"{where}: {len(captions)} captions, but {len(sources)} sources.")
    for caption, source in zip(captions, sources if any(sources) else [""] * len(captions), strict=True):
        fields = {**cells, "caption": caption, "source": source}
        if nested := [role for role, cell in fields.items() if isinstance(cell, list | dict)]:
            raise InputError(f"{where}: the {nested[0]} is not text.")
        yield Row(**{role: "" if cell is None else str(cell).strip() for role, cell in fields.items()})


def _listed(cell: Any) -> list[Any]:
    """A table's cell holds a list as JSON, or as Python or NumPy print one."""
    if isinstance(cell, str) and cell.startswith("[") and PRINTED_LIST.fullmatch(cell):
        with suppress(ValueError):
            return list(json.loads(cell))
        with suppress(ValueError, SyntaxError):
            return [ast.literal_eval(text.replace("\n", " ")) for text in STRING.findall(cell)]
    items = cell if isinstance(cell, list) else [cell]
    return [item.get("raw", item) if isinstance(item, dict) else item for item in items]
