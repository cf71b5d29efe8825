"""Settings, cached answers and evaluations, as older formats wrote them."""

import re
from collections.abc import Mapping
from copy import deepcopy
from pathlib import Path
from typing import Any

from mmtcheck.settings.sections import Features
from mmtcheck.storage.files import write_bytes

# Those that came after release 0.1.0, with the value that is as if they had not.
LATER_SETTINGS = {
    "feature_dropout": 0,
    "unit_features": False,
    "noise": False,
    "source_characters": False,
    "cased": False,
    "recipe": None,
    "updates": None,
    "probes": ["other_gender", "blank", "none"],
    "metrics": [],
    "guidance": [1],
    "choice_weight": 1,
}

# Version 1 of the cache of answers knew one model for each address, and did not read the address's query.
FIRST_LINE = b'{"format": 1,'
FILTERED, AS_REJECTION = ["", None, "a refusal"], ["refused", None, "a request that was rejected"]


def as_first_written(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Without the later settings that are not in use."""
    written = {}
    for key, value in settings.items():
        if isinstance(value, Mapping):
            written[key] = as_first_written(value)
        elif key not in LATER_SETTINGS or value != LATER_SETTINGS[key]:
            written[key] = value
    return written


def may_import_unseen(path: str) -> bool:
    """Version 1 of a receipt listed only what a user's code imports by plain statements, on an unchanged path."""
    is_code = path.endswith(".py") and Path(path).is_file()
    return is_code and bool(re.search(rb"sys\.path|importlib|runpy|__import__", Path(path).read_bytes()))


def stored_features(stored: Mapping[str, Any]) -> Features:
    """Release 0.1.0 had the paper's recipe alone, and did not name it."""
    return Features(**{"recipe": "paper", **stored}).settled()


def upgraded(record: Mapping[str, Any], file: str) -> Mapping[str, Any]:
    """A record of the cache of answers. One without a time gets that in its file's name, which survives a copy."""
    if record["format"] == 1:
        answer = AS_REJECTION if record["answer"] == FILTERED else record["answer"]
        record = {"model": "", "question": record["question"], "answer": answer}
    return {"time": int(file[:10]) if file[:10].isdecimal() else 0, **record}


def inherit(folder: Path, without_query: Path) -> None:
    """Which query version 1's answers were for is not known. The recheck finds out whether they are this model's."""
    for path in without_query.glob("*.jsonl"):
        if not (folder / path.name).exists() and (content := path.read_bytes()).startswith(FIRST_LINE):
            write_bytes(folder / path.name, content)


def upgraded_evaluation(stored: dict[str, Any]) -> dict[str, Any]:
    """In versions 1 and 2 of evaluation.json, one metric led for all systems. Up to 4, it had only a few lines."""
    stored = deepcopy(stored)
    for result in stored.get("sets", {}).values():
        for system in result.get("systems", {}).values():
            system["lines"] = list(map(_as_line, system.pop("examples", [])))
            if system.get("verdict") and stored["format"] < 3:
                names = [result.get("verdict_metric"), *system.get("cells", ())]
                system["leading_metric"] = next((name for name in names if name in system.get("cells", ())), None)
    return stored


def _as_line(example: dict[str, Any]) -> dict[str, Any]:
    own = {name: example.pop(name, None) for name in ("photo", "translation", "gaze")}
    return {"own": own, "wrong": {name: example.pop(f"wrong_{name}", None) for name in own}} | example
