"""A place for each pair of words that meet: a small hash table of target words for each source word.

A million sentence pairs have tens of millions of word pairs, too many for a `dict`.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

FREE = -1


class PairTable(NamedTuple):
    """Source word s owns the slots from `starts[s]` to `starts[s + 1]`. Slot 0 stands for every absent pair."""

    starts: np.ndarray
    targets: np.ndarray

    @classmethod
    def with_room(cls, partners: np.ndarray) -> "PairTable":
        """For so many target words with each source word."""
        starts = np.cumsum(np.concatenate([[1], partners * 3 // 2 + 1]))
        return cls(starts, np.full(starts[-1], FREE, np.int32))

    def sources(self) -> np.ndarray:
        """The source word of each slot."""
        return np.repeat(np.arange(-1, len(self.starts) - 1, dtype=np.int32), np.diff(self.starts, prepend=0))


@njit(cache=True, inline="always")
def _probe(table: PairTable, source: int, target: int) -> int:
    first, end = table.starts[source], table.starts[source + 1]
    slot = first + ((((target * 2654435761) & 0xFFFFFFFF) * (end - first)) >> 32)  # Fibonacci hashing
    while table.targets[slot] != target and table.targets[slot] != FREE:
        slot = slot + 1 if slot + 1 < end else first
    return slot


@njit(cache=True)
def slots_of(table: PairTable, source: np.ndarray, target: np.ndarray, add: bool) -> np.ndarray:
    """[source word, target word]. An unknown word has a negative number."""
    slots = np.zeros((len(source), len(target)), np.int64)
    for i in range(len(source)):
        for j in range(len(target)):
            if source[i] >= 0 and target[j] >= 0:
                slot = _probe(table, source[i], target[j])
                if add:
                    table.targets[slot] = target[j]
                if table.targets[slot] != FREE:
                    slots[i, j] = slot
    return slots


@njit(cache=True)
def add_pairs(table: PairTable, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """The slot of each listed pair."""
    slots = np.empty(len(sources), np.int64)
    for n in range(len(sources)):
        slots[n] = _probe(table, sources[n], targets[n])
        table.targets[slots[n]] = targets[n]
    return slots
