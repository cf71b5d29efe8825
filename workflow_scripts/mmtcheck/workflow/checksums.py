"""The checksums of a file or a folder's files, each remembered until the file is written to."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from stat import S_ISREG
from typing import NamedTuple

from mmtcheck.errors import InputError, StepError
from mmtcheck.storage.files import file_sha256, fingerprint, read_json, users_files, write_json

CACHE = "results/cache"
REMEMBERED_BYTES, REMEMBERED_FILES = 2**20, 100  # Checksums are stored only for a path above either size.
CLOCK_TICK_NANOSECONDS = 2 * 10**9  # A second write within one tick of a file system's clock leaves no trace.


class Signature(NamedTuple):
    """No program can set `changed_at`, the file's ctime."""

    size: int
    modified_at: int
    changed_at: int
    inode: int


def signatures(name: str) -> dict[str, Signature]:
    """By each file's path within the folder. For a single file, that is empty."""
    root, found = Path(name), {}
    with _reading():
        for path in users_files(root) if root.is_dir() else [root]:
            with suppress(FileNotFoundError):  # a link that leads nowhere
                if S_ISREG((status := path.stat()).st_mode):
                    signature = Signature(status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)
                    found["/".join(path.parts[len(root.parts) :])] = signature
    return found


def checksums(root: Path, files: dict[str, Signature], reread: bool) -> dict[str, str]:
    """The SHA-256 of each of these files under `root`."""
    memo_path, memo, now = Path(CACHE, "digests", f"{fingerprint(str(root.resolve()))}.json"), {}, time.time_ns()
    with suppress(InputError, TypeError, ValueError):  # It is absent or damaged.
        memo = dict(read_json(memo_path))
    found, settled = {}, {}
    for name, signature in files.items():
        *remembered, checksum = memo.get(name, [None])
        with _reading(), suppress(FileNotFoundError):
            found[name] = checksum if remembered == list(signature) and not reread else file_sha256(root / name)
            if now - signature.changed_at > CLOCK_TICK_NANOSECONDS:
                settled[name] = [*signature, found[name]]
    size = sum(signature.size for signature in files.values())
    if settled != memo and (size > REMEMBERED_BYTES or len(found) > REMEMBERED_FILES):
        with suppress(StepError):
            write_json(memo_path, settled)
    return found


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot read {error.filename}: {error.strerror}.") from error
