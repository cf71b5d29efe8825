"""Loads a user's class or function, named as `module:name`, and stops the work if its files change."""

import importlib
import re
import sys
import time
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from dataclasses import dataclass, field
from functools import lru_cache
from importlib.util import cache_from_source
from pathlib import Path
from typing import Any

from mmtcheck.errors import InputChangedError, InputError
from mmtcheck.runtime.own_code import Executed, module_file, own_files, users_modules
from mmtcheck.storage.files import file_sha256, fingerprint

OWN_NAME = re.compile(r"\w+(\.\w+)*:\w+")


@dataclass(frozen=True)
class Imported:
    """A user's module: the checksums of its files as they were imported, and what has been executed since."""

    checksums: dict[str, str | None]
    folder: Path
    executed: Executed
    _edited: set[str] = field(default_factory=set)

    def edited_files(self) -> list[str]:
        """An edit that was seen counts even after it is undone, since the edited file may have been imported."""
        self._edited.update(file for file, was in self.checksums.items() if _checksum(self.folder / file) != was)
        return sorted(self._edited)


_imported: dict[str, Imported] = {}


def load_function(name: str) -> Callable[..., Any]:
    if not callable(found := _load(name)):
        raise InputError(f"{module_file(name)} has no function {name.partition(':')[2]}.")
    return found


def load_class(name: str) -> type:
    if not isinstance(found := _load(name), type):
        raise InputError(f"{module_file(name)} has no class {name.partition(':')[2]}.")
    return found


def function_name(function: Callable[..., Any], attribute: str = "__name__") -> str:
    inner = getattr(function, "func", function)  # of a functools.partial
    return getattr(inner, attribute, getattr(type(inner), attribute))


@contextmanager
def users_code(name: str) -> Iterator[None]:
    """Reports an exception in the user's code with its file and line, and not as a bug in mmtcheck.

    What the code gave is dropped if its files have been edited, since it may import one of them at any time.
    """
    try:
        yield
    except Exception as error:
        if isinstance(error, InputError) or (file := module_file(name)) is None:
            raise
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename.endswith(file)]
        line = f", line {frames[-1].lineno}" if frames else ""
        raise InputError(f"{file}{line}: {type(error).__name__}: {error}") from error
    if (imported := _imported.get(name.partition(":")[0])) and (edited := imported.edited_files()):
        raise InputChangedError(edited)


def code_checksums(name: str) -> list[str | None]:
    """Of the files of `module:name`, as they were imported. A name of another form has none."""
    if ":" not in name:
        return []
    _load(name)
    return list(_imported[name.partition(":")[0]].checksums.values())


def code_fingerprint(name: str) -> str:
    return fingerprint(code_checksums(name))


def files_imported() -> list[str]:
    """All files of the user's that their code has imported so far, also in its calls."""
    return sorted({file for imported in _imported.values() for file in imported.executed.users_files()})


def changed_after(files: Iterable[str], nanoseconds: int) -> list[str]:
    return [file for file in files if not Path(file).exists() or Path(file).stat().st_ctime_ns > nanoseconds]


def forget_edited_code() -> None:
    """Each command begins with this, so that in a notebook it runs the code that is on disk."""
    outdated = [found for found in _imported.values() if found.folder != Path.cwd() or found.edited_files()]
    if outdated:
        # Any module may hold on to one that was edited, so all are imported again.
        _forget_modules(found.folder / file for found in _imported.values() for file in found.checksums)
        _imported.clear()


def _load(name: str) -> Any:
    """None if the module has no such attribute."""
    module, _, attribute = name.partition(":")
    if module not in _imported or _imported[module].folder != Path.cwd():
        _import(name)
    with users_code(name):
        return getattr(importlib.import_module(module), attribute, None)


def _import(name: str) -> None:
    module, start = name.partition(":")[0], time.time_ns()
    if "" not in sys.path:
        sys.path.append("")
    importlib.invalidate_caches()
    checksums = {file: _checksum(Path(file)) for file in own_files(name)}
    known = {found.folder / file for found in _imported.values() for file in found.checksums}
    # The program that calls us may have imported an earlier version.
    _forget_modules({Path(file).absolute() for file in checksums} - known)
    _imported.pop(module, None)
    if not _is_loaded_from(module, module_file(name)):
        sys.modules.pop(module, None)
    executed = Executed()
    with users_code(name), redirect_stdout(sys.stderr):  # What it prints must not mix with our JSON output.
        importlib.import_module(module)

    # It may have added to Python's path, so that more of its import statements now lead somewhere.
    found = {*own_files(name), *executed.users_files()}
    further = [file for file in sorted(found - checksums.keys()) if Path(file).stat().st_size]
    _imported[module] = Imported(checksums | {file: _checksum(Path(file)) for file in further}, Path.cwd(), executed)
    if edited := changed_after(further, start):
        _forget_modules(Path(file).absolute() for file in _imported.pop(module).checksums)
        raise InputChangedError(edited)


def _is_loaded_from(module: str, file: str | None) -> bool:
    """It may also be a namesake from another folder."""
    loaded = getattr(sys.modules.get(module), "__file__", None)
    return bool(loaded and file) and Path(str(loaded)).absolute() == Path(str(file)).absolute()


def _forget_modules(files: Iterable[Path]) -> None:
    """Makes the next import read these files again."""
    wanted = set(files)
    for module, file in users_modules().items():
        if Path(file).absolute() in wanted:
            del sys.modules[module]
    for path in wanted:
        # Python checks a .pyc only by the source's size and its date in seconds, which can miss an edit.
        with suppress(OSError):
            if (compiled := Path(cache_from_source(str(path)))).stat().st_mtime_ns <= path.stat().st_ctime_ns:
                compiled.unlink()


def _checksum(file: Path) -> str | None:
    """It is asked for after every call of the user's code, so the file is read only when its dates change."""
    try:
        status = file.stat()
    except OSError:
        return None
    return _checksum_at(file.absolute(), status.st_ctime_ns, status.st_size)


@lru_cache(maxsize=4096)
def _checksum_at(file: Path, changed_at: int, size: int) -> str:
    return file_sha256(file)
