"""The online translation services.

The clients here are for those that deep-translator lacks, has fallen behind, or cannot send a list to. They follow each
service's documentation of December 2026.
"""

import os
from urllib.parse import urlsplit

from requests import Request

from mmtcheck.corpora.translators import deep
from mmtcheck.corpora.translators.interface import Provider, TranslationRequest
from mmtcheck.errors import InputError
from mmtcheck.net.client import Client
from mmtcheck.net.retries import FetchError


def _google_cloud(request: TranslationRequest, client: Client) -> list[str]:
    url = request.at("https://translation.googleapis.com", "/language/translate/v2")
    fields = {"q": request.texts, "source": "en", "target": request.language, "format": "text"}
    answer = client.fetch(Request("POST", url, {"X-Goog-Api-Key": request.key}, json=fields)).json()
    return [item["translatedText"] for item in answer["data"]["translations"]]


def _libre(request: TranslationRequest, client: Client) -> list[str]:
    """One text goes as a form, which even a server without lists takes."""
    url = request.at("https://libretranslate.com", "/translate")
    fields = {"q": request.texts, "source": "en", "target": request.language, "format": "text"}
    if request.key:
        fields["api_key"] = request.key
    post = Request("POST", url, data=fields) if len(request.texts) == 1 else Request("POST", url, json=fields)
    translated = client.fetch(post).json()["translatedText"]
    return translated if isinstance(translated, list) else [translated]


def _deepl(request: TranslationRequest, client: Client) -> list[str]:
    host = "api-free.deepl.com" if request.key.endswith(":fx") else "api.deepl.com"
    url = request.at(f"https://{host}/v2", "/translate")
    fields = {"text": request.texts, "source_lang": "EN", "target_lang": request.language.upper()}
    answer = client.fetch(Request("POST", url, {"Authorization": f"DeepL-Auth-Key {request.key}"}, json=fields)).json()
    return [item["text"] for item in answer["translations"]]


def _microsoft(request: TranslationRequest, client: Client) -> list[str]:
    url = request.url or "https://api.cognitive.microsofttranslator.com"
    if not urlsplit(url).query:
        url = request.at(url, "/translate")
    headers = {"Ocp-Apim-Subscription-Key": request.key}
    if region := os.environ.get("MICROSOFT_REGION"):
        headers["Ocp-Apim-Subscription-Region"] = region
    fields = {"api-version": "3.0", "from": "en", "to": request.language}
    post = Request("POST", url, headers, params=fields, json=[{"text": text} for text in request.texts])
    return [item["translations"][0]["text"] for item in client.fetch(post).json()]


def _mymemory(request: TranslationRequest, client: Client) -> list[str]:
    """It sends errors with HTTP 200, and their message where the translation would be."""
    url = request.at("https://api.mymemory.translated.net", "/get")
    fields = {"q": request.texts[0], "langpair": f"en|{request.language}", "de": os.environ.get("MYMEMORY_EMAIL")}
    answer = client.fetch(Request("GET", url, params=fields)).json()
    text = answer["responseData"]["translatedText"]
    if (status := int(answer.get("responseStatus", 200))) != 200:
        raise FetchError(f"http_{status}", body=str(text))
    return [str(text or "")]


def _yandex(request: TranslationRequest, client: Client) -> list[str]:
    if request.key.startswith("trnsl."):
        raise InputError("YANDEX_API_KEY is for the API v1.5, which Yandex has closed. Make a key in Yandex Cloud.")
    url = request.at("https://translate.api.cloud.yandex.net", "/translate/v2/translate")
    fields = {"texts": request.texts, "sourceLanguageCode": "en", "targetLanguageCode": request.language}
    answer = client.fetch(Request("POST", url, {"Authorization": f"Api-Key {request.key}"}, json=fields)).json()
    return [item["text"] for item in answer["translations"]]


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
