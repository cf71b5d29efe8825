"""Version 1 of the cache of answers, which knew one model for each address and did not read the address's query."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mmtcheck.storage.files import write_bytes

FIRST_LINE = b'{"format": 1,'
FILTERED, AS_REJECTION = ["", None, "a refusal"], ["refused", None, "a request that was rejected"]


def upgraded(record: Mapping[str, Any]) -> Mapping[str, Any]:
    if record["format"] > 1:
        return record
    answer = AS_REJECTION if record["answer"] == FILTERED else record["answer"]
    return {"model": "", "question": record["question"], "answer": answer}


def inherit(folder: Path, without_query: Path) -> None:
    """Which query those answers were for is not known. The recheck finds out whether they are this model's."""
    for path in without_query.glob("*.jsonl"):
        if not (folder / path.name).exists() and (content := path.read_bytes()).startswith(FIRST_LINE):
            write_bytes(folder / path.name, content)
