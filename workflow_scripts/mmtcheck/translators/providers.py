"""The online translation services.

Three go through deep-translator, and this is all that we use of its private API. It sets no timeout and takes no other
address, so we replace the `requests` that its modules call, and an instance's `_base_url`. `pyproject.toml` bounds its
version. The other clients are for services that it lacks, has fallen behind, or cannot send a list to. They follow each
service's documentation of December 2026.
"""

import os
import sys
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial
from types import SimpleNamespace
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import deep_translator
import requests
from deep_translator import exceptions

from mmtcheck.errors import InputError
from mmtcheck.net.client import Client
from mmtcheck.net.failures import json_in
from mmtcheck.net.retries import TOO_MANY_REQUESTS, FetchError
from mmtcheck.settings.languages import language_name

BAIDU_RATE_LIMIT = "invalid access limit"
_our_client: ContextVar[Client | None] = ContextVar("client", default=None)


class TranslationRequest(NamedTuple):
    texts: list[str]
    language: str
    key: str
    url: str | None
    client: Client

    def at(self, usual: str, ending: str) -> str:
        """The user's address or else the provider's `usual` one, with `ending` added unless it is there."""
        return (self.url or usual).rstrip("/").removesuffix(ending) + ending

    def send(self, method: str, url: str, headers: dict[str, str] | None = None, **content: Any) -> Any:
        """The JSON of the answer."""
        response = self.client.fetch(requests.Request(method, url, headers, **content))
        return json_in(response.content, response.headers)


@dataclass(frozen=True)
class Provider:
    """`translate` makes one request, and gives a translation for each text. It raises FetchError.

    A list holds at most `list_texts` texts, of `list_bytes` as JSON. `advice` is by the cause of a failure, and ""
    stands for any.
    """

    translate: Callable[[TranslationRequest], list[str]]
    list_texts: int = 1
    list_bytes: int = 0
    text_bytes: int | None = None
    advice: dict[str, str] = field(default_factory=dict)


def _send(method: str, url: str, **options: Any) -> requests.Response:
    """Stands in for `requests`. Anyone else who uses deep-translator in this process still gets the real one."""
    if (client := _our_client.get()) is None:
        return requests.request(method, url, **options)
    options.pop("proxies", None)
    response = client.fetch(requests.Request(method, url, **options))
    if response.content.lstrip().startswith((b"[", b"{")):
        json_in(response.content, response.headers)  # It raises what deep-translator would not notice.
    response.encoding = "utf-8"
    return response


def _through(instance: Any, request: TranslationRequest, **options: str) -> list[str]:
    """`instance` must be a new one: it keeps the request in its state, so threads would swap their translations."""
    stand_in = SimpleNamespace(get=partial(_send, "GET"), post=partial(_send, "POST"))
    vars(sys.modules[instance.__module__])["requests"] = stand_in
    # The languages are set only now: its lists of them are out of date.
    instance.source, instance.target = "en", request.language
    instance._base_url = request.url or instance._base_url
    before = _our_client.set(request.client)
    try:
        return [instance.translate(request.texts[0], **options)]
    except exceptions.BaiduAPIerror as error:  # It comes with HTTP 200.
        is_rate_limit = BAIDU_RATE_LIMIT in str(error).lower()
        raise FetchError(TOO_MANY_REQUESTS if is_rate_limit else "refused", body=str(error)) from None
    except (exceptions.BaseError, AttributeError) as error:
        raise ValueError("no translation") from error
    finally:
        _our_client.reset(before)


def _google(request: TranslationRequest) -> list[str]:
    return _through(deep_translator.GoogleTranslator("auto", "auto"), request)


def _baidu(request: TranslationRequest) -> list[str]:
    if not (account := os.environ.get("BAIDU_APPID", "").strip()):
        raise InputError("Beside its key, this translator needs the account's id in the variable BAIDU_APPID.")
    instance = deep_translator.BaiduTranslator("auto", "auto", account, request.key)
    baidu_codes = instance.get_supported_languages(as_dict=True)  # such as `jp` and `kor`
    language = baidu_codes.get(language_name(request.language).lower(), request.language)
    return _through(instance, request._replace(language=language))


def _qcri(request: TranslationRequest) -> list[str]:
    request = request._replace(url=request.url and request.at("", "/translate"))
    return _through(deep_translator.QcriTranslator("auto", "auto", request.key), request, domain="general")


