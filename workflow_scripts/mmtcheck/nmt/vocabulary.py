"""The one vocabulary of source and target, numbered as fairseq numbers it."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Self

SPECIALS = ("<s>", "<pad>", "</s>", "<unk>")
BOS, PAD, EOS, UNK = range(len(SPECIALS))


class Vocabulary:
    def __init__(self, symbols: Sequence[str]) -> None:
        self.symbols = list(symbols)
        self._ids = {symbol: number for number, symbol in enumerate(symbols)}

    @classmethod
    def learn(cls, sentences: Iterable[Sequence[str]]) -> Self:
        """Most frequent first, filled up to a multiple of 8."""
        counts = Counter(piece for sentence in sentences for piece in sentence)
        symbols = [*SPECIALS, *sorted(counts, key=lambda piece: (-counts[piece], piece))]
        return cls(symbols + [f"madeupword{number:04}" for number in range(-len(symbols) % 8)])

    def __len__(self) -> int:
        return len(self.symbols)

    def encode(self, pieces: Iterable[str]) -> list[int]:
        return [*(self._ids.get(piece, UNK) for piece in pieces), EOS]

    def decode(self, ids: Iterable[int]) -> list[str]:
        return [self.symbols[number] for number in ids if number not in (BOS, EOS)]
