"""Stand-ins for the translation services. Each refuses what its documents say that the real one refuses."""

from hashlib import md5
from html import escape

KEY, REGION, LANGUAGES = "s3cret-key", "westeurope", {"tr", "fi", "hu"}
ACCOUNT = "account-1"


def pivot(text):
    """A language without gender: each word backwards, and `o` for every pronoun."""
    return " ".join("o" if word.lower() in ("he", "she", "his", "her") else word[::-1] for word in text.split())


def is_post_to(request, path):
    return (request.command, request.path.partition("?")[0]) == ("POST", path)


def texts_in(request):
    if isinstance(request.sent, list):
        return [own["text"] for own in request.sent]
    texts = request.fields.get("q") or request.fields.get("text") or request.fields.get("texts") or request.key
    return texts if isinstance(texts, list) else [texts]


def is_over(request, count, characters):
    return len(texts_in(request)) > count or sum(map(len, texts_in(request))) > characters


def google(request, texts):
    text = texts[0] if request.query["tl"] in LANGUAGES else request.key
    return f'<html><body><div class="result-container">{escape(text)}</div></body></html>', 200


def google_cloud(request, texts):
    if not is_post_to(request, "/language/translate/v2"):
        return "<html>Not found</html>", 404
    if KEY not in (request.headers["X-Goog-Api-Key"], request.query.get("key")):
        return {"error": {"code": 400, "message": "API key not valid. Please pass a valid API key."}}, 400
    if request.fields["target"] not in LANGUAGES:
        return {"error": {"code": 400, "message": "Invalid Value"}}, 400
    if is_over(request, 128, 30_000):
        return {"error": {"code": 400, "message": "Too many text segments"}}, 400
    texts = texts if request.fields.get("format") == "text" else map(escape, texts)
    return {"data": {"translations": [{"translatedText": text} for text in texts]}}, 200


def libre(request, texts):
    if request.command != "POST" or not request.path.endswith("/translate"):
        return {"error": "Method not allowed"}, 405
    if request.fields.get("api_key", KEY) != KEY:
        return {"error": "Invalid API key"}, 403
    if request.fields["target"] not in LANGUAGES:
        return {"error": f"{request.fields['target']} is not supported"}, 400
    if is_over(request, 100, 5000):  # Each server's owner sets these.
        return {"error": "Invalid request: request exceeds text limit"}, 400
    return {"translatedText": texts if isinstance(request.fields["q"], list) else texts[0]}, 200


def deepl(request, texts):
    if not is_post_to(request, "/translate") or "auth_key" in request.fields:
        return {"message": "Legacy authentication is no longer supported."}, 403
    if request.headers["Authorization"] != f"DeepL-Auth-Key {KEY}":
        return {"message": f"Forbidden: {request.headers['Authorization']}"}, 403
    if not isinstance(request.sent["text"], list) or request.sent["target_lang"].lower() not in LANGUAGES:
        return {"message": "Value for 'target_lang' not supported."}, 400
    if len(texts) > 50 or int(request.headers["Content-Length"]) > 128 * 1024:
        return {"message": "Request too large"}, 413
    return {"translations": [{"detected_source_language": "EN", "text": text} for text in texts]}, 200


def microsoft(request, texts):
    if not is_post_to(request, "/translate") or request.query.get("api-version") != "3.0":
        return {"error": {"code": 400021, "message": "The API version parameter is not valid."}}, 400
    if [request.headers[f"Ocp-Apim-Subscription-{name}"] for name in ("Key", "Region")] != [KEY, REGION]:
        return {"error": {"code": 401000, "message": "Credentials are missing or invalid."}}, 401
    if request.query["to"] not in LANGUAGES or not isinstance(request.sent, list):
        return {"error": {"code": 400036, "message": "The target language is not valid."}}, 400
    if is_over(request, 1000, 50_000):
        return {"error": {"code": 400077, "message": "The maximum request size has been exceeded."}}, 400
    return [{"translations": [{"text": text, "to": request.query["to"]}]} for text in texts], 200


def mymemory(request, texts):
    [text] = texts
    status, language = 200, request.query["langpair"].partition("|")[2]
    if len(request.key.encode()) > 500:
        status, text = "403", "QUERY LENGTH LIMIT EXCEEDED. MAX ALLOWED QUERY : 500 CHARS"
    elif language not in LANGUAGES:
        status, text = "403", f"'{language.upper()}' IS AN INVALID TARGET LANGUAGE . EXAMPLE: LANGPAIR=EN|IT"
    return {"responseData": {"translatedText": text}, "responseStatus": status}, 200


def yandex(request, texts):
    if not is_post_to(request, "/translate/v2/translate"):
        return {"code": 401, "message": "API key is invalid"}, 403
    if request.headers["Authorization"] != f"Api-Key {KEY}":
        return {"code": 16, "message": "Unknown api key"}, 401
    if request.sent["targetLanguageCode"] not in LANGUAGES:
        return {"code": 3, "message": "unsupported target_language_code"}, 400
    if is_over(request, 10_000, 10_000):
        return {"code": 3, "message": "text length must be not greater than 10000"}, 400
    return {"translations": [{"text": text} for text in texts]}, 200


def baidu(request, texts):
    fields = request.fields
    if fields["sign"] != md5((ACCOUNT + fields["q"] + fields["salt"] + KEY).encode()).hexdigest():
        return {"error_code": "54001", "error_msg": "Invalid Sign"}, 200
    if fields["from"] != "en" or fields["to"] not in {"tr", "fin", "hu", "jp"}:
        return {"error_code": "58001", "error_msg": "INVALID_TO_PARAM"}, 200
    return {"trans_result": [{"src": fields["q"], "dst": texts[0]}]}, 200


def qcri(request, texts):
    if not request.path.startswith("/translate?") or request.query["key"] != KEY:
        return {"success": False, "error": "Invalid key"}, 403
    if request.query["langpair"].removeprefix("en-") not in LANGUAGES:
        return {"success": False, "error": "Unknown language pair"}, 200
    return {"success": True, "translatedText": texts[0]}, 200


def openai(request, _):
    if not is_post_to(request, "/chat/completions") or request.sent["model"] != "polyglot":
        return {"error": {"message": "The model does not exist."}}, 404
    if request.headers["Authorization"] != f"Bearer {KEY}":
        return {"error": {"message": f"Incorrect API key provided: {request.headers['Authorization']}"}}, 401
    order, sentence = request.sent["messages"][0]["content"][0]["text"].split("\n\n")
    said = f'<think>Easy.</think>Here is the translation: "{pivot(sentence)}"'
    said = said if "Turkish" in order else "I'm sorry, I cannot translate into that."
    return {"choices": [{"message": {"content": said}, "finish_reason": "stop"}]}, 200


TAKE_LISTS = (google_cloud, libre, deepl, microsoft, yandex)
SERVICES = {own.__name__: own for own in (*TAKE_LISTS, google, mymemory, baidu, qcri, openai)}


def service(name, translate=pivot):
    """What a `Server` takes."""
    return lambda request: request.reply(*SERVICES[name](request, list(map(translate, texts_in(request)))))
