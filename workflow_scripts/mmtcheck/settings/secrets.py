"""Keys that users put into an address or a request's options, and what may be shown in their place."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any
from urllib.parse import parse_qsl, quote, quote_plus, urlsplit

from mmtcheck.errors import InputError

MASK = "[hidden]"
SECRET_NAME = re.compile(r"key|token(?!s|i[sz])|secret|passw|auth|credential|cookie|signature|headers", re.IGNORECASE)
# A provider's prefix, a long run of letters and digits, which no word or model's name has, or a UUID.
SECRET_VALUE = re.compile(
    r"^(?:sk|hf|gsk|key)[-_]\S{6}|^Bearer |(?=[A-Za-z]*\d)(?=\d*[A-Za-z])[A-Za-z\d]{16}"
    r"|(?i:[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12})"
)
PUBLIC_PARAMETERS = {"api-version"}
SHORTEST_SECRET = 6


def key_in(variable: str) -> str:
    """From the environment, and never from a file. Empty if the variable is not set."""
    key = os.environ.get(variable, "").strip()
    if not re.fullmatch(r"[!-~]*", key):
        raise InputError(f"The key in {variable} has a space or a character that no key has.")
    return key


def shown_url(url: str) -> str:
    """Any parameter may be a key, whatever its name."""
    parts = urlsplit(url)
    path = "/".join(MASK if SECRET_VALUE.search(segment) else segment for segment in parts.path.split("/"))
    query = "&".join(map(_shown_parameter, filter(None, parts.query.split("&"))))
    return parts._replace(path=path, query=query, fragment="").geturl()


def _shown_parameter(parameter: str) -> str:
    name, equals, _ = parameter.partition("=")
    if name in PUBLIC_PARAMETERS:
        return parameter
    return f"{name}={MASK}" if equals else MASK


def shown_options(options: Mapping[str, Any]) -> dict[str, Any]:
    secrets = set(_secret_options(options))

    def shown(value: Any) -> Any:
        if isinstance(value, Mapping):
            return {name: shown(inner) for name, inner in value.items()}
        if isinstance(value, list):
            return list(map(shown, value))
        return MASK if str(value) in secrets else value

    return dict(shown(options))


def secrets_in(url: str | None, options: Mapping[str, Any]) -> set[str]:
    """What a server's message must not repeat."""
    parts = urlsplit(url or "")
    parameters = parse_qsl(parts.query, keep_blank_values=True)
    in_query = [value or name for name, value in parameters if name not in PUBLIC_PARAMETERS]
    as_typed = [parameter.partition("=")[2] for parameter in parts.query.split("&")]
    in_path = filter(SECRET_VALUE.search, parts.path.split("/"))
    public = {value for name, value in parameters if name in PUBLIC_PARAMETERS}
    in_options = [secret.removeprefix("Bearer ") for secret in _secret_options(options)]
    return {*in_query, *as_typed, *in_path, *in_options} - public - {""}


def _secret_options(value: Any, is_secret: bool = False) -> Iterator[str]:
    if isinstance(value, Mapping):
        for name, inner in value.items():
            yield from _secret_options(inner, is_secret or bool(SECRET_NAME.search(str(name))))
    elif isinstance(value, list):
        for inner in value:
            yield from _secret_options(inner, is_secret)
    elif (is_secret and len(str(value)) >= SHORTEST_SECRET) or SECRET_VALUE.search(str(value)):
        yield str(value)


def masked(text: str, secrets: Iterable[str]) -> str:
    """A short one, such as vLLM's EMPTY, is no key, and may be a word of the text."""
    for secret in sorted(secrets, key=len, reverse=True):
        if len(secret) >= SHORTEST_SECRET:
            for form in _spellings(secret):
                text = text.replace(form, MASK)
    return text


def _spellings(secret: str) -> list[str]:
    """As it is, and as an address, JSON, Python or YAML escapes it. Then each of those as a shell quotes it."""
    escaped = [json.dumps(secret)[1:-1], repr(secret)[1:-1], secret.replace("'", "''")]
    forms = [*escaped, secret, quote(secret, safe=""), quote_plus(secret)]
    return forms + [form.replace("'", "'\"'\"'") for form in forms]
