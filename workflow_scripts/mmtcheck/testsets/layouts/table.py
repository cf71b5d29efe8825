"""A table with a row for each line: in one file, or in the shards of a split."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple, get_args

from mmtcheck.corpora.headers import numbered
from mmtcheck.corpora.rows import NAMES, TEST, plain_name
from mmtcheck.corpora.shard_names import shards_with, split_of
from mmtcheck.corpora.tables import NoTableError, TableRow, read_table
from mmtcheck.errors import InputError, suggest
from mmtcheck.runtime.progress import log
from mmtcheck.settings.sections import TestRole
from mmtcheck.testsets.layouts import ALWAYS_BY, Layout, Query, boxes, language_named, photos_near
from mmtcheck.testsets.saved import FACTS_FILE, Facts
from mmtcheck.testsets.test_set import ALTERNATIVES, TestFiles, TestSet
from mmtcheck.text.tokens import has_part, unescaped
from mmtcheck.vision import embedded
from mmtcheck.vision.photos import photo_name
from mmtcheck.vision.regions import whole_photo
from mmtcheck.wording import counted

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
    "clear_source": ("clear_source",),
    "split": ("split",),
}
CAMMT: dict[str, tuple[str, ...]] = {"source": ("english", "regional"), "reference": ("regional", "english")}
FURTHER_REFERENCE = re.compile(r"ref(erence)?_?[2-9]")
NEEDED = ("source", "reference", "image")
COLUMNS_SHOWN = 30
TABLE_FILE = "test.tsv"
MOST_REFERENCES, MOST_SPLITS = 9, 50
NO_VALUE = "(empty)"
NAME_THE_FILES = "Line-aligned files are named for their languages, as test.en and test.de, beside images-test.txt."

Chosen = Mapping[str, Sequence[str]]


def checked_columns(given: Mapping[str, object]) -> dict[str, list[str]]:
    """Each role has one column. A box may have four, as a list or as `2,3,4,5` or `2-5`, or it may have none."""
    roles, chosen = get_args(TestRole), {}
    for role, value in given.items():
        if role not in roles:
            hint = "Put a space after the colon." if ":" in str(role) else suggest(str(role), roles)
            raise InputError(f"In --columns, there is no role '{role}'. {hint}")
        names = _box_columns(value) if role in boxes.AT_ONCE else [value]
        if any(isinstance(name, bool) or not isinstance(name, str | int) for name in names):
            raise InputError(f"In --columns, the {role} needs the name of one column. Put the name in quotes.")
        chosen[role] = [str(name).strip() for name in names]
    return chosen


def _box_columns(value: object) -> Sequence[object]:
    if not value or str(value).lower() == boxes.NO_BOX:
        return []
    if span := re.fullmatch(r"(\d{1,3})-(\d{1,3})", str(value)):
        return range(int(span[1]), int(span[2]) + 1)
    return value if isinstance(value, list | tuple) else str(value).split(",")


def _header_names(chosen: Chosen) -> set[str]:
    """By which a header is known."""
    usual = {name for names in USUAL_NAMES.values() for name in names}
    own = {plain_name(name) for names in chosen.values() for name in names if not name.isdecimal()}
    return usual | set(CAMMT["source"]) | own


def _column(path: Path, header: Sequence[str], role: str, name: str) -> str:
    """By its name, or else by its number."""
    if found := [own for own in header if plain_name(own) == plain_name(name)]:
        return name if name in found else found[0]
    if name.isdecimal() and 1 <= int(name) <= len(header):
        return header[int(name) - 1]
    raise InputError(f"{path} has no column '{name}' for the {role}. Its columns are {_listed(header)}.")


def _roles(query: Query, header: Sequence[str], rows: Sequence[TableRow]) -> tuple[dict[str, str], boxes.Box | None]:
    """Each role's column, by its name in the header, and those of a box."""
    path = query.path
    chosen = {role: [_column(path, header, role, name) for name in names] for role, names in query.columns.items()}
    taken = [name for names in chosen.values() for name in names]
    if len(set(taken)) < len(taken):
        raise InputError(f"In {path}, --columns gives one column two roles. Its columns are {_listed(header)}.")
    roles = {role: names[0] for role, names in chosen.items() if role not in boxes.BOX_ROLES}
    by_plain_name = {plain_name(name): name for name in header}
    usual_names = USUAL_NAMES | CAMMT if by_plain_name.keys() >= set(CAMMT["source"]) else USUAL_NAMES
    if is_visual_genome := boxes.is_visual_genome(header, rows):
        usual_names = boxes.VISUAL_GENOME
    for role, usual in usual_names.items():
        free = [by_plain_name[name] for name in usual if name in by_plain_name and by_plain_name[name] not in taken]
        if role not in roles and free:
            roles[role] = free[0]
            taken.append(free[0])
    if lacking := [role for role in NEEDED if role not in roles and (query.needs_photos or role != "image")]:
        raise _lacking(query, header, lacking)

    free = [name for name in header if name not in taken]
    if of_a_box := {role: names for role, names in chosen.items() if role in boxes.BOX_ROLES}:
        return roles, boxes.chosen_box(of_a_box) if any(of_a_box.values()) else None
    if is_visual_genome and free == header[1:5]:
        return roles, boxes.Box(free)
    return roles, boxes.found_box(path, free, rows) if "image" in roles else None


