"""Stand-ins for the translation services. Each refuses what its documents say that the real one refuses."""

from html import escape

KEY, REGION, LANGUAGES = "s3cret-key", "westeurope", {"tr", "fi", "hu"}


def pivot(text):
    """A language without gender: each word backwards, and `o` for every pronoun."""
    return " ".join("o" if word.lower() in ("he", "she", "his", "her") else word[::-1] for word in text.split())


def is_post_to(request, path):
    return (request.command, request.path.partition("?")[0]) == ("POST", path)


def google(request, text):
    text = text if request.query["tl"] in LANGUAGES else request.key
    return f'<html><body><div class="result-container">{escape(text)}</div></body></html>', 200


def google_cloud(request, text):
    if not is_post_to(request, "/language/translate/v2"):
        return "<html>Not found</html>", 404
    if KEY not in (request.headers["X-Goog-Api-Key"], request.query.get("key")):
        return {"error": {"code": 400, "message": "API key not valid. Please pass a valid API key."}}, 400
    if request.fields["target"] not in LANGUAGES:
        return {"error": {"code": 400, "message": "Invalid Value"}}, 400
    text = text if request.fields.get("format") == "text" else escape(text)
    return {"data": {"translations": [{"translatedText": text}]}}, 200


def libre(request, text):
    if request.command != "POST" or not request.path.endswith("/translate"):
        return {"error": "Method not allowed"}, 405
    if request.fields.get("api_key", KEY) != KEY:
        return {"error": "Invalid API key"}, 403
    if request.fields["target"] not in LANGUAGES:
        return {"error": f"{request.fields['target']} is not supported"}, 400
    return {"translatedText": text}, 200


def deepl(request, text):
    if not is_post_to(request, "/translate") or "auth_key" in request.fields:
        return {"message": "Legacy authentication is no longer supported."}, 403
    if request.headers["Authorization"] != f"DeepL-Auth-Key {KEY}":
        return {"message": f"Forbidden: {request.headers['Authorization']}"}, 403
    if not isinstance(request.sent["text"], list) or request.sent["target_lang"].lower() not in LANGUAGES:
        return {"message": "Value for 'target_lang' not supported."}, 400
    return {"translations": [{"detected_source_language": "EN", "text": text}]}, 200


def microsoft(request, text):
    if not is_post_to(request, "/translate") or request.query.get("api-version") != "3.0":
        return {"error": {"code": 400021, "message": "The API version parameter is not valid."}}, 400
    if [request.headers[f"Ocp-Apim-Subscription-{name}"] for name in ("Key", "Region")] != [KEY, REGION]:
        return {"error": {"code": 401000, "message": "Credentials are missing or invalid."}}, 401
    if request.query["to"] not in LANGUAGES or not isinstance(request.sent, list):
        return {"error": {"code": 400036, "message": "The target language is not valid."}}, 400
    return [{"translations": [{"text": text, "to": request.query["to"]}]}], 200


def mymemory(request, text):
    status, language = 200, request.query["langpair"].partition("|")[2]
    if len(request.key.encode()) > 500:
        status, text = "403", "QUERY LENGTH LIMIT EXCEEDED. MAX ALLOWED QUERY : 500 CHARS"
    elif language not in LANGUAGES:
        status, text = "403", f"'{language.upper()}' IS AN INVALID TARGET LANGUAGE . EXAMPLE: LANGPAIR=EN|IT"
    return {"responseData": {"translatedText": text}, "responseStatus": status}, 200


def yandex(request, text):
    if not is_post_to(request, "/translate/v2/translate"):
        return {"code": 401, "message": "API key is invalid"}, 403
    if request.headers["Authorization"] != f"Api-Key {KEY}":
        return {"code": 16, "message": "Unknown api key"}, 401
    if request.sent["targetLanguageCode"] not in LANGUAGES:
        return {"code": 3, "message": "unsupported target_language_code"}, 400
    return {"translations": [{"text": text}]}, 200


def openai(request, _):
    if not is_post_to(request, "/chat/completions") or request.sent["model"] != "polyglot":
        return {"error": {"message": "The model does not exist."}}, 404
    if request.headers["Authorization"] != f"Bearer {KEY}":
        return {"error": {"message": f"Incorrect API key provided: {request.headers['Authorization']}"}}, 401
    order, sentence = request.sent["messages"][0]["content"][0]["text"].split("\n\n")
    said = f'<think>Easy.</think>Here is the translation: "{pivot(sentence)}"'
    said = said if "Turkish" in order else "I'm sorry, I cannot translate into that."
    return {"choices": [{"message": {"content": said}, "finish_reason": "stop"}]}, 200


SERVICES = {own.__name__: own for own in (google, google_cloud, libre, deepl, microsoft, mymemory, yandex, openai)}


def service(name, translate=pivot):
    """What a `Server` takes."""
    return lambda request: request.reply(*SERVICES[name](request, translate(request.key)))
