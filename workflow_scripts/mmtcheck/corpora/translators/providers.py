"""The online translators. Ours send each service's request as its documents gave it in December 2026.

They stand where deep-translator lacks the service, has fallen behind it, or cannot send it a list.
"""

import os
from urllib.parse import urlsplit

from requests import Request

from mmtcheck.corpora.translators import deep
from mmtcheck.corpora.translators.orders import Order, Provider
from mmtcheck.errors import InputError
from mmtcheck.net.client import Client
from mmtcheck.net.retries import FetchError


def _google_cloud(order: Order, client: Client) -> list[str]:
    url = order.at("https://translation.googleapis.com", "/language/translate/v2")
    fields = {"q": order.texts, "source": "en", "target": order.language, "format": "text"}
    answer = client.fetch(Request("POST", url, {"X-Goog-Api-Key": order.key}, json=fields)).json()
    return [own["translatedText"] for own in answer["data"]["translations"]]


def _libre(order: Order, client: Client) -> list[str]:
    """One text goes as a form, which even a server without lists takes."""
    url = order.at("https://libretranslate.com", "/translate")
    fields = {"q": order.texts, "source": "en", "target": order.language, "format": "text"}
    if order.key:
        fields["api_key"] = order.key
    request = Request("POST", url, data=fields) if len(order.texts) == 1 else Request("POST", url, json=fields)
    translated = client.fetch(request).json()["translatedText"]
    return translated if isinstance(translated, list) else [translated]


def _deepl(order: Order, client: Client) -> list[str]:
    host = "api-free.deepl.com" if order.key.endswith(":fx") else "api.deepl.com"
    url = order.at(f"https://{host}/v2", "/translate")
    fields = {"text": order.texts, "source_lang": "EN", "target_lang": order.language.upper()}
    answer = client.fetch(Request("POST", url, {"Authorization": f"DeepL-Auth-Key {order.key}"}, json=fields)).json()
    return [own["text"] for own in answer["translations"]]


def _microsoft(order: Order, client: Client) -> list[str]:
    url = order.url or "https://api.cognitive.microsofttranslator.com"
    if not urlsplit(url).query:
        url = order.at(url, "/translate")
    headers = {"Ocp-Apim-Subscription-Key": order.key}
    if region := os.environ.get("MICROSOFT_REGION"):
        headers["Ocp-Apim-Subscription-Region"] = region
    fields = {"api-version": "3.0", "from": "en", "to": order.language}
    request = Request("POST", url, headers, params=fields, json=[{"text": text} for text in order.texts])
    return [own["translations"][0]["text"] for own in client.fetch(request).json()]


def _mymemory(order: Order, client: Client) -> list[str]:
    """It sends errors with HTTP 200, and their message where the translation would be."""
    url = order.at("https://api.mymemory.translated.net", "/get")
    fields = {"q": order.texts[0], "langpair": f"en|{order.language}", "de": os.environ.get("MYMEMORY_EMAIL")}
    answer = client.fetch(Request("GET", url, params=fields)).json()
    text = answer["responseData"]["translatedText"]
    if (status := int(answer.get("responseStatus", 200))) != 200:
        raise FetchError(f"http_{status}", body=str(text))
    return [str(text or "")]


def _yandex(order: Order, client: Client) -> list[str]:
    if order.key.startswith("trnsl."):
        raise InputError("YANDEX_API_KEY is for the API v1.5, which Yandex has closed. Make a key in Yandex Cloud.")
    url = order.at("https://translate.api.cloud.yandex.net", "/translate/v2/translate")
    fields = {"texts": order.texts, "sourceLanguageCode": "en", "targetLanguageCode": order.language}
    answer = client.fetch(Request("POST", url, {"Authorization": f"Api-Key {order.key}"}, json=fields)).json()
    return [own["text"] for own in answer["translations"]]


NOT_SUPPORTED = "It reads a web page that Google does not support. The translator `google_cloud` is the supported way."
NEEDS_REGION = "A regional or multi-service key also needs its region in MICROSOFT_REGION."
NEEDS_ADDRESS = "An address in MYMEMORY_EMAIL raises its 5,000 characters a day."
PROVIDERS = {
    "google": Provider(deep.google, advice={"": NOT_SUPPORTED}),
    "baidu": Provider(deep.baidu),
    "papago": Provider(deep.papago),
    "qcri": Provider(deep.qcri),
    "google_cloud": Provider(_google_cloud, list_texts=128, list_bytes=30_000),
    "libre": Provider(_libre, list_texts=50, list_bytes=5000),
    "deepl": Provider(_deepl, list_texts=50, list_bytes=120_000),
    # It takes 50,000 characters, but a free key gets fewer than that in a whole minute.
    "microsoft": Provider(_microsoft, list_texts=1000, list_bytes=10_000, advice={"http_401": NEEDS_REGION}),
    "mymemory": Provider(_mymemory, text_bytes=500, advice={"http_429": NEEDS_ADDRESS}),
    "yandex": Provider(_yandex, list_texts=1000, list_bytes=10_000),
}
