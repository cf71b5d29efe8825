"""A split that is stored in numbered files, its shards, and whether all of them are there."""

import re
from collections.abc import Sequence
from pathlib import Path

from mmtcheck.corpora.rows import SPLIT_SPELLINGS
from mmtcheck.errors import InputError, some_of

# As in test-00001-of-00003.parquet, perhaps with a checksum after the count.
COUNTED = re.compile(r"(?P<start>.*-)(?P<number>\d+)-of-(?P<count>\d{1,6})(-\w+)?(?P<end>(\.\w+)+)")
# As in 0001.parquet, train-0001.tar and part-1.arrow. A year is no shard's number.
NUMBERED = re.compile(
    r"(?P<start>part[-.]|(.*[-_.])?(?=0\d{3}))(?P<number>\d{1,6})(?P<end>\.(parquet|arrow|tar(\.\w+)?))"
)
# As in test_2.parquet and 1000.tar, which are shards only if a number 0 or 0999 lies beside them.
MAYBE_NUMBERED = re.compile(r"(?P<start>(.*[-_.])?)(?P<number>\d{1,6})(?P<end>\.(parquet|arrow|tar(\.\w+)?))")
TEST_SPLIT = re.compile(r"(^|-)test")


def _shard(file: Path) -> re.Match[str] | None:
    if match := COUNTED.fullmatch(file.name) or NUMBERED.fullmatch(file.name):
        return match
    if not (match := MAYBE_NUMBERED.fullmatch(file.name)):
        return None
    numbers = ["0", *(number.zfill(len(match["number"])) for number in ("0", "999"))]
    return match if any(file.with_name(match["start"] + n + match["end"]).exists() for n in numbers) else None


def _number(file: Path) -> int:
    return int(match["number"]) if (match := _shard(file)) else 0


def split_of(file: Path) -> Path:
    """The pattern that its split's shards have in common, or the file itself if it is no shard."""
    match = _shard(file)
    return file.with_name(f"{match['start']}*{match['end']}") if match else file


def shards_with(file: Path) -> list[Path]:
    """All files of its split, in their order. A split that lacks some is refused."""
    if not _shard(file):
        return [file]
    split = split_of(file)
    if file.absolute().parent.name.startswith("partial-"):
        raise InputError(f"{split} is only the part of a split that the hub has exported. Download its own files.")
    files = sorted((other for other in file.parent.iterdir() if split_of(other) == split), key=_number)
    numbers = list(map(_number, files))
    counts = {int(match["count"]) for other in files if (match := COUNTED.fullmatch(other.name))}
    if len(counts) > 1 or len(set(numbers)) < len(numbers):
        raise InputError(f"{split} holds the shards of two versions of one split. Remove the older ones.")
    count = max(counts, default=numbers[-1] + 1)
    first = int(numbers[-1] == count)  # Some count from 1.
    if missing := sorted(set(range(first, first + count)).difference(numbers)):
        raise InputError(
            f"{split} lacks {len(missing):,} of {count:,} shards: number {some_of(list(map(str, missing)))}. "
            "Download them. To use only a part, give its files names without numbers."
        )
    return files


def is_of_the_test_split(file: Path) -> bool:
    """By its name or its folder's, as in test-00000-of-00002.parquet, coco-test.arrow and test/0000.parquet."""
    return any(TEST_SPLIT.search(name) for name in (file.name, file.parent.name))


def split_named(file: Path) -> str:
    """By a word of its name, as in val.de and test2016.tsv, or on the hub by its folder's. Else empty."""
    is_of_the_hub = file.stem == "metadata" or split_of(file) != file
    words = re.findall("[a-z]+", f"{file.name} {file.parent.name if is_of_the_hub else ''}".lower())
    return next((word for word in words if word in SPLIT_SPELLINGS), "")


def require_all_test_shards(given: Sequence[Path]) -> None:
    """Refuses a corpus that has only some shards of its test split. To train on some shards is a usual choice."""
    tests = {split_of(file): file for file in given if file.is_file() and is_of_the_test_split(file)}
    for split, file in tests.items():
        if left_out := sorted(set(shards_with(file)).difference(given)):
            raise InputError(
                f"{file} is a shard of a split that also has {some_of([other.name for other in left_out])}. "
                f"Give them all, as {split}. To use only a part, give its files names without numbers."
            )
