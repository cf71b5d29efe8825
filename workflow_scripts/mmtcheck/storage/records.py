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
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


class Stored(Record):
    """A record that is kept as a JSON file. A subclass sets the default of `format` to its current version."""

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
    with suppress(OSError):  # `append` has already reported a failure to write.
        file.close()


class Journal:
    """Append-only JSON Lines that survive a kill. Each process writes its own file, so NFS needs no locks."""

    def __init__(self, folder: Path, version: int = 1) -> None:
        self._folder = folder
        self._version = version
        self._lock = Lock()

    def read(self) -> Iterator[dict[str, Any]]:
        return (record for _, record in self.read_by_file())

    def read_by_file(self) -> Iterator[tuple[str, dict[str, Any]]]:
        """Each record with its file's name, oldest first. A truncated line is skipped, so its work is redone."""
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
    """Says what filled a cache's folder. `maker` is only a fingerprint, because a URL may hold an API key."""

    format: int = 1
    maker: str


def folder_for(plain: Path, maker: str, may_inherit: Callable[[], bool] = lambda: True) -> Path:
    """The cache folder for `maker`, such as a set of weights: `plain` for the first, and a suffixed one for others.

    If `plain` exists without a claim, `may_inherit` decides whether this maker can have filled it.
    """
    claim, path = Claim(maker=fingerprint(maker)), plain / CLAIM_FILE
    suffixed = plain.with_name(f"{plain.name}-{claim.maker}")
    if not path.exists() and not suffixed.exists() and (not plain.exists() or may_inherit()):
        claim.save(path)
    return plain if path.exists() and Claim.load(path) == claim else suffixed
