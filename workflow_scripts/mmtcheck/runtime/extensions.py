"""A user's own class, named as `module:Class`. The module lies in the current folder, or on Python's path."""

import importlib
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.machinery import PathFinder
from pathlib import Path

from mmtcheck.errors import InputError


def module_file(name: str | None) -> str | None:
    """The file behind such a name, found without running it. None for any other name."""
    if not name or ":" not in name:
        return None
    module, places, origin = name.partition(":")[0], [".", *sys.path], None
    for part in module.split("."):
        if (found := PathFinder.find_spec(part, places)) is None:
            raise InputError(f"Cannot find the module of '{name}'. Put {module}.py in the current folder.")
        places, origin = list(found.submodule_search_locations or ()), found.origin
    return (
        str(Path(origin).relative_to(Path.cwd()) if Path(origin).is_relative_to(Path.cwd()) else origin)
        if origin
        else None
    )


@contextmanager
def users_code(name: str) -> Iterator[None]:
    """A failure in there is shown with its line, and not as a fault in mmtcheck."""
    try:
        yield
    except Exception as error:
        if isinstance(error, InputError) or (file := module_file(name)) is None:
            raise
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename.endswith(file)]
        line = f", line {frames[-1].lineno}" if frames else ""
        raise InputError(f"{file}{line}: {type(error).__name__}: {error}") from error


def load_class(name: str) -> type:
    module_file(name)
    module, _, attribute = name.partition(":")
    if "" not in sys.path:
        sys.path.append("")
    with users_code(name):
        found = getattr(importlib.import_module(module), attribute, None)
    if not isinstance(found, type):
        raise InputError(f"{module_file(name)} has no class {attribute}.")
    return found
