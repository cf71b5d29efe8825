"""A data set's file from its public address, checked against its known checksum."""

import hashlib

import requests

from mmtcheck.errors import StepError
from mmtcheck.net.client import Client
from mmtcheck.net.retries import FetchError

TIMEOUT_SECONDS = 300
MAX_BYTES = 2**30
ADVICE = "Try again, or put a copy under data_dir (see docs/paper.md)."


def fetch_verified(url: str, sha256: str) -> bytes:
    try:
        content = Client(TIMEOUT_SECONDS, MAX_BYTES, allow_private=True).fetch(requests.Request("GET", url)).content
    except FetchError as error:
        raise StepError(f"Cannot fetch {url}: {error.cause.replace('_', ' ')}. {ADVICE}") from error
    if (found := hashlib.sha256(content).hexdigest()) != sha256.lower():
        raise StepError(f"{url} has the checksum {found}, not {sha256}, so it was not kept. {ADVICE}")
    return content
