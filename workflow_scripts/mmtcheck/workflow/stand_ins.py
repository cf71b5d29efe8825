"""Paths and secrets that Snakemake must not see. It gets a stand-in, and the job substitutes the real value."""

import os
import time
from pathlib import Path

from mmtcheck.storage.files import fingerprint, write_bytes

FILES = ".snakemake/stand-ins/"


def for_path(path: str) -> str:
    """Snakemake takes braces for wildcards, and fails any job that reads a file dated in the future."""
    if "{" not in path and Path(path).lstat().st_mtime <= time.time():
        return path
    stand_in = FILES + fingerprint(path)
    if not Path(stand_in).exists():
        write_bytes(Path(stand_in), os.fsencode(path))
    return stand_in


def for_secret(word: str, masked: str) -> str:
    """Passes a secret through the environment, because Snakemake logs a job's command but not its environment."""
    if masked != word:
        os.environ[_variable(masked)] = word
    return masked


def real(word: str) -> str:
    if word.startswith(FILES):
        return os.fsdecode(Path(word).read_bytes())
    return os.environ.get(_variable(word), word)


def _variable(masked: str) -> str:
    return f"MMTCHECK_SECRET_{fingerprint(masked)}"
