"""What `mmtcheck prepare` stores: sentence pairs in subwords, and the means to treat new text alike."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

from mmtcheck.storage.files import check_format, read_json, write_json

FORMAT = 1
PAIRS_FILE, CODEC_FILE = "subwords.tsv", "codec.json"
MODEL_FILE = "model.safetensors"


def model_file(path: Path) -> Path | None:
    """The file of a model trained here: the path itself, or in it, or under `model/`. Hugging Face's have a config."""
    places = [] if (path / "config.json").exists() else [path, path / MODEL_FILE, path / "model" / MODEL_FILE]
    return next((place for place in places if place.is_file()), None)


@dataclass(frozen=True)
class CodecSpec:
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
        write_json(path, {"format": FORMAT, **self.describe()})

    @classmethod
    def load(cls, path: Path) -> Self:
        stored = read_json(path)
        check_format(path, stored, FORMAT)
        del stored["format"]
        return cls(**stored)
