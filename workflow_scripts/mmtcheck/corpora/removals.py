"""How many captions went, and why, while a corpus got its splits."""

from collections.abc import Sequence
from pathlib import Path

from pydantic import Field

from mmtcheck.corpora.rows import Row
from mmtcheck.runtime.progress import log
from mmtcheck.storage.records import Stored

HELD_OUT_PHOTO = "a training caption of a held-out photo"


class Removals(Stored):
    format: int = 1
    removed: dict[str, int] = Field(default_factory=dict)

    def count(self, cause: str, before: Sequence[Row], after: list[Row]) -> list[Row]:
        """Notes the difference, and hands on what is left."""
        if lost := len(before) - len(after):
            self.removed[cause] = lost
        return after

    def report(self, path: Path | None) -> None:
        for cause, count in self.removed.items():
            log.info(f"{count:,} removed: {cause}")
        if path:
            self.save(path)
