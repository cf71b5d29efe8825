"""Loads a user's class or function, named as `module:name`, from the current folder or Python's path."""

import ast
import importlib
import re
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from importlib.machinery import PathFinder
from importlib.util import cache_from_source
from pathlib import Path
from typing import Any

from mmtcheck.errors import InputError
from mmtcheck.storage.files import file_sha256, fingerprint

OWN_NAME = re.compile(r"\w+(\.\w+)*:\w+")

_imported: dict[str, tuple[str, Path]] = {}


def module_file(name: str | None) -> str | None:
    """The file that defines `module:name`, found without importing it. None for a name of another form."""
    if not name or ":" not in name:
        return None
    module, places, origin = name.partition(":")[0], [str(Path.cwd()), *sys.path], None
    for part in module.split("."):
        if (found := PathFinder.find_spec(part, places)) is None:
            advice = "Leave out '.py'." if module.endswith(".py") else f"Put {module}.py in the current folder."
            raise InputError(f"Cannot find the module of '{name}'. {advice}")
        places, origin = list(found.submodule_search_locations or ()), found.origin
    if origin and Path(origin).is_relative_to(Path.cwd()):
        return str(Path(origin).relative_to(Path.cwd()))
    return origin


@contextmanager
def users_code(name: str) -> Iterator[None]:
    """Reports an exception in the user's code with its file and line, and not as a bug in mmtcheck."""
    try:
        yield
    except Exception as error:
        if isinstance(error, InputError) or (file := module_file(name)) is None:
            raise
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename.endswith(file)]
        line = f", line {frames[-1].lineno}" if frames else ""
        raise InputError(f"{file}{line}: {type(error).__name__}: {error}") from error


def _load(name: str) -> Any:
    """Imports `module:name`. None if the module has no such attribute."""
    module_file(name)  # It raises a helpful error if the module is missing.
    module, _, attribute = name.partition(":")
    if "" not in sys.path:
        sys.path.append("")
    with users_code(name):
        return getattr(importlib.import_module(module), attribute, None)


def code_fingerprint(name: str) -> str:
    return fingerprint([file_sha256(Path(file)) for file in own_files(name)])


def load_function(name: str) -> Callable[..., Any]:
    """Its files are imported again if they changed since the last import."""
    module, state = name.partition(":")[0], (code_fingerprint(name), Path.cwd())
    if _imported.get(module) != state:
        _forget_modules(own_files(name))
    with redirect_stdout(sys.stderr):  # What it prints must not mix with our JSON output.
        found = _load(name)
    _imported[module] = state
    if not callable(found):
        raise InputError(f"{module_file(name)} has no function {name.partition(':')[2]}.")
    return found


def function_name(function: Callable[..., Any], attribute: str = "__name__") -> str:
    inner = getattr(function, "func", function)  # of a functools.partial
    return getattr(inner, attribute, getattr(type(inner), attribute))


def load_class(name: str) -> type:
    if name.partition(":")[0] not in sys.modules:
        _forget_modules(own_files(name))
    if not isinstance(found := _load(name), type):
        raise InputError(f"{module_file(name)} has no class {name.partition(':')[2]}.")
    return found


def own_files(name: str) -> list[str]:
    """The module's file, and those of the modules in the current folder that it imports, however indirectly."""
    files = [path] if (path := module_file(name)) else []
    for file in files:
        with suppress(SyntaxError, ValueError):  # Importing the file will report the error.
            for module in _imports(Path(file)):
                for path in (f"{module}.py", f"{module}/__init__.py"):
                    files += [path] if path not in files and Path(path).is_file() else []
    return files


def _forget_modules(files: Iterable[str]) -> None:
    """Makes the next import read these files again, if they are in the current folder."""
    importlib.invalidate_caches()
    for path in (Path(file) for file in files if not Path(file).is_absolute()):
        sys.modules.pop(".".join(path.with_suffix("").parts).removesuffix(".__init__"), None)
        # Python checks a .pyc only by the source's size and its date in seconds, which can miss an edit.
        Path(cache_from_source(str(path))).unlink(missing_ok=True)


def _imports(file: Path) -> Iterator[Path]:
    """Each module or package that the file's imports may refer to, as a path without a suffix."""
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            level, package = getattr(node, "level", 0), getattr(node, "module", None) or ""
            base = file.parent.parts[: len(file.parts) - level] if level else ()
            for alias in node.names:
                parts = [*base, *f"{package}.{alias.name}".split(".")]
                yield from (Path(*parts[:length]) for length in range(1, len(parts) + 1))
