"""A table with a row for each line: in one file, in an image folder, or in the Parquet files of a data set."""

import re
from collections.abc import Mapping, Sequence
from itertools import zip_longest
from pathlib import Path

from mmtcheck.corpora.columns import plain_name
from mmtcheck.corpora.layouts.interface import FoundTest, Layout, Request, photos_near
from mmtcheck.corpora.layouts.roles import FURTHER_REFERENCE, USUAL_NAMES, header_names, language_of, roles_of
from mmtcheck.corpora.rows import TEST
from mmtcheck.corpora.tables import TableRow, read_table
from mmtcheck.errors import InputError, some_of
from mmtcheck.evaluation.conditions import RIGHT
from mmtcheck.evaluation.test_sets import TestSet
from mmtcheck.runtime.progress import log
from mmtcheck.text.tokens import has_part
from mmtcheck.vision import embedded

TABLE_FILE = "test.tsv"
IN_A_FOLDER = (TABLE_FILE, "metadata.jsonl", "metadata.csv", "metadata.parquet")
SHARD = re.compile(r"-\d+-of-\d+(-\w+)?(?=\.parquet$)")
MOST_REFERENCES = 9


def _parquet_splits(folder: Path) -> dict[str, list[Path]]:
    """Each split's files, by the name that they have without their number."""
    splits: dict[str, list[Path]] = {}
    for file in sorted(folder.glob("[!.]*.parquet")):
        splits.setdefault(SHARD.sub("", file.name), []).append(file)
    return splits


def _tables(path: Path) -> list[list[Path]]:
    """All that the path may mean. One shard stands for its whole split."""
    if path.is_file():
        return [_parquet_splits(path.parent)[SHARD.sub("", path.name)] if SHARD.search(path.name) else [path]]
    for folder in (path, path / TEST, path / "data"):
        for name in IN_A_FOLDER:
            if (folder / name).is_file():
                return [[folder / name]]
        if splits := _parquet_splits(folder):
            return [files for name, files in splits.items() if name.startswith(TEST)] or list(splits.values())
    return [[file] for name in IN_A_FOLDER for file in sorted(path.glob(f"*/{name}"))]


def _read(request: Request) -> FoundTest:
    files, *others = _tables(request.path)
    if others:
        splits = some_of([str(own[0]) for own in (files, *others)])
        raise InputError(f"{request.path} has several splits, and none is the test split. Give one of {splits}.")
    path = files[0]
    rows = [row for file in files for row in read_table(file, header_names(request.columns))]
    if not rows:
        raise InputError(f"{path} holds no sentences.")
    header = list(dict.fromkeys(name for row in rows for name in row.cells))
    roles = roles_of(path, header, request.columns, request.needs_photos)
    if any(plain_name(name) != role for role, name in roles.items()):
        log.info(f"{path}: " + ", ".join(f"the {role} is '{name}'" for role, name in roles.items()) + ".")

    all_rows = rows
    if "split" in roles:
        rows = [row for row in rows if _cell(row, roles["split"]).lower().startswith(TEST)] or rows
    references, *further = _references(rows, roles, header)
    photos = _photos(rows, all_rows, roles, header) if "image" in roles else []
    rivals = [_cell(row, roles["rival"]) for row in rows] if "rival" in roles else []
    test = TestSet(
        path,
        sources=[_filled(row, roles["source"], "source") for row in rows],
        references=references,
        images={RIGHT.name: photos} if photos else {},
        further_references=further,
        rivals=rivals if any(rivals) else (),
        words=_words(request, rows, roles["word"], references) if "word" in roles else (),
    )
    outside = [name for name in photos if not embedded.NAME.search(name)]
    places = [*files] if len(outside) < len(photos) else []
    if outside:
        places += photos_near(outside, path.parent)
    return FoundTest(test, language_of(roles["reference"]), places, files)


def _cell(row: TableRow, column: str) -> str:
    if isinstance(cell := row.cells.get(column) or "", list):
        raise InputError(f"{row.place}: '{column}' is a list of {len(cell)}, where one text is needed.")
    return cell


def _filled(row: TableRow, column: str, role: str) -> str:
    if not (cell := _cell(row, column)):
        raise InputError(f"{row.place}: the {role} is empty.")
    return cell


def _references(rows: Sequence[TableRow], roles: Mapping[str, str], header: Sequence[str]) -> list[list[str]]:
    """From a list in the cell, and from `reference2` and so on. A line with fewer than others repeats its first."""
    further = [name for name in header if FURTHER_REFERENCE.fullmatch(plain_name(name)) and name not in roles.values()]
    by_line = []
    for row in rows:
        cell = row.cells.get(roles["reference"])
        own = cell if isinstance(cell, list) and any(cell) else [_filled(row, roles["reference"], "reference")]
        own = list(filter(None, [*own, *(_cell(row, name) for name in further)]))
        if len(own) > MOST_REFERENCES:
            raise InputError(f"{row.place}: {len(own)} references. The limit is {MOST_REFERENCES}.")
        by_line.append(own)
    return [[text or own[0] for text, own in zip(texts, by_line, strict=True)] for texts in zip_longest(*by_line)]


def _photos(
    rows: Sequence[TableRow], all_rows: Sequence[TableRow], roles: Mapping[str, str], header: Sequence[str]
) -> list[str]:
    """A photo inside the table is labelled with its name from another column, or else with its first row."""
    naming = [name for name in header if plain_name(name) in USUAL_NAMES["image"] and name not in roles.values()]
    index = next((name for name in header if plain_name(name) == "index"), "index")
    first_row: dict[str, int] = {}
    by_place: dict[str, str] = {}
    by_index: dict[str, str] = {}
    for number, row in enumerate(all_rows, 1):
        cell = _cell(row, roles["image"])
        inside = embedded.NAME.findall(cell)
        if len(inside) > 1:
            raise InputError(f"{row.place}: {len(inside)} photos, where a line has one.")
        if not inside:
            continue
        [name] = inside
        if not cell.endswith(f".{name}"):
            label = _cell(row, naming[0]) if naming else ""
            if not label or embedded.NAME.search(label):
                label = f"row{first_row.setdefault(name, number):06}"
            cell = embedded.labelled(name, label)
        by_place[row.place] = cell
        # VLMEvalKit stores a photo once, and further rows give the index of that row.
        by_index[_cell(row, index).removesuffix(".0")] = cell
    names = [by_place.get(row.place) or _filled(row, roles["image"], "image") for row in rows]
    return [by_index.get(name.removesuffix(".0"), name) for name in names]


def _words(request: Request, rows: Sequence[TableRow], column: str, references: Sequence[str]) -> Sequence[str]:
    """Many a data set's `word` is the source's ambiguous one, which no translation has."""
    words = [_cell(row, column) for row in rows]
    absent = [line for line, word in enumerate(words) if word and not has_part(references[line], word)]
    if 2 * len(absent) <= sum(map(bool, words)):
        return words if any(words) else ()
    problem = f"{rows[absent[0]].place}: the reference lacks its word '{words[absent[0]]}', as most do."
    if "word" in request.columns:
        raise InputError(f"{problem} The column '{column}' must name a word of the reference.")
    log.warning(f"{problem} So the column '{column}' is not scored.")
    return ()


TABLE = Layout("a table", Path.is_file, _read)
DATA_SET = Layout(
    "a folder with metadata.jsonl or Parquet files", lambda path: path.is_dir() and bool(_tables(path)), _read
)
