"""Caches whose folder's name does not say all of what filled them."""

from collections.abc import Callable
from pathlib import Path

from mmtcheck.storage.files import fingerprint
from mmtcheck.storage.records import Stored

CLAIM_FILE = "claim.json"


class Claim(Stored):
    """`maker` is a fingerprint, as an address may hold a key."""

    format: int = 1
    maker: str


def folder_for(plain: Path, maker: str, may_inherit: Callable[[], bool] = lambda: True) -> Path:
    """The plain name goes to the first maker that asks, and each other gets one of its own.

    Release 0.1.0 left no claims. Where it has filled the folder, `may_inherit` says whether that can be this maker's.
    """
    claim, path = Claim(maker=fingerprint(maker)), plain / CLAIM_FILE
    own = plain.with_name(f"{plain.name}-{claim.maker}")
    if not path.exists() and not own.exists() and (not plain.exists() or may_inherit()):
        claim.save(path)
    return plain if path.exists() and Claim.load(path) == claim else own
