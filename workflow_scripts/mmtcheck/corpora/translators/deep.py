"""The providers that deep-translator serves.

This is all that we use of its private API. It sets no timeout and takes no other address, so we replace the `requests`
that its modules call, and an instance's `_base_url`. `pyproject.toml` bounds its version.
"""

import os
import sys
import threading
from typing import Any

import deep_translator
import requests
from deep_translator import exceptions

from mmtcheck.corpora.translators.interface import TranslationRequest
from mmtcheck.errors import InputError
from mmtcheck.net.client import Client
from mmtcheck.net.retries import TOO_MANY_REQUESTS, FetchError
from mmtcheck.settings.languages import language_name

BAIDU_RATE_LIMIT = "invalid access limit"


class _ThisThread(threading.local):
    """An instance keeps the request in its own state, so threads that shared one would swap translations."""

    def __init__(self) -> None:
        self.instances: dict[tuple[object, ...], Any] = {}
        self.client: Client | None = None


_this_thread = _ThisThread()


class _ThroughOurClient:
    """Stands in for `requests`. Anyone else who uses deep-translator in this process still gets the real one."""

    def get(self, url: str, **options: Any) -> requests.Response:
        return self._send("GET", url, options)

    def post(self, url: str, **options: Any) -> requests.Response:
        return self._send("POST", url, options)

    def _send(self, method: str, url: str, options: dict[str, Any]) -> requests.Response:
        if _this_thread.client is None:
            return requests.request(method, url, **options)
        options.pop("proxies", None)
        response = _this_thread.client.fetch(requests.Request(method, url, **options))
        response.encoding = "utf-8"
        return response


def _instance(kind: type, request: TranslationRequest, **credentials: str) -> Any:
    name = (kind, request.url, *credentials.values())
    if name not in _this_thread.instances:
        vars(sys.modules[kind.__module__])["requests"] = _ThroughOurClient()
        # The languages are set afterwards: its lists of them are out of date, and Papago's is the wrong way round.
        instance = _this_thread.instances[name] = kind(source="auto", target="auto", **credentials)
        instance.source = "en"
        if request.url:
            instance._base_url = request.url
    _this_thread.instances[name].target = request.language
    return _this_thread.instances[name]


def _translate(instance: Any, request: TranslationRequest, client: Client, **options: str) -> list[str]:
    _this_thread.client = client
    try:
        return [instance.translate(request.texts[0], **options)]
    except exceptions.BaiduAPIerror as error:  # It comes with HTTP 200.
        is_rate_limit = BAIDU_RATE_LIMIT in str(error).lower()
        raise FetchError(TOO_MANY_REQUESTS if is_rate_limit else "refused", body=str(error)) from None
    except (exceptions.BaseError, AttributeError) as error:
        raise ValueError("no translation") from error
    finally:
        _this_thread.client = None


def _account(variable: str) -> str:
    if not (account := os.environ.get(variable, "").strip()):
        raise InputError(f"Beside its key, this translator needs the account's id in the variable {variable}.")
    return account


def google(request: TranslationRequest, client: Client) -> list[str]:
    return _translate(_instance(deep_translator.GoogleTranslator, request), request, client)


def baidu(request: TranslationRequest, client: Client) -> list[str]:
    instance = _instance(deep_translator.BaiduTranslator, request, appid=_account("BAIDU_APPID"), appkey=request.key)
    baidu_codes = instance.get_supported_languages(as_dict=True)  # such as `jp` and `kor`
    instance.target = baidu_codes.get(language_name(request.language).lower(), request.language)
    return _translate(instance, request, client)


def papago(request: TranslationRequest, client: Client) -> list[str]:
    credentials = {"client_id": _account("PAPAGO_CLIENT_ID"), "secret_key": request.key}
    return _translate(_instance(deep_translator.PapagoTranslator, request, **credentials), request, client)


def qcri(request: TranslationRequest, client: Client) -> list[str]:
    request = request._replace(url=request.url and request.at("", "/translate"))
    return _translate(
        _instance(deep_translator.QcriTranslator, request, api_key=request.key), request, client, domain="general"
    )
