"""Training, validation and test splits: as the corpus gives them, or drawn by photo."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Sequence

from mmtcheck.corpora.columns import SPLIT_SPELLINGS
from mmtcheck.corpora.rows import TEST, TRAIN, VALID, Row
from mmtcheck.errors import InputError
from mmtcheck.settings.sections import Split
from mmtcheck.text.gender import words_of


def assign_splits(rows: Sequence[Row], sizes: Split, ignored: Sequence[str] = ()) -> list[Row]:
    """The rows in their order, each with its split. Rows of an ignored split are left out."""
    if not rows:
        raise InputError("no caption is left to split. The filter's counts are in filter.json; see `keep`.")
    rows = _as_given(rows, ignored) if any(row.split for row in rows) else _drawn(rows, sizes)
    require_every_split(rows)
    return rows


def without_repeats(rows: Sequence[Row]) -> list[Row]:
    """Leaves out the validation and test captions that training has too."""
    trained_on = {" ".join(words_of(row.caption)) for row in rows if row.split == TRAIN}
    return [row for row in rows if row.split == TRAIN or " ".join(words_of(row.caption)) not in trained_on]


def without_held_out_photos(rows: Sequence[Row], held_out: Iterable[str]) -> list[Row]:
    """A model that was trained on a test photo can recall its caption, which would pass for seeing."""
    photos = set(held_out) - {""}
    kept = [row for row in rows if row.split != TRAIN or row.image not in photos]
    if len(kept) < len(rows) and not any(row.split == TRAIN for row in kept):
        raise InputError(
            "every photo of the training split is also held out, so nothing is left to train on. If these are "
            "different photos with the same names, name each with its folder."
        )
    return kept


def require_every_split(rows: Sequence[Row]) -> None:
    for name in (TRAIN, VALID, TEST):
        if not any(row.split == name for row in rows):
            raise InputError(f"the {name} split is empty: no caption that was kept belongs to it.")


def _as_given(rows: Sequence[Row], ignored: Sequence[str]) -> list[Row]:
    ignored = [name.lower() for name in ignored]
    named = []
    for row in rows:
        if (label := row.split.lower()) in ignored:
            continue
        # "test2016" and "test_2016_flickr" are test sets too.
        split = TEST if label.startswith(TEST) else SPLIT_SPELLINGS.get(label)
        if split is None:
            raise InputError(
                f"the split of '{row.caption}' is '{row.split}', not train, val or test. "
                "Correct it, or list it under `ignore_splits`."
            )
        named.append(row._replace(split=split))
    return named


def _drawn(rows: Sequence[Row], sizes: Split) -> list[Row]:
    def lot(group: list[int]) -> bytes:
        # A hash, not a shuffle: losing one photo then moves few others to another split.
        name = min(rows[index].image or rows[index].caption for index in group)
        return hashlib.sha256(f"{sizes.seed} {name}".encode()).digest()

    wanted = {TEST: sizes.test, VALID: sizes.valid}
    split_of = [TRAIN] * len(rows)
    for group in sorted(_inseparable_groups(rows), key=lot):
        for name, room in wanted.items():
            # A caption repeated all over the corpus must not swamp a held-out set.
            if room > 0 and len(group) <= max(room, 10):
                wanted[name] -= len(group)
                for index in group:
                    split_of[index] = name
                break
    if max(wanted.values()) > 0 or TRAIN not in split_of:
        raise InputError(
            f"{len(rows):,} captions cannot fill a training split as well as {sizes.valid:,} validation and "
            f"{sizes.test:,} test sentences with no photo or caption in common. Lower `split: {{valid, test}}`."
        )
    return [row._replace(split=split) for row, split in zip(rows, split_of, strict=True)]


def _inseparable_groups(rows: Sequence[Row]) -> list[list[int]]:
    """Rows joined by a shared photo or a repeated caption, directly or through other rows."""
    parent = list(range(len(rows)))

    def root(index: int) -> int:
        while parent[index] != index:
            parent[index] = parent[parent[index]]
            index = parent[index]
        return index

    first_with: dict[tuple[str, str], int] = {}
    for index, row in enumerate(rows):
        for key in [("caption", " ".join(words_of(row.caption))), ("image", row.image)]:
            if key[1]:
                parent[root(index)] = root(first_with.setdefault(key, index))
    groups = defaultdict(list)
    for index in range(len(rows)):
        groups[root(index)].append(index)
    return list(groups.values())
