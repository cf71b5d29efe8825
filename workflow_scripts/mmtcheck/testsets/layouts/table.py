"""A table with a row for each line: in one file, in an image folder, or in the Parquet files of a data set."""

import re
from collections.abc import Mapping, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import get_args

from mmtcheck.corpora.rows import NAMES, TEST, plain_name
from mmtcheck.corpora.tables import TableRow, read_table
from mmtcheck.errors import InputError, some_of, suggest
from mmtcheck.runtime.progress import log
from mmtcheck.settings import languages
from mmtcheck.settings.sections import TestRole
from mmtcheck.testsets.layouts import Layout, Query, photos_near
from mmtcheck.testsets.test_set import TestFiles, TestSet
from mmtcheck.text.tokens import has_part
from mmtcheck.vision import embedded

# The first that a table has is taken. The last of `source` and `reference` are VLMEvalKit's.
USUAL_NAMES: dict[str, tuple[str, ...]] = {
    "source": ("source", "src", "source_text", "src_text", "question"),
    "reference": (
        *("reference", "reference1", "ref", "correct", "target", "translation", "caption"),
        *("references", "tgt", "target_text", "tgt_text", "answer"),
    ),
    "image": (*NAMES["image"], "images"),
    "rival": ("rival", "incorrect"),
    "word": ("word",),
    "split": ("split",),
}
CAMMT = {"source": ("english", "regional"), "reference": ("regional", "english")}
FURTHER_REFERENCE = re.compile(r"ref(erence)?_?[2-9]")
NEEDED = ("source", "reference", "image")
COLUMNS_SHOWN = 30
TABLE_FILE = "test.tsv"
IN_A_FOLDER = (TABLE_FILE, "metadata.jsonl", "metadata.csv", "metadata.parquet")
SHARD = re.compile(r"-\d+-of-\d+(-\w+)?(?=\.parquet$)")
MOST_REFERENCES = 9


def checked_columns(given: Mapping[str, object]) -> dict[str, str]:
    roles = get_args(TestRole)
    for role, name in given.items():
        if role not in roles:
            hint = "Put a space after the colon." if ":" in str(role) else suggest(str(role), roles)
            raise InputError(f"In --columns, there is no role '{role}'. {hint}")
        if isinstance(name, bool) or not isinstance(name, str | int):
            raise InputError(f"In --columns, the {role} needs the name of one column. Put the name in quotes.")
    return {role: str(name) for role, name in given.items()}


def header_names(chosen: Mapping[str, str]) -> set[str]:
    """By which a header is known."""
    usual = {name for names in USUAL_NAMES.values() for name in names}
    return usual | set(CAMMT["source"]) | set(map(plain_name, chosen.values()))


def roles_of(path: Path, header: Sequence[str], chosen: Mapping[str, str], needs_photos: bool) -> dict[str, str]:
    """Each role's column, by its name in the header."""
    by_plain_name = {plain_name(name): name for name in header}
    roles = {}
    for role, name in chosen.items():
        if name in header or plain_name(name) in by_plain_name:
            roles[role] = name if name in header else by_plain_name[plain_name(name)]
        elif name.isdecimal() and 1 <= int(name) <= len(header):
            roles[role] = header[int(name) - 1]
        else:
            raise InputError(f"{path} has no column '{name}' for the {role}. Its columns are {_listed(header)}.")
    if len(set(roles.values())) < len(roles):
        raise InputError(f"The columns that were named for {path} give one column two roles.")

    is_cammt = by_plain_name.keys() >= set(CAMMT["source"])
    for role, usual in ((USUAL_NAMES | CAMMT) if is_cammt else USUAL_NAMES).items():
        free = [by_plain_name[name] for name in usual if name in by_plain_name]
        free = [name for name in free if name not in roles.values()]
        if role not in roles and free:
            roles[role] = free[0]

    if lacking := [role for role in NEEDED if role not in roles and (needs_photos or role != "image")]:
        example = ", ".join(f"{role}: {chosen.get(role, 'NAME')}" for role in dict.fromkeys([*chosen, *lacking]))
        absent = " or ".join(f"'{role}'" for role in lacking)
        raise InputError(
            f"{path} has no column {absent}. Its columns are {_listed(header)}. "
            f"Say which is which with --columns '{{{example}}}', or in a study with `columns`."
        )
    return roles


