"""A record with several captions of one photo becomes a row for each."""

import ast
import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from mmtcheck.corpora.rows import Row
from mmtcheck.errors import InputError

STRING = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\"""")
PRINTED_LIST = re.compile(rf"\[\s*(?:(?:{STRING.pattern})[\s,]*)+\]")


def rows_of(cells: Mapping[str, Any], where: str) -> Iterator[Row]:
    """`cells` are by role. A list of sources goes with a list of captions one by one."""
    captions, sources = _listed(cells["caption"]), _listed(cells.get("source"))
    if any(sources) and len(sources) != len(captions):
        raise InputError(f"{where}: {len(captions)} captions, but {len(sources)} sources.")
    for caption, source in zip(captions, sources if any(sources) else [""] * len(captions), strict=True):
        own = {**cells, "caption": caption, "source": source}
        if nested := [role for role, cell in own.items() if isinstance(cell, list | dict)]:
            raise InputError(f"{where}: the {nested[0]} is not text.")
        yield Row(**{role: "" if cell is None else str(cell).strip() for role, cell in own.items()})


def _listed(cell: Any) -> list[Any]:
    """A table's cell holds a list as JSON, or as Python or NumPy print one."""
    if isinstance(cell, str) and cell.startswith("[") and PRINTED_LIST.fullmatch(cell):
        with suppress(ValueError):
            return list(json.loads(cell))
        with suppress(ValueError, SyntaxError):
            return [ast.literal_eval(text.replace("\n", " ")) for text in STRING.findall(cell)]
    return [
        own.get("raw", own) if isinstance(own, dict) else own for own in (cell if isinstance(cell, list) else [cell])
    ]
