"""Which key goes to which server."""

import os
import re
from contextlib import suppress
from ipaddress import ip_address
from typing import NamedTuple
from urllib.parse import urlsplit

from mmtcheck.errors import InputError

OPENAI_KEY = "OPENAI_API_KEY"
OPENAI_HOST = re.compile(r"(\w+\.)?api\.openai\.com")


class Key(NamedTuple):
    """`variable` is None for a server that is sent no key."""

    variable: str | None
    value: str = ""


def key_for(url: str, named_variable: str | None) -> Key:
    if named_variable is None and not may_have_openai_key(url):
        return Key(None)
    variable = named_variable or OPENAI_KEY
    value = os.environ.get(variable, "").strip()
    if named_variable and not value:
        raise InputError(f"The variable {variable}, which should hold the endpoint's key, is not set.")
    if not re.fullmatch(r"[!-~]*", value):
        raise InputError(f"The key in {variable} has a space or a character that no key has.")
    return Key(variable, value)


def may_have_openai_key(url: str) -> bool:
    """Most users have that variable set for OpenAI, and did not mean it for whichever server they try next."""
    parts = urlsplit(url)
    host = parts.hostname or ""
    if parts.scheme == "https" and OPENAI_HOST.fullmatch(host):
        return True
    base = urlsplit(os.environ.get("OPENAI_BASE_URL", ""))
    if host == base.hostname and parts.scheme in ("https", base.scheme):
        return True
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host == "localhost"
