"""The one way in which every command and a study read a test set, whatever its layout."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import regex

from mmtcheck.corpora.rows import plain_name
from mmtcheck.corpora.shard_names import split_named
from mmtcheck.errors import InputError, some_of
from mmtcheck.settings.languages import language_code, language_tag
from mmtcheck.settings.sections import Settings
from mmtcheck.testsets.conditions import FIRST_WRONG
from mmtcheck.testsets.layouts import ALWAYS_BY, Layout, Query, aligned, data_set, demo, folders, mlt, table
from mmtcheck.testsets.layouts.table import checked_columns
from mmtcheck.testsets.pictures import with_copies_as_one
from mmtcheck.testsets.test_set import TestSet
from mmtcheck.text.gender import gender_of, words_of
from mmtcheck.text.word_lists import load_nouns
from mmtcheck.vision.embedded import is_table

# The first that recognises a path reads it.
LAYOUTS = [
    demo.DEMO,
    folders.COMMUTE,
    folders.DEJAVU,
    folders.SAVED,
    data_set.DATA_SET,
    mlt.MLT,
    aligned.ALIGNED,
    table.TABLE,
]
MOST_VALUES = 200  # in a column of --by
NAME_THE_LANGUAGE = "Give their language with --lang, or in a study with `target_language`."
ENGLISH = {"the", "he", "she", "his", "her", "they", "this", "with", "and", "of", "are", "it"}
# Common in languages that can go for lines without an accent.
FOREIGN = {
    *("ein", "eine", "einem", "einer", "der", "das", "und", "ist", "mit", "auf", "een", "het", "zijn"),
    *("le", "la", "les", "un", "une", "est", "dans", "el", "los", "una", "en", "del", "um", "uma", "di", "che"),
    *("bir", "ve", "yang", "och", "og", "na", "je", "ja"),
}
OTHER_SCRIPT = regex.compile(r"[^\P{L}\p{Latin}]")


def read_test(
    path: Path,
    settings: Settings,
    language: str | None = None,
    columns: Mapping[str, object] | None = None,
    photos: Sequence[Path] = (),
    by: Sequence[str] = (),
    needs_photos: bool = True,
    needs_language: bool = True,
    finds_copies: bool = True,
) -> TestSet:
    """`language`, `columns` and `photos` are the user's, and are needed only where the test set does not tell.

    `by` has the further columns to keep.
    """
    query = Query(path, language and language_tag(language), checked_columns(columns or {}), needs_photos, by)
    test = _layout_of(path).read(query).without_escapes()
    if not test.references:
        raise InputError(f"{path} holds no sentences.")
    if demo.DEMO.recognises(path):  # The user's flags are meant for the other test sets of the command.
        language, photos, by = None, (), ()
    _require_groups(test, path, by)

    language = _language(test, path, language)
    if needs_language and not language:
        raise InputError(f"The references of {path} do not look English. {NAME_THE_LANGUAGE}")

    places = [*filter(is_table, test.files.photos), *photos] if photos else test.files.photos
    if needs_photos and not test.images:
        raise InputError(f"{path} names no photos.")
    if needs_photos and not places:
        raise InputError(
            f"Cannot find the photos of {path}, such as '{test.photos[0][:100]}'. "
            "Say where they lie with --photos, or in a study with `photos`."
        )

    # A set that we saved, with its draws, says whether nouns count. Its rivals may be ours, which swap the nouns too.
    counts_nouns = test.counts_nouns or (FIRST_WRONG not in test.draws and _rivals_differ_in_nouns(test, settings))
    test = replace(test, language=language, counts_nouns=counts_nouns, files=replace(test.files, photos=places))
    return with_copies_as_one(test) if finds_copies else test


def read_every_split(
    paths: Sequence[Path], language: str | None, columns: Mapping[str, object]
) -> list[tuple[str, TestSet]]:
    """Each with its name, from a column or else from its file's. Shards of one split are read once."""
    splits: list[tuple[str, TestSet]] = []
    for path in paths:
        if any(path in test.files.read for _, test in splits):
            continue
        query, layout = (
            Query(path, language and language_tag(language), checked_columns(columns), True),
            _layout_of(path),
        )
        for name, test in layout.read_splits(query) if layout.read_splits else [("", layout.read(query))]:
            if not test.images:
                raise InputError(f"{path} names no photos.")
            test = replace(test.without_escapes(), language=_language(test, path, language))
            splits.append((name or split_named(test.files.read[0] if test.files.read else path), test))
    return splits


def _require_groups(test: TestSet, path: Path, by: Sequence[str]) -> None:
    known = {*ALWAYS_BY, *map(plain_name, test.groups)}
    if lacking := [name for name in by if plain_name(name) not in known and not (name.isdecimal() and test.groups)]:
        raise InputError(f"{path} has no column '{lacking[0]}' for --by. Give the test set as a table that has it.")
    for name, values in test.groups.items():
        if (count := len(set(values))) > MOST_VALUES:
            raise InputError(f"In {path}, '{name}' has {count:,} values. The limit for --by is {MOST_VALUES}.")


def _layout_of(path: Path) -> Layout:
    if not path.exists() and not demo.DEMO.recognises(path):
        longer = [str(file) for file in sorted(path.parent.glob("*")) if file.name.startswith(f"{path.name}.")]
        hint = f" Did you mean one of {some_of(longer)}?" if longer else ""
        raise InputError(f"There is no test set {path}.{hint}")
    for layout in LAYOUTS:
        if layout.recognises(path):
            return layout
    *labels, last = (layout.label for layout in reversed(LAYOUTS))
    raise InputError(f"{path} is no test set. Give {', '.join(labels)} or {last}.")


def _language(test: TestSet, path: Path, given: str | None) -> str:
    """Empty if it is unknown."""
    if given and test.language and language_code(given) != language_code(test.language):
        raise InputError(f"The references of {path} are in '{test.language}', but the language is set to '{given}'.")
    language = given or test.language
    if given and "-" in test.language and language_tag(given) == language_code(given):
        language = test.language  # Only the files say in which script.
    if language_code(language) == "en" and are_plainly_not_english(test.references):
        raise InputError(
            f"The references of {path} are taken for English, but read like '{test.references[0][:60]}'. "
            f"{NAME_THE_LANGUAGE}"
        )
    return language or ("en" if look_english(test.references) else "")


def _rivals_differ_in_nouns(test: TestSet, settings: Settings) -> bool:
    nouns = load_nouns(settings.words.nouns)
    differing = 0
    for reference, rival in zip(test.references, test.rivals, strict=False):
        genders = {gender_of(words_of(reference), nouns), gender_of(words_of(rival), nouns)}
        differing += len(genders - {None}) == 2
    return 2 * differing > len(test.rivals)


def _is_in_another_script(line: str) -> bool:
    return not line.isascii() and 4 * len(OTHER_SCRIPT.findall(line)) > sum(map(str.isalpha, line))


def _is_english(line: str) -> bool:
    return not ENGLISH.isdisjoint(words_of(line)) and not _is_in_another_script(line)


def _is_foreign(line: str) -> bool:
    return any(word in FOREIGN or not word.isascii() for word in words_of(line))


def look_english(lines: Sequence[str]) -> bool:
    return 3 * sum(map(_is_english, lines)) > len(lines)


def are_plainly_not_english(lines: Sequence[str]) -> bool:
    return not look_english(lines) and 2 * sum(map(_is_foreign, lines)) > len(lines)