def _google_cloud(request: TranslationRequest) -> list[str]:
    url = request.at("https://translation.googleapis.com", "/language/translate/v2")
    fields = {"q": request.texts, "source": "en", "target": request.language, "format": "text"}
    answer = request.send("POST", url, {"X-Goog-Api-Key": request.key}, json=fields)
    return [item["translatedText"] for item in answer["data"]["translations"]]


def _libre(request: TranslationRequest) -> list[str]:
    """One text goes as a form, which even a server without lists takes."""
    url = request.at("https://libretranslate.com", "/translate")
    fields = {"q": request.texts, "source": "en", "target": request.language, "format": "text"}
    if request.key:
        fields["api_key"] = request.key
    content: dict[str, Any] = {"data": fields} if len(request.texts) == 1 else {"json": fields}
    translated = request.send("POST", url, **content)["translatedText"]
    return translated if isinstance(translated, list) else [translated]


def _deepl(request: TranslationRequest) -> list[str]:
    host = "api-free.deepl.com" if request.key.endswith(":fx") else "api.deepl.com"
    url = request.at(f"https://{host}/v2", "/translate")
    fields = {"text": request.texts, "source_lang": "EN", "target_lang": request.language.upper()}
    answer = request.send("POST", url, {"Authorization": f"DeepL-Auth-Key {request.key}"}, json=fields)
    return [item["text"] for item in answer["translations"]]


def _microsoft(request: TranslationRequest) -> list[str]:
    url = request.url or "https://api.cognitive.microsofttranslator.com"
    if not urlsplit(url).query:
        url = request.at(url, "/translate")
    headers = {"Ocp-Apim-Subscription-Key": request.key}
    if region := os.environ.get("MICROSOFT_REGION"):
        headers["Ocp-Apim-Subscription-Region"] = region
    fields = {"api-version": "3.0", "from": "en", "to": request.language}
    answer = request.send("POST", url, headers, params=fields, json=[{"text": text} for text in request.texts])
    return [item["translations"][0]["text"] for item in answer]


def _mymemory(request: TranslationRequest) -> list[str]:
    """It sends errors with HTTP 200, and their message where the translation would be."""
    url = request.at("https://api.mymemory.translated.net", "/get")
    fields = {"q": request.texts[0], "langpair": f"en|{request.language}", "de": os.environ.get("MYMEMORY_EMAIL")}
    answer = request.send("GET", url, params=fields)
    text = answer["responseData"]["translatedText"]
    if (status := int(answer.get("responseStatus", 200))) != 200:
        raise FetchError(f"http_{status}", body=str(text))
    return [str(text or "")]


def _yandex(request: TranslationRequest) -> list[str]:
    if request.key.startswith("trnsl."):
        raise InputError("YANDEX_API_KEY is for the API v1.5, which Yandex has closed. Make a key in Yandex Cloud.")
    url = request.at("https://translate.api.cloud.yandex.net", "/translate/v2/translate")
    fields = {"texts": request.texts, "sourceLanguageCode": "en", "targetLanguageCode": request.language}
    answer = request.send("POST", url, {"Authorization": f"Api-Key {request.key}"}, json=fields)
    return [item["text"] for item in answer["translations"]]


NOT_SUPPORTED = "It reads a web page that Google does not support. The translator `google_cloud` is the supported way."
NEEDS_REGION = "A regional or multi-service key also needs its region in MICROSOFT_REGION."
NEEDS_ADDRESS = "An address in MYMEMORY_EMAIL raises its 5,000 characters a day."
PROVIDERS = {
    "google": Provider(_google, advice={"": NOT_SUPPORTED}),
    "baidu": Provider(_baidu),
    "qcri": Provider(_qcri),
    "google_cloud": Provider(_google_cloud, list_texts=128, list_bytes=30_000),
    "libre": Provider(_libre, list_texts=50, list_bytes=5000),
    "deepl": Provider(_deepl, list_texts=50, list_bytes=120_000),
    # It takes 50,000 characters, but a free key gets fewer than that in a whole minute.
    "microsoft": Provider(_microsoft, list_texts=1000, list_bytes=10_000, advice={"http_401": NEEDS_REGION}),
    "mymemory": Provider(_mymemory, text_bytes=500, advice={"http_429": NEEDS_ADDRESS}),
    "yandex": Provider(_yandex, list_texts=1000, list_bytes=10_000),
}
