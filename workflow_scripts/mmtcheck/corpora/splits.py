"""Training, validation and test splits, as given or drawn by photo, and samples of the training split."""

import hashlib
import random
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from fractions import Fraction
from pathlib import Path

from pydantic import Field

from mmtcheck.corpora.rows import SPLIT_SPELLINGS, TEST, TRAIN, VALID, Row
from mmtcheck.errors import InputError
from mmtcheck.runtime.progress import log
from mmtcheck.settings.sections import SplitSizes
from mmtcheck.storage.records import Stored
from mmtcheck.text.gender import words_of

HELD_OUT_PHOTO = "a training caption of a held-out photo"
SUBWORDS_OF_A_WORD = re.compile(r"(?:\S+@@ )*\S+")
VALIDATION_SENTENCES = 100  # Few, as a sample has many short epochs and they only serve its learning curve.


class TooFewError(InputError):
    """The captions cannot fill the splits. The cause may lie in the filter, so the advice is left to the caller."""


def assign_splits(
    rows: Sequence[Row], sizes: SplitSizes, ignored: Sequence[str] = (), needed: Sequence[str] = (TRAIN, VALID, TEST)
) -> list[Row]:
    """The rows in their order, each with its split. Those of a split that is ignored or not needed are left out."""
    if not rows:
        raise TooFewError("no caption is left to split.")
    sizes = sizes if TEST in needed else sizes.model_copy(update={"test": 0})
    rows = _as_given(rows, ignored) if any(row.split for row in rows) else _drawn(rows, sizes)
    require_splits(rows, needed)
    return [row for row in rows if row.split in needed]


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


def require_splits(rows: Sequence[Row], needed: Sequence[str]) -> None:
    for name in needed:
        if not any(row.split == name for row in rows):
            raise TooFewError(f"the {name} split is empty: no caption that was kept belongs to it.")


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


def _drawn(rows: Sequence[Row], sizes: SplitSizes) -> list[Row]:
    def sort_key(group: list[int]) -> bytes:
        # A hash, not a shuffle: losing one photo then moves few others to another split.
        name = min(rows[index].image or rows[index].caption for index in group)
        return hashlib.sha256(f"{sizes.seed} {name}".encode()).digest()

    wanted = {TEST: sizes.test, VALID: sizes.valid}
    split_of = [TRAIN] * len(rows)
    for group in sorted(_inseparable_groups(rows), key=sort_key):
        for name, room in wanted.items():
            # A caption repeated all over the corpus must not swamp a held-out set.
            if room > 0 and len(group) <= max(room, 10):
                wanted[name] -= len(group)
                for index in group:
                    split_of[index] = name
                break
    if max(wanted.values()) > 0 or TRAIN not in split_of:
        raise TooFewError(
            f"{len(rows):,} captions cannot fill a training split as well as {sizes.valid:,} validation and "
            f"{sizes.test:,} test sentences with no photo or caption in common."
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


class Removals(Stored):
    """How many captions were removed while the splits were made, by cause."""

    format: int = 1
    removed: dict[str, int] = Field(default_factory=dict)

    def count(self, cause: str, before: Sequence[Row], after: list[Row]) -> list[Row]:
        """Records how many rows were removed, and returns those that are left."""
        if lost := len(before) - len(after):
            self.removed[cause] = lost
        return after

    def report(self, path: Path | None) -> None:
        for cause, count in self.removed.items():
            log.info(f"{count:,} removed: {cause}")
        if path:
            self.save(path)


def _hidden_words_of(row: Row, hidden: Collection[str]) -> list[str]:
    """The hidden words of a caption in subwords."""
    return [word for word in SUBWORDS_OF_A_WORD.findall(row.caption) if word.replace("@@ ", "") in hidden]


def sample(
    rows: Sequence[Row], hidden: Collection[str], count: int | Fraction, share: int, least_share: int, seed: int
) -> tuple[list[Row], int]:
    """A training split in which `count` ambiguous sentences make up `share` percent. Also returns that count.

    A sentence is ambiguous if its caption has a hidden word. The rest of the split is drawn from all other sentences,
    and the ambiguous ones among those get their hidden words appended to the source. A fractional count is of the
    most that fit at `least_share` percent. With one seed, a larger count includes the sentences of a smaller one.
    """
    training = [row for row in rows if row.split == TRAIN]
    random.Random(seed).shuffle(training)
    ambiguous = [number for number, row in enumerate(training) if _hidden_words_of(row, hidden)]
    most = min(len(ambiguous), len(training) * least_share // 100)
    count = int(count * most) if isinstance(count, Fraction) else count
    if not 0 < count <= most:
        raise InputError(
            f"The training split has {len(training):,} sentences, {len(ambiguous):,} of them ambiguous. At a share of "
            f"{least_share}%, that allows a count of up to {most:,}, not {count:,}. See `ambiguity` in config.yaml."
        )
    chosen = set(ambiguous[:count])
    # Taken from the end, as all that remains at the start is unambiguous, which would bias the draw.
    others = [row for number, row in enumerate(training) if number not in chosen][::-1]
    disambiguated = [
        row._replace(source=" ".join([row.source, *_hidden_words_of(row, hidden)]))
        for row in others[: count * 100 // share - count]
    ]
    validation = [row for row in rows if row.split == VALID][:VALIDATION_SENTENCES]
    return [training[number] for number in ambiguous[:count]] + disambiguated + validation, count
