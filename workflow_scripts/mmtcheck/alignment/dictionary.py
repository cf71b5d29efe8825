"""A probabilistic dictionary in both directions, and its file."""

import json
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from mmtcheck.alignment.bitext import pair_key
from mmtcheck.alignment.table import PairTable, add_pairs, slots_of
from mmtcheck.errors import InputError
from mmtcheck.storage.files import check_format, write_bytes

FORMAT = 1
NEGLIGIBLE = 1e-6
STEM_LETTERS = 4


def stem(word: str) -> str:
    """Its first letters, or its first character in a script such as Chinese."""
    return word[: 1 if unicodedata.east_asian_width(word[0]) == "W" else STEM_LETTERS]


class Direction(NamedTuple):
    """How the words of one language come from the other's."""

    translation: np.ndarray  # p(word | origin), for each slot of the table
    unlinked: np.ndarray  # p(word | no word), for each word and last for an unknown one
    jumps: np.ndarray


@dataclass(frozen=True)
class Dictionary:
    """`forward` has p(target word | source word), and `backward` p(source word | target word).

    `seen` has the sorted keys of the pairs that it learned from, unless it is a user's or release 0.1.0's.
    """

    source_words: list[str]
    target_words: list[str]
    table: PairTable
    forward: Direction
    backward: Direction
    seen: np.ndarray | None = None

    @cached_property
    def _numbers(self) -> list[dict[str, int]]:
        return [{word: n for n, word in enumerate(words)} for words in (self.source_words, self.target_words)]

    def look_up(self, source: Sequence[str], target: Sequence[str]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The numbers of the source words, those of the target words, and the slots of their pairs."""
        source_ids, target_ids = (
            np.array([numbers.get(word, -1) for word in words], np.int32)
            for numbers, words in zip(self._numbers, (source, target), strict=True)
        )
        return source_ids, target_ids, slots_of(self.table, source_ids, target_ids, False)

    def tables(self, slots: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.forward.translation[slots], self.backward.translation[slots]

    def has_seen(self, source: Sequence[str], target: Sequence[str]) -> bool:
        if self.seen is None:
            return all(
                word in known for known, words in zip(self._numbers, (source, target), strict=True) for word in words
            )
        key = np.uint64(pair_key(source, target))
        return bool(self.seen.take(self.seen.searchsorted(key), mode="clip") == key)

    @cached_property
    def doubts(self) -> tuple[np.ndarray, np.ndarray]:
        """For each word of each side, and last for an unknown one: the probability that it has left to give.

        That is 1 / (1 + its links in training).
        """
        source, target = (
            np.append(1 - np.bincount(origins + 1, way.translation, len(words) + 1)[1:], 1).clip(NEGLIGIBLE, 1)
            for origins, way, words in [
                (self.table.sources(), self.forward, self.source_words),
                (self.table.targets, self.backward, self.target_words),
            ]
        )
        return source, target

    @cached_property
    def of_stems(self) -> "Dictionary":
        """Its links, added up over the words that start alike."""
        slots = np.flatnonzero(self.table.targets >= 0)
        words = self.table.sources()[slots], self.table.targets[slots]
        (source_stems, by_source), (target_stems, by_target) = (
            np.unique(list(map(stem, own)), return_inverse=True) for own in (self.source_words, self.target_words)
        )
        keys, key_of = np.unique(by_source[words[0]] * len(target_stems) + by_target[words[1]], return_inverse=True)
        stems = np.divmod(keys, len(target_stems))
        table = PairTable.with_room(np.bincount(stems[0], minlength=len(source_stems)))
        places, directions = add_pairs(table, *stems), []
        for way, doubts, origins, stem_origins in zip(
            (self.forward, self.backward), self.doubts, words, stems, strict=True
        ):
            links = np.bincount(key_of, way.translation[slots] / doubts[origins])
            translation = np.zeros(len(table.targets), np.float32)
            translation[places] = links / (np.bincount(stem_origins, links) + 1)[stem_origins]
            directions.append(way._replace(translation=translation))
        return Dictionary(source_stems.tolist(), target_stems.tolist(), table, directions[0], directions[1])

    def translations(self, word: str, count: int) -> list[str]:
        """A source word's best ones, judged in both directions."""
        if (number := self._numbers[0].get(word)) is None:
            return []
        slots = np.arange(*self.table.starts[number : number + 2])
        strength = self.forward.translation[slots] * self.backward.translation[slots]
        best = np.argsort(-strength, kind="stable")[:count]
        return [self.target_words[target] for target in self.table.targets[slots[best[strength[best] > 0]]]]

    def pruned(self) -> "Dictionary":
        """Without the pairs that met by chance, which are most."""
        kept = np.flatnonzero(np.maximum(self.forward.translation, self.backward.translation) > NEGLIGIBLE)
        sources = self.table.sources()[kept]
        table = PairTable.with_room(np.bincount(sources, minlength=len(self.source_words)))
        slots, directions = add_pairs(table, sources, self.table.targets[kept]), []
        for direction in (self.forward, self.backward):
            translation = np.zeros(len(table.targets), np.float32)
            translation[slots] = direction.translation[kept]
            directions.append(direction._replace(translation=translation))
        return replace(self, table=table, forward=directions[0], backward=directions[1])

    def save(self, path: Path) -> None:
        parts = {"table": self.table._asdict(), "forward": self.forward._asdict(), "backward": self.backward._asdict()}
        arrays = {f"{part}.{name}": array for part, fields in parts.items() for name, array in fields.items()}
        arrays |= {} if self.seen is None else {"seen": self.seen}
        about = {"format": FORMAT, "source_words": self.source_words, "target_words": self.target_words}
        write_bytes(path, save(arrays, {"dictionary": json.dumps(about)}))

    @classmethod
    def load(cls, path: Path) -> "Dictionary":
        try:
            with safe_open(path, "numpy") as file:
                about = json.loads((file.metadata() or {}).get("dictionary", "null"))
                check_format(path, about, FORMAT)
                table = PairTable(*(file.get_tensor(f"table.{name}") for name in PairTable._fields))
                forward, backward = (
                    Direction(*(file.get_tensor(f"{part}.{name}") for name in Direction._fields))
                    for part in ("forward", "backward")
                )
                seen = file.get_tensor("seen") if "seen" in file.keys() else None  # noqa: SIM118
        except (OSError, SafetensorError) as error:
            raise InputError(
                f"Cannot read the dictionary {path}: it is absent, cut off or damaged ({error})."
            ) from error
        return cls(about["source_words"], about["target_words"], table, forward, backward, seen)
