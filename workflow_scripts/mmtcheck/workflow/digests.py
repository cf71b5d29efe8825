"""A file's or a folder's content as one value."""

import time
from contextlib import suppress
from pathlib import Path
from stat import S_ISREG

from mmtcheck.errors import InputError, StepError
from mmtcheck.storage.files import file_sha256, fingerprint, read_json, users_files, write_json

CACHE = "results/cache"
DAMAGED = "damaged"
REMEMBERED_BYTES, REMEMBERED_FILES = 2**20, 100
CLOCK_TICK_NANOSECONDS = 2 * 10**9  # A second write within one tick of a file system's clock leaves no trace.


def content_digest(name: str, reread: bool) -> str | None:
    """None if there is no such thing. A file's digest is its SHA-256."""
    if not (path := Path(name)).exists():
        return None
    if name.startswith(f"{CACHE}/features/"):
        from mmtcheck.vision.store import index_digest  # It brings NumPy, which most jobs start faster without.

        return index_digest(path) or DAMAGED
    try:
        found = _checksums(path, reread)
    except OSError as error:
        raise InputError(f"Cannot read {error.filename}: {error.strerror}.") from error
    return fingerprint(found) if path.is_dir() else found.get("")


def _checksums(root: Path, reread: bool) -> dict[str, str]:
    """A file is read again only if its size, inode or dates differ. No program can set the date of last change."""
    memo_path, memo, now = Path(CACHE, "digests", f"{fingerprint(str(root.resolve()))}.json"), {}, time.time_ns()
    with suppress(InputError):
        memo = read_json(memo_path)
    found, settled, size, depth = {}, {}, 0, len(root.parts)
    for path in users_files(root) if root.is_dir() else [root]:
        with suppress(FileNotFoundError):  # a link that leads nowhere
            if not S_ISREG((status := path.stat()).st_mode):
                continue
            name, look = "/".join(path.parts[depth:]), [status.st_size, status.st_mtime_ns, status.st_ctime_ns]
            *remembered, checksum = memo.get(name, [None])
            found[name] = checksum if remembered == [*look, status.st_ino] and not reread else file_sha256(path)
            size += status.st_size
            if now - status.st_ctime_ns > CLOCK_TICK_NANOSECONDS:
                settled[name] = [*look, status.st_ino, found[name]]
    if settled != memo and (size > REMEMBERED_BYTES or len(found) > REMEMBERED_FILES):
        with suppress(StepError):
            write_json(memo_path, settled)
    return found
