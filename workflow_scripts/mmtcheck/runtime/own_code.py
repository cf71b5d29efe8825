"""Which files a user's code consists of: those that it imports from anywhere, short of installed libraries."""

import ast
import os
import sys
import sysconfig
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from typing import Any

from mmtcheck.errors import InputError

LIBRARY_FOLDERS = {"site-packages", "dist-packages", ".cache"}  # PyTorch's hub keeps code in the last.
NOT_THE_USERS = (Path(sysconfig.get_path("stdlib")), Path(__file__).parents[1])
GENERATED = ("_remote_module_", "transformers_modules", "torchinductor_")  # files and folders that libraries write


def module_file(name: str | None) -> str | None:
    """The file that defines `module:name`, found without importing it. None for a name of another form."""
    if not name or ":" not in name:
        return None
    parts = (module := name.partition(":")[0]).split(".")
    if len(found := list(_specs(parts))) < len(parts):
        advice = "Leave out '.py'." if module.endswith(".py") else f"Put {module}.py in the current folder."
        raise InputError(f"Cannot find the module of '{name}'. {advice}")
    return found[-1].origin and _shortest(found[-1].origin)


def own_files(name: str) -> list[str]:
    """The module's file, and those that its import statements lead to on Python's present path.

    Code can import more than that, by changing the path, computing a name or loading a file. `Executed` shows those.
    """
    files = [path] if (path := module_file(name)) else []
    for file in files:
        files += [found for found in dict.fromkeys(_imported_by(Path(file))) if found not in files]
    return files


class Executed:
    """The files that Python executes from now on, be that for an import, for `runpy` or for `exec`."""

    def __init__(self) -> None:
        self._start = len(_execution_log())

    def users_files(self) -> set[str]:
        return {_shortest(file) for file in set(_execution_log()[self._start :]) if _is_users(file)}


@cache
def _execution_log() -> list[str]:
    files: list[str] = []

    def note(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "exec" and not (file := getattr(arguments[0], "co_filename", "<>")).startswith("<"):
            files.append(file)

    sys.addaudithook(note)
    return files


def users_modules() -> dict[str, str]:
    """The file of each imported module that is the user's."""
    # Some libraries' modules import on any attribute's use, so this looks only at what they already hold.
    files = {name: getattr(module, "__dict__", {}).get("__file__") for name, module in list(sys.modules.items())}
    return {name: _shortest(file) for name, file in files.items() if isinstance(file, str) and _is_users(file)}


def _is_users(file: str) -> bool:
    parts = _shortest(file).split(os.sep)  # noqa: PTH206
    if any(part in LIBRARY_FOLDERS or part.startswith(GENERATED) for part in parts):
        return False
    return Path(file).is_file() and not any(map(Path(file).is_relative_to, NOT_THE_USERS))


def _shortest(file: str) -> str:
    """Relative to the current folder if it lies within, so that a project can be moved.

    It keeps links, and is asked of thousands of modules, for which pathlib is too slow.
    """
    path, here = os.path.abspath(file), os.getcwd()  # noqa: PTH100, PTH109
    return "." if path == here else path.removeprefix(here.rstrip(os.sep) + os.sep)


def _imported_by(file: Path) -> Iterator[str]:
    for level, module in _import_statements(file.read_bytes()):
        folder = Path(file.absolute(), *[".."] * level)
        if level:
            yield from _package_files(Path(_shortest(str(folder))))
        for spec in _specs(module.strip(".").split("."), [os.path.normpath(folder)] if level else None):
            if spec.origin and not _is_users(spec.origin):
                break
            if spec.origin:
                yield _shortest(spec.origin)


def _package_files(folder: Path) -> list[str]:
    """The `__init__.py` of a package and of those around it, the outermost first."""
    packages = [path for path in [*reversed(folder.parents), folder] if path.name]
    return [str(file) for package in packages if (file := package / "__init__.py").is_file()]


@lru_cache(maxsize=4096)
def _import_statements(source: bytes) -> list[tuple[int, str]]:
    """Each module that a statement may mean, after its number of leading dots."""
    try:
        nodes = list(ast.walk(ast.parse(source)))
    except (SyntaxError, ValueError):  # Importing the file will report the error.
        return []
    statements = [node for node in nodes if isinstance(node, ast.Import | ast.ImportFrom)]
    return [
        (getattr(node, "level", 0), f"{getattr(node, 'module', None) or ''}.{alias.name}")
        for node in statements
        for alias in node.names
    ]


def _specs(parts: Sequence[str], places: list[str] | None = None) -> Iterator[ModuleSpec]:
    """Of the package that each part of a dotted name stands for, as far as they exist."""
    for part in parts:
        found = _top_level(part) if places is None else PathFinder.find_spec(part, places)
        if found is None:
            return
        yield found
        places = list(found.submodule_search_locations or ())


def _top_level(name: str) -> ModuleSpec | None:
    """A package that is installed as editable may have a finder of its own."""
    others = (finder.find_spec(name, None) for finder in sys.meta_path if hasattr(finder, "find_spec"))
    return PathFinder.find_spec(name, [str(Path.cwd()), *sys.path]) or next(filter(None, others), None)
