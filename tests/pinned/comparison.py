"""Holds a result against its pin. The result may have gained keys and columns, and nothing else may differ."""

import json
import math
import os
import re
from pathlib import Path

import pytest

PINS = Path(__file__).with_name("results")
HOW_TO_PIN = "MMTCHECK_PIN=1 pytest tests/pinned"
# A server's port, and the release of sacreBLEU in its signatures.
INCIDENTAL = re.compile(r"(?<=127\.0\.0\.1:)\d+|(?<=\|version:)[\d.]+")


def read_table(path):
    header, *rows = (line.split("\t") for line in Path(path).read_text(encoding="utf-8").splitlines())
    return {name: list(cells) for name, *cells in zip(header, *rows, strict=True)}


def differences(pinned, found, place="result"):
    if isinstance(pinned, dict) and isinstance(found, dict):
        for key, value in pinned.items():
            if key in found:
                yield from differences(value, found[key], f"{place}.{key}")
            else:
                yield f"{place}.{key} is gone"
    elif isinstance(pinned, list) and isinstance(found, list) and len(pinned) == len(found):
        for number, pair in enumerate(zip(pinned, found, strict=True)):
            yield from differences(*pair, f"{place}[{number}]")
    elif not _same(pinned, found):
        yield f"{place} was {pinned!r}, and is {found!r}"


def _same(pinned, found):
    if type(pinned) is not type(found):
        return False
    if isinstance(pinned, float):
        # What should be zero can be left a little off it by rounding. A p-value's size counts however small it is.
        is_zero = max(abs(pinned), abs(found)) < 1e-13 and 0 in (pinned, found)
        return is_zero or math.isclose(pinned, found, rel_tol=1e-9)
    return pinned == found


def check_result(name, result):
    """Gives back the pin."""
    text = INCIDENTAL.sub("N", json.dumps(result).replace(str(Path.cwd()), "."))
    path = PINS / f"{name}.json"
    if os.environ.get("MMTCHECK_PIN"):
        rounded = json.loads(text, parse_float=lambda number: float(f"{float(number):.11g}"), object_hook=_portable)
        path.write_text(_in_lines(rounded) + "\n")
    pinned = json.loads(path.read_text())
    if found := list(differences(pinned, json.loads(text), name)):
        pytest.fail("\n".join([f"{len(found)} values differ. If that is meant: {HOW_TO_PIN}", *found[:20]]))
    return pinned


def _portable(record):
    """Without what depends on the installed libraries, and on which of them the process has imported.

    A system's lines are left out for their size.
    """
    left_out = ("provenance", "libraries", *(["lines"] if "cells" in record else []))
    return {key: value for key, value in record.items() if key not in left_out}


def check_table(name, path):
    table = read_table(path)
    pinned = check_result(name, table)
    assert [column for column in table if column in pinned] == list(pinned)


def _in_lines(value):
    """Compact JSON, in lines short enough for a diff to show what changed."""
    compact = json.dumps(value, separators=(",", ":"))
    if len(compact) < 200 or isinstance(value, str):
        return compact
    if isinstance(value, list):
        return "[" + ",\n".join(map(_in_lines, value)) + "]"
    return "{" + ",\n".join(f"{json.dumps(key)}:{_in_lines(own)}" for key, own in value.items()) + "}"