def _listed(header: Sequence[str]) -> str:
    names = [name[:40] for name in header if name]
    return ", ".join(names[:COLUMNS_SHOWN]) + (" and more" if len(names) > COLUMNS_SHOWN else "")


def language_of(column: str) -> str:
    """`de` for a column called `de`, `German`, `caption_de` or `translation.de`. Else empty."""
    *before, last = re.split(r"[._]", plain_name(column))
    if before and last == "id":
        return ""
    return last if last in languages.NAMES else languages.CODES.get(last, "")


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


def _read(query: Query) -> TestSet:
    files, *others = _tables(query.path)
    if others:
        splits = some_of([str(split[0]) for split in (files, *others)])
        raise InputError(f"{query.path} has several splits, and none is the test split. Give one of {splits}.")
    path = files[0]
    rows = [row for file in files for row in read_table(file, header_names(query.columns))]
    if not rows:
        raise InputError(f"{path} holds no sentences.")
    header = list(dict.fromkeys(name for row in rows for name in row.cells))
    roles = roles_of(path, header, query.columns, query.needs_photos)
    if any(plain_name(name) != role for role, name in roles.items()):
        log.info(f"{path}: " + ", ".join(f"the {role} is '{name}'" for role, name in roles.items()) + ".")

    all_rows = rows
    if "split" in roles:
        rows = [row for row in rows if _cell(row, roles["split"]).lower().startswith(TEST)] or rows
    references, *further = _references(rows, roles, header)
    photos = _photos(rows, all_rows, roles, header) if "image" in roles else []
    rivals = [_cell(row, roles["rival"]) for row in rows] if "rival" in roles else []
    outside = [name for name in photos if not embedded.NAME.search(name)]
    places = [*files] if len(outside) < len(photos) else []
    if outside:
        places += photos_near(outside, path.parent)
    return TestSet(
        path,
        sources=[_filled(row, roles["source"], "source") for row in rows],
        references=references,
        images=photos,
        further_references=further,
        rivals=rivals if any(rivals) else (),
        words=_words(query, rows, roles["word"], references) if "word" in roles else (),
        language=language_of(roles["reference"]),
        files=TestFiles(files, places),
    )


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
        given = cell if isinstance(cell, list) and any(cell) else [_filled(row, roles["reference"], "reference")]
        given = list(filter(None, [*given, *(_cell(row, name) for name in further)]))
        if len(given) > MOST_REFERENCES:
            raise InputError(f"{row.place}: {len(given)} references. The limit is {MOST_REFERENCES}.")
        by_line.append(given)
    return [[text or given[0] for text, given in zip(texts, by_line, strict=True)] for texts in zip_longest(*by_line)]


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


def _words(query: Query, rows: Sequence[TableRow], column: str, references: Sequence[str]) -> Sequence[str]:
    """Many a data set's `word` is the source's ambiguous one, which no translation has."""
    words = [_cell(row, column) for row in rows]
    absent = [line for line, word in enumerate(words) if word and not has_part(references[line], word)]
    if 2 * len(absent) <= sum(map(bool, words)):
        return words if any(words) else ()
    problem = f"{rows[absent[0]].place}: the reference lacks its word '{words[absent[0]]}', as most do."
    if "word" in query.columns:
        raise InputError(f"{problem} The column '{column}' must name a word of the reference.")
    log.warning(f"{problem} So the column '{column}' is not scored.")
    return ()


TABLE = Layout("a table", Path.is_file, _read)
DATA_SET = Layout(
    "a folder with metadata.jsonl or Parquet files", lambda path: path.is_dir() and bool(_tables(path)), _read
)
