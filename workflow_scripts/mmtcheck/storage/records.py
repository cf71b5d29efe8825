"""Versioned records: typed JSON files, append-only journals, and the record of what filled a cache's folder."""

import json
import time
import uuid
import weakref
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from threading import Lock
from typing import Any, Self, TextIO

from pydantic import BaseModel, ConfigDict, ValidationError

from mmtcheck.errors import InputError, StepError
from mmtcheck.storage.files import check_format, fingerprint, read_json, write_json

CLAIM_FILE = "claim.json"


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


def _close(file: TextIO) -> None:
    with suppress(OSError):  # `append` has reported it.
        file.close()


class Journal:
    def __init__(self, folder: Path, version: int = 1) -> None:
        self._folder = folder
        self._version = version
        self._lock = Lock()

    def read(self) -> Iterator[dict[str, Any]]:
        return (record for _, record in self.read_by_file())

    def read_by_file(self) -> Iterator[tuple[str, dict[str, Any]]]:
        """Each with its file's name, oldest first. A line that was cut off is skipped, and its work is done again."""
        for path in sorted(self._folder.glob("*.jsonl")):
            with path.open("rb") as file:
                for line in file:
                    try:
                        record = json.loads(line)
                    except ValueError:
                        continue
                    check_format(path, record, self._version)
                    yield path.stem, record

    @cached_property
    def _file(self) -> TextIO:
        self._folder.mkdir(parents=True, exist_ok=True)
        file = (self._folder / f"{time.time_ns()}-{uuid.uuid4().hex[:8]}.jsonl").open("a", encoding="utf-8")
        weakref.finalize(self, _close, file)
        return file

    def append(self, record: Mapping[str, Any]) -> None:
        try:
            with self._lock:
                self._file.write(json.dumps({"format": self._version, **record}) + "\n")
                self._file.flush()
        except OSError as error:
            raise StepError(
                f"Cannot write to {self._folder}: {error.strerror}. Put that right and run the same command again."
            ) from error


class Claim(Stored):
    """`maker` is a fingerprint, as an address may hold a key."""

    format: int = 1
    maker: str


def folder_for(plain: Path, maker: str, may_inherit: Callable[[], bool] = lambda: True) -> Path:
    """The plain name goes to the first maker that asks, and each other gets one of its own.

    Release 0.1.0 left no claims. Where it has filled the folder, `may_inherit` says whether that can be this maker's.
    """
    claim, path = Claim(maker=fingerprint(maker)), plain / CLAIM_FILE
    own = plain.with_name(f"{plain.name}-{claim.maker}")
    if not path.exists() and not own.exists() and (not plain.exists() or may_inherit()):
        claim.save(path)
    return plain if path.exists() and Claim.load(path) == claim else own
