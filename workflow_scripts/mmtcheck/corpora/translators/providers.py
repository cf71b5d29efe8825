"""deep-translator's clients, with keys from the environment and with requests that have a deadline.

This is all that we use of its private API. `pyproject.toml` bounds its version.
"""

import os
import sys
import threading
from collections.abc import Iterable
from typing import Any

import deep_translator
import requests
from deep_translator.exceptions import LanguageNotSupportedException

from mmtcheck.corpora.web.client import Client
from mmtcheck.errors import InputError
from mmtcheck.settings.sections import Backtranslation

CLASSES = {
    "google": deep_translator.GoogleTranslator,
    "libre": deep_translator.LibreTranslator,
    "deepl": deep_translator.DeeplTranslator,
    "microsoft": deep_translator.MicrosoftTranslator,
    "mymemory": deep_translator.MyMemoryTranslator,
    "yandex": deep_translator.YandexTranslator,
}


class _Requests(threading.local):
    """Stands in for `requests` inside deep-translator, which sets no timeout and hides the status."""

    exceptions = requests.exceptions
    client: Client

    def get(self, url: str, proxies: None = None, **parts: Any) -> requests.Response:
        return self.client.fetch(requests.Request("GET", url, **parts))

    def post(self, url: str, proxies: None = None, **parts: Any) -> requests.Response:
        return self.client.fetch(requests.Request("POST", url, **parts))


class _AnyLanguage:
    """Leaves it to the service to know its languages. deep-translator's lists of them are out of date."""

    def _map_language_to_code(self, *languages: str) -> Iterable[str]:
        return languages

    def _get_supported_languages(self) -> dict[str, str]:
        return {}


_requests = _Requests()


def connect(settings: Backtranslation, client: Client) -> Any:
    """A provider for this thread alone: it keeps the request in its own state."""
    name, base = settings.translator, CLASSES[settings.translator]
    _requests.client = client
    sys.modules[base.__module__].requests = _requests  # type: ignore[attr-defined]
    key = settings.key()
    options: dict[str, Any] = {"api_key": key or "none"} if settings.key_variable else {}
    if name == "deepl":
        options["use_free_api"] = key.endswith(":fx")
    elif name == "libre":
        options["use_free_api"] = False
    elif name == "microsoft":
        options["region"] = os.environ.get("MICROSOFT_REGION")
    # Google answers an unknown language with the English, so its list stays in force.
    provider_class = base if name == "google" else type(base.__name__, (_AnyLanguage, base), {})
    try:
        provider = provider_class(source="en", target=settings.language, **options)
    except LanguageNotSupportedException as error:
        raise InputError(f"Google has no language '{settings.language}'. Give a code such as tr.") from error
    provider.api_key = key
    if settings.url:
        provider._base_url = settings.url.rstrip("/") + "/" if name in ("libre", "deepl") else settings.url
    return provider
