"""Which column of a test set's table holds what."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import get_args

from mmtcheck.corpora.columns import NAMES, plain_name
from mmtcheck.errors import InputError, suggest
from mmtcheck.settings import languages
from mmtcheck.settings.sections import TestRole

# The first that a table has is taken. The last of `source` and `reference` are VLMEvalKit's.
USUAL_NAMES: dict[str, tuple[str, ...]] = {
    "source": ("source", "src", "source_text", "src_text", "question"),
    "reference": (
        *("reference", "reference1", "ref", "correct", "target", "translation", "caption"),
        *("references", "tgt", "target_text", "tgt_text", "answer"),
    ),
    "image": (*NAMES["image"], "images"),
    "rival": ("rival", "incorrect"),
    "word": ("word",),
    "split": ("split",),
}
CAMMT = {"source": ("english", "regional"), "reference": ("regional", "english")}
FURTHER_REFERENCE = re.compile(r"ref(erence)?_?[2-9]")
NEEDED = ("source", "reference", "image")
COLUMNS_SHOWN = 30


def checked_columns(given: Mapping[str, object]) -> dict[str, str]:
    roles = get_args(TestRole)
    for role, name in given.items():
        if role not in roles:
            hint = "Put a space after the colon." if ":" in str(role) else suggest(str(role), roles)
            raise InputError(f"In --columns, there is no role '{role}'. {hint}")
        if isinstance(name, bool) or not isinstance(name, str | int):
            raise InputError(f"In --columns, the {role} needs the name of one column. Put the name in quotes.")
    return {role: str(name) for role, name in given.items()}


def header_names(chosen: Mapping[str, str]) -> set[str]:
    """By which a header is known."""
    usual = {name for names in USUAL_NAMES.values() for name in names}
    return usual | set(CAMMT["source"]) | set(map(plain_name, chosen.values()))


def roles_of(path: Path, header: Sequence[str], chosen: Mapping[str, str], needs_photos: bool) -> dict[str, str]:
    """Each role's column, by its name in the header."""
    by_plain_name = {plain_name(name): name for name in header}
    roles = {}
    for role, name in chosen.items():
        if name in header or plain_name(name) in by_plain_name:
            roles[role] = name if name in header else by_plain_name[plain_name(name)]
        elif name.isdecimal() and 1 <= int(name) <= len(header):
            roles[role] = header[int(name) - 1]
        else:
            raise InputError(f"{path} has no column '{name}' for the {role}. Its columns are {_listed(header)}.")
    if len(set(roles.values())) < len(roles):
        raise InputError(f"The columns that were named for {path} give one column two roles.")

    is_cammt = by_plain_name.keys() >= set(CAMMT["source"])
    for role, usual in ((USUAL_NAMES | CAMMT) if is_cammt else USUAL_NAMES).items():
        free = [by_plain_name[name] for name in usual if name in by_plain_name]
        free = [name for name in free if name not in roles.values()]
        if role not in roles and free:
            roles[role] = free[0]

    if lacking := [role for role in NEEDED if role not in roles and (needs_photos or role != "image")]:
        example = ", ".join(f"{role}: {chosen.get(role, 'NAME')}" for role in dict.fromkeys([*chosen, *lacking]))
        absent = " or ".join(f"'{role}'" for role in lacking)
        raise InputError(
            f"{path} has no column {absent}. Its columns are {_listed(header)}. "
            f"Say which is which with --columns '{{{example}}}', or in a study with `columns`."
        )
    return roles


def _listed(header: Sequence[str]) -> str:
    names = [name[:40] for name in header if name]
    return ", ".join(names[:COLUMNS_SHOWN]) + (" and more" if len(names) > COLUMNS_SHOWN else "")


def language_of(column: str) -> str:
    """`de` for a column called `de`, `German`, `caption_de` or `translation.de`. Else empty."""
    *before, last = re.split(r"[._]", plain_name(column))
    if before and last == "id":
        return ""
    return last if last in languages.NAMES else languages.CODES.get(last, "")
