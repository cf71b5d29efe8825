"""The numbers that the aligners leave open. The defaults come from the French and Chinese development pairs."""

from pathlib import Path
from typing import Self

from pydantic import ValidationError

from mmtcheck.config import Section
from mmtcheck.errors import InputError
from mmtcheck.files import check_format, read_json, write_json

FORMAT = 1
RESTRICTIONS = ("untranslated", "anchor", "length", "distance")


class Parameters(Section):
    # spa: the weight of each restriction
    untranslated: float = 0.0
    anchor: float = 2.0
    length: float = 1.0
    distance: float = 4.0
    # word: a link needs this chance. comb: SPA's answer needs this score.
    link_threshold: float = 0.3
    comb_threshold: float = 2.0
    # heuristic: two words correspond above this strength
    correspondence: float = 0.05
    # spa-links
    spa_weight: float = 1.0
    link_weight: float = 1.0
    span_share: float = 0.2
    word_threshold: float = 0.3

    def but(self, **changes: float) -> Self:
        return self.model_copy(update=changes)

    def save(self, path: Path) -> None:
        write_json(path, {"format": FORMAT} | self.model_dump())

    @classmethod
    def load(cls, path: Path) -> Self:
        stored = read_json(path)
        check_format(path, stored, FORMAT)
        try:
            return cls(**{name: value for name, value in stored.items() if name != "format"})
        except ValidationError as error:
            problem = error.errors()[0]
            raise InputError(": ".join(map(str, [path, *problem["loc"], problem["msg"]]))) from error
