"""Records that outlive a kill: append-only JSON Lines, a file for each process, so NFS needs no locks."""

import json
import time
import uuid
from collections.abc import Iterator, Mapping
from pathlib import Path
from threading import Lock
from typing import Any

from mmtcheck.errors import StepError
from mmtcheck.files import check_format

FORMAT = 1


class Journal:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._own = folder / f"{time.time_ns()}-{uuid.uuid4().hex[:8]}.jsonl"
        self._lock = Lock()

    def read(self) -> Iterator[dict[str, Any]]:
        """Oldest first. A line that was cut off is skipped, and its work is done again."""
        for path in sorted(self._folder.glob("*.jsonl")):
            with path.open("rb") as file:
                for line in file:
                    try:
                        record = json.loads(line)
                    except ValueError:
                        continue
                    check_format(path, record, FORMAT)
                    yield record

    def append(self, record: Mapping[str, Any]) -> None:
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            with self._lock, self._own.open("a", encoding="utf-8") as file:
                file.write(json.dumps({"format": FORMAT, **record}) + "\n")
        except OSError as error:
            raise StepError(
                f"Cannot write to {self._folder}: {error.strerror}. Put that right and run the same command again."
            ) from error