def _lacking(query: Query, header: Sequence[str], lacking: Sequence[str]) -> InputError:
    has_header = header != numbered(len(header))
    given = {role: names[0] for role, names in query.columns.items() if len(names) == 1}
    blanks = dict.fromkeys(lacking, "NAME" if has_header else "NUMBER")
    example = ", ".join(f"{role}: {name}" for role, name in (given | blanks).items())
    advice = f"Say which is which with --columns '{{{example}}}', or in a study with `columns`."
    if not has_header:
        return InputError(f"{query.path} has {len(header)} columns and no header. {advice} {NAME_THE_FILES}")
    absent = " or ".join(f"'{role}'" for role in lacking)
    return InputError(f"{query.path} has no column {absent}. Its columns are {_listed(header)}. {advice}")


def _listed(header: Sequence[str]) -> str:
    names = [name[:40] for name in header if name]
    return ", ".join(names[:COLUMNS_SHOWN]) + (" and more" if len(names) > COLUMNS_SHOWN else "")


def _language(path: Path, column: str) -> str:
    """`de` for a column called `de`, `German`, `caption_de` or `translation.de`. Else empty."""
    if path.name == TABLE_FILE and column == "reference" and path.with_name(FACTS_FILE).is_file():
        return _stored_language(path.with_name(FACTS_FILE))
    if genome := re.match(r"([a-z]+)[-_ ]visual[-_ ]genome", path.name.lower()):
        return language_named(genome[1]) if column == "7" else ""
    words = re.split(r"[._]", plain_name(column))
    if len(words) > 1 and words[-1] in ("id", "no", "mt"):
        return ""
    if len(words) > 1 and re.search(r"[a-z][-_]([A-Z]{2}|[A-Z][a-z]{3})$", column):  # as in zh-TW
        return language_named("-".join(words[-2:])) or language_named(words[-1])
    return language_named(words[-1])


def _stored_language(path: Path) -> str:
    """`discover` writes it beside the table. A file of that name may also be the user's own."""
    try:
        return Facts.load(path).language
    except InputError:
        return ""


class _Table(NamedTuple):
    files: list[Path]
    header: list[str]
    rows: list[TableRow]
    roles: dict[str, str]
    box: boxes.Box | None

    def split_of(self, row: TableRow) -> str:
        return _cell(row, self.roles["split"]).lower() if "split" in self.roles else ""


def _read(query: Query) -> TestSet:
    table = _table(query)
    return _test_set(query, table, [row for row in table.rows if table.split_of(row).startswith(TEST)] or table.rows)


def read_splits(query: Query) -> list[tuple[str, TestSet]]:
    table, splits = _table(query), defaultdict[str, list[TableRow]](list)
    whole = [row for row in table.rows if all(row.cells.get(table.roles[role]) for role in NEEDED)]
    # A large corpus often has a few gaps. Where most rows have one, the first is reported as for a test set.
    rows = whole if 2 * len(whole) > len(table.rows) else table.rows
    if left_out := len(table.rows) - len(rows):
        log.warning(f"Left out {counted(left_out, 'row')} without a sentence, a translation or a photo.")
    for row in rows:
        splits[table.split_of(row)].append(row)
    if len(splits) > MOST_SPLITS:
        raise InputError(f"{query.path} has {len(splits):,} splits. The limit is {MOST_SPLITS}.")
    return [(name, _test_set(query, table, rows)) for name, rows in splits.items()]


