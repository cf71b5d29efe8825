"""The vocabulary, the stored form of a model's text encoding, and the names of the files that hold them.

Planning a study imports this, so it must not import PyTorch.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

from mmtcheck.storage.files import check_format, read_json, write_json

SPECIALS = ("<s>", "<pad>", "</s>", "<unk>")
BOS, PAD, EOS, UNK = range(len(SPECIALS))

CODEC_FORMAT = 1
PAIRS_FILE, CODEC_FILE = "subwords.tsv", "codec.json"
MODEL_FILE = "model.safetensors"


class Vocabulary:
    """Shared by source and target, and numbered as fairseq numbers it."""

    def __init__(self, symbols: Sequence[str]) -> None:
        self.symbols = list(symbols)
        self._ids = {symbol: number for number, symbol in enumerate(symbols)}

    @classmethod
    def learn(cls, sentences: Iterable[Sequence[str]]) -> Self:
        """Most frequent first, and padded with unused symbols to a multiple of 8, as in fairseq."""
        counts = Counter(piece for sentence in sentences for piece in sentence)
        symbols = [*SPECIALS, *sorted(counts, key=lambda piece: (-counts[piece], piece))]
        return cls(symbols + [f"madeupword{number:04}" for number in range(-len(symbols) % 8)])

    def encode(self, pieces: Iterable[str]) -> list[int]:
        return [*(self._ids.get(piece, UNK) for piece in pieces), EOS]

    def decode(self, ids: Iterable[int]) -> list[str]:
        return [self.symbols[number] for number in ids if number not in (BOS, EOS)]


def model_file(path: Path) -> Path | None:
    """The file of a model that mmtcheck trained, if `path` is or holds one. A config.json marks Hugging Face's."""
    places = [] if (path / "config.json").exists() else [path, path / MODEL_FILE, path / "model" / MODEL_FILE]
    return next((place for place in places if place.is_file()), None)


@dataclass(frozen=True)
class CodecSpec:
    """What `mmtcheck prepare` stores so that new text can be encoded as the training text was."""

    source_language: str
    target_language: str
    max_tokens: int
    merges: list[str]
    vocabulary: list[str]
    source_characters: bool = False
    cased: bool = False

    def describe(self) -> dict[str, Any]:
        return {key: value for key, value in asdict(self).items() if value is not False}

    def save(self, path: Path) -> None:
        write_json(path, {"format": CODEC_FORMAT, **self.describe()})

    @classmethod
    def load(cls, path: Path) -> Self:
        stored = read_json(path)
        check_format(path, stored, CODEC_FORMAT)
        del stored["format"]
        return cls(**stored)
