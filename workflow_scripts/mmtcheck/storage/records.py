"""Typed records, and those of them that are kept as JSON files."""

from pathlib import Path
from typing import Self

from pydantic import BaseModel, ConfigDict, ValidationError

from mmtcheck.errors import InputError
from mmtcheck.storage.files import check_format, read_json, write_json


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Stored(Record):
    """A subclass gives `format` its present version as the default."""

    format: int

    def save(self, path: Path) -> None:
        write_json(path, self.model_dump())

    @classmethod
    def load(cls, path: Path) -> Self:
        stored = read_json(path)
        check_format(path, stored, cls.model_fields["format"].default)
        try:
            return cls(**stored)
        except ValidationError as error:
            problem = error.errors()[0]
            raise InputError(": ".join(map(str, [path, *problem["loc"], problem["msg"]]))) from error