def _table(query: Query) -> _Table:
    files = shards_with(query.path)
    path = files[0]
    try:
        rows = [row for file in files for row in read_table(file, _header_names(query.columns))]
    except NoTableError as error:
        raise InputError(f"{error} {NAME_THE_FILES}") from error
    if not rows:
        raise InputError(f"{path} holds no sentences.")
    if split_of(path) != path:
        log.info(f"{split_of(path)}: {counted(len(rows), 'row')} in {counted(len(files), 'shard')}.")
    header = list(dict.fromkeys(name for row in rows for name in row.cells))
    roles, box = _roles(query, header, rows)
    if box or any(plain_name(name) != role for role, name in roles.items()):
        said = [f"the {role} is '{name}'" for role, name in roles.items()]
        said += [f"{box} of the region to show are in {', '.join(box.columns)}"] if box else []
        log.info(f"{rows[0].place} is the first row: {', '.join(said)}.")
    return _Table(files, header, rows, roles, box)


def _test_set(query: Query, table: _Table, rows: Sequence[TableRow]) -> TestSet:
    files, header, all_rows, roles, box = table
    path = files[0]
    references, *further = _references(rows, roles, header)
    photos = _photos(rows, all_rows, roles, header) if "image" in roles else []
    outside = [whole_photo(name) for name in photos if not embedded.NAME.search(name)]
    places = [*files] if len(outside) < len(photos) else []
    if outside:
        own_folder = path.with_suffix(".images")  # as Hindi Visual Genome has it
        places += [own_folder] if own_folder.is_dir() else photos_near(outside, path.parent)
    if box:
        photos = [box.region(photo_name(photo), row) for photo, row in zip(photos, rows, strict=False)]
    return TestSet(
        path,
        sources=[_filled(row, roles["source"], "source") for row in rows],
        references=references,
        images=photos,
        further_references=further,
        rivals=_optional(rows, roles.get("rival")),
        words=_words(query, rows, roles["word"], references) if "word" in roles else (),
        clear_sources=_optional(rows, roles.get("clear_source")),
        groups=_groups(query, header, rows),
        language=_language(path, roles["reference"]),
        files=TestFiles(files, places),
    )


def _cell(row: TableRow, column: str) -> str:
    if isinstance(cell := row.cells.get(column) or "", list):
        raise InputError(f"{row.place}: '{column}' is a list of {len(cell)}, where one text is needed.")
    return cell


def _optional(rows: Sequence[TableRow], column: str | None) -> Sequence[str]:
    cells = [_cell(row, column) for row in rows] if column else []
    return cells if any(cells) else ()


def _groups(query: Query, header: Sequence[str], rows: Sequence[TableRow]) -> dict[str, list[str]]:
    """Values that differ only in case or spacing are one, spelt as it first is."""
    groups, lacking = {}, set(ALWAYS_BY) - set(map(plain_name, header))
    for name in query.by:
        if plain_name(name) not in lacking:
            column, spellings = _column(query.path, header, "flag --by", name), dict[str, str]()
            values = (" ".join(_cell(row, column).split()) or NO_VALUE for row in rows)
            groups[column] = [spellings.setdefault(value.casefold(), value) for value in values]
    return groups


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
    absent = [
        line
        for line, (word, reference) in enumerate(zip(words, references, strict=True))
        if word and not any(has_part(unescaped(reference), unescaped(one)) for one in word.split(ALTERNATIVES))
    ]
    if 2 * len(absent) <= sum(map(bool, words)):
        return words if any(words) else ()
    problem = f"{rows[absent[0]].place}: the reference lacks its word '{words[absent[0]]}', as most do."
    if "word" in query.columns:
        raise InputError(f"{problem} The column '{column}' must name a word of the reference.")
    log.warning(f"{problem} So the column '{column}' is not scored.")
    return ()


TABLE = Layout("a table", Path.is_file, _read, read_splits)
