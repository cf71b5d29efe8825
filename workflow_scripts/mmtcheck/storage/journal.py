"""Records that outlive a kill: append-only JSON Lines, a file for each process, so NFS needs no locks."""

import json
import time
import uuid
import weakref
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from threading import Lock
from typing import Any, TextIO

from mmtcheck.errors import StepError
from mmtcheck.storage.files import check_format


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
