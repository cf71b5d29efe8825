"""A test set with as many men as women, from captions and their photos."""

import hashlib
from collections import defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from pathlib import Path

from mmtcheck.corpora.rows import Row
from mmtcheck.errors import InputError
from mmtcheck.storage.files import write_tsv
from mmtcheck.testsets.layouts.table import TABLE_FILE
from mmtcheck.testsets.pictures import copy_photos
from mmtcheck.text.gender import Entry, Gender, gender_of, may_be_an_animal, words_of
from mmtcheck.text.rivals import Neutraliser, rival_of
from mmtcheck.text.word_lists import load_pronouns


def balanced(
    rows: Iterable[Row], lexicon: Mapping[str, Entry], most: int | None, seed: int, unusable: Container[Row] = ()
) -> list[Row]:
    """One caption for each photo, a man's and a woman's in turn, so that any even number of first rows is balanced.

    A photo is left out if any of its captions has a word of the other gender, even one that is `unusable`.
    """
    captions = defaultdict[str, list[Row]](list)
    stated = defaultdict[str, set[Gender | None]](set)
    pronouns = load_pronouns()
    for row in rows:
        if not row.image:
            raise InputError(f"The caption '{row.caption}' names no photo. Head the photos' column 'image'.")
        words = words_of(row.caption)
        stated[row.image] |= {lexicon[word].gender for word in words if word in lexicon} - {None}
        if row not in unusable and not may_be_an_animal(words, pronouns, lexicon) and rival_of(row.caption, lexicon):
            captions[row.image].append(row)

    def sort_key(row: Row) -> bytes:
        return hashlib.sha256(f"{seed} {row.image} {row.caption}".encode()).digest()

    chosen = sorted(
        (min(candidates, key=sort_key) for photo, candidates in captions.items() if len(stated[photo]) == 1),
        key=lambda row: sort_key(row._replace(caption="")),
    )
    men, women = ([row for row in chosen if gender_of(words_of(row.caption), lexicon) is gender] for gender in Gender)
    if not men or not women:
        raise InputError(
            f"A balanced set needs both genders, but {len(men):,} photos show men and {len(women):,} women."
        )
    pairs = list(zip(men, women, strict=False))
    if most:
        pairs = pairs[: most // 2]
    return [row for pair in pairs for row in pair]


def write_test(
    folder: Path, rows: Sequence[Row], clear: Sequence[str], photos: Sequence[Path], lexicon: Mapping[str, Entry]
) -> None:
    """Writes the table and copies its photos. A caption without a source gets its own neutralised text as one.

    `clear` has each row's clear source, which may be empty.
    """
    copies = copy_photos(photos, [row.image for row in rows], folder)
    neutral = dict(Neutraliser(lexicon).translate([row.caption for row in rows]))
    table = [
        (row.source or neutral[row.caption], row.caption, copies[row.image], rival_of(row.caption, lexicon), stated)
        for row, stated in zip(rows, clear, strict=True)
    ]
    write_tsv(folder / TABLE_FILE, ["source", "reference", "image", "rival", "clear_source"], table)
