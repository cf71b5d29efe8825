"""Each translation service's request and answer, as its documents gave them in December 2026."""

import html
import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple
from urllib.parse import urlsplit

from requests import Request, Response

from mmtcheck.errors import InputError
from mmtcheck.net.retries import FetchError

GOOGLE_RESULT = re.compile(r'<div[^>]* class="(?:result-container|t0)"[^>]*>(.*?)</div>', re.DOTALL)
MYMEMORY_BYTES = 500


class Order(NamedTuple):
    text: str
    language: str
    key: str
    url: str | None

    def at(self, usual: str, ending: str) -> str:
        """The provider's address, or the user's with or without its last part."""
        return (self.url or usual).rstrip("/").removesuffix(ending) + ending


@dataclass(frozen=True)
class Provider:
    """`advice` is by the cause of a failure, and "" stands for any."""

    request: Callable[[Order], Request]
    translation: Callable[[Response], str]
    advice: dict[str, str] = field(default_factory=dict)


def _google(order: Order) -> Request:
    fields = {"sl": "en", "tl": order.language, "q": order.text}
    return Request("GET", order.url or "https://translate.google.com/m", params=fields)


def _from_google(response: Response) -> str:
    return html.unescape(GOOGLE_RESULT.findall(response.content.decode())[0])


def _google_cloud(order: Order) -> Request:
    url = order.at("https://translation.googleapis.com", "/language/translate/v2")
    fields = {"q": order.text, "source": "en", "target": order.language, "format": "text"}
    return Request("POST", url, {"X-Goog-Api-Key": order.key}, json=fields)


def _libre(order: Order) -> Request:
    fields = {"q": order.text, "source": "en", "target": order.language, "format": "text", "api_key": order.key or None}
    return Request("POST", order.at("https://libretranslate.com", "/translate"), data=fields)


def _deepl(order: Order) -> Request:
    host = "api-free.deepl.com" if order.key.endswith(":fx") else "api.deepl.com"
    url = order.at(f"https://{host}/v2", "/translate")
    fields = {"text": [order.text], "source_lang": "EN", "target_lang": order.language.upper()}
    return Request("POST", url, {"Authorization": f"DeepL-Auth-Key {order.key}"}, json=fields)


def _microsoft(order: Order) -> Request:
    url, region = order.url or "https://api.cognitive.microsofttranslator.com", os.environ.get("MICROSOFT_REGION")
    headers = {"Ocp-Apim-Subscription-Key": order.key} | ({"Ocp-Apim-Subscription-Region": region} if region else {})
    fields = {"api-version": "3.0", "from": "en", "to": order.language}
    url = url if urlsplit(url).query else order.at(url, "/translate")
    return Request("POST", url, headers, params=fields, json=[{"text": order.text}])


def _mymemory(order: Order) -> Request:
    if len(order.text.encode()) > MYMEMORY_BYTES:
        raise InputError(f"MyMemory takes {MYMEMORY_BYTES} bytes at most, and '{order.text[:60]}...' has more.")
    fields = {"q": order.text, "langpair": f"en|{order.language}", "de": os.environ.get("MYMEMORY_EMAIL")}
    return Request("GET", order.at("https://api.mymemory.translated.net", "/get"), params=fields)


def _from_mymemory(response: Response) -> str:
    """It sends errors with HTTP 200, and their message where the translation would be."""
    answer = response.json()
    text, status = answer["responseData"]["translatedText"], int(answer.get("responseStatus", 200))
    if status != 200:
        raise FetchError(f"http_{status}", body=str(text))
    return str(text or "")


def _yandex(order: Order) -> Request:
    if order.key.startswith("trnsl."):
        raise InputError("YANDEX_API_KEY is for the API v1.5, which Yandex has closed. Make a key in Yandex Cloud.")
    url = order.at("https://translate.api.cloud.yandex.net", "/translate/v2/translate")
    fields = {"texts": [order.text], "sourceLanguageCode": "en", "targetLanguageCode": order.language}
    return Request("POST", url, {"Authorization": f"Api-Key {order.key}"}, json=fields)


PROVIDERS = {
    "google": Provider(
        _google,
        _from_google,
        {"": "It reads a web page that Google does not support. The translator `google_cloud` is the supported way."},
    ),
    "google_cloud": Provider(_google_cloud, lambda own: own.json()["data"]["translations"][0]["translatedText"]),
    "libre": Provider(_libre, lambda own: own.json()["translatedText"]),
    "deepl": Provider(_deepl, lambda own: own.json()["translations"][0]["text"]),
    "microsoft": Provider(
        _microsoft,
        lambda own: own.json()[0]["translations"][0]["text"],
        {"http_401": "A regional or multi-service key also needs its region in MICROSOFT_REGION."},
    ),
    "mymemory": Provider(
        _mymemory, _from_mymemory, {"http_429": "An address in MYMEMORY_EMAIL raises its 5,000 characters a day."}
    ),
    "yandex": Provider(_yandex, lambda own: own.json()["translations"][0]["text"]),
}
