"""A folder's content as one value. Snakemake checksums files, but looks only at a folder's date."""

from contextlib import suppress
from functools import cache
from pathlib import Path

from mmtcheck.errors import InputError, StepError
from mmtcheck.storage.files import file_sha256, fingerprint, read_json, users_files, write_json
from mmtcheck.workflow.corpus_files import CACHE


@cache
def folder_digest(folder: Path) -> str:
    """A file is read only when its size or date differs from the last look."""
    memo_path = Path(CACHE, "digests", f"{fingerprint(str(folder.resolve()))}.json")
    memo = {}
    with suppress(InputError):
        memo = read_json(memo_path)
    current = {}
    for path in filter(Path.is_file, users_files(folder)):
        name, status = path.relative_to(folder).as_posix(), path.stat()
        look = [status.st_size, status.st_mtime_ns]
        current[name] = memo[name] if memo.get(name, [])[:2] == look else [*look, file_sha256(path)]
    if current != memo:
        with suppress(StepError):
            write_json(memo_path, current)
    return fingerprint({name: entry[2] for name, entry in current.items()})
