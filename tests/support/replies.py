"""Replies of gateways and reasoning models, and oversized ones, for any server that speaks JSON."""

import gzip
import json
import zlib
from functools import cache

from support.chat_server import completion

UPSTREAM = json.dumps({"error": {"message": "The region lacks this model."}})
PASSING_ERRORS = {
    "number": {"error": {"code": 429, "message": "Slow down"}},
    "text": {"error": {"code": "429", "message": "Slow down"}},
    "type": {"type": "error", "error": {"type": "rate_limit_error", "message": "Slow down"}},
    "list": [{"error": {"code": 429, "message": "Slow down", "status": "RESOURCE_EXHAUSTED"}}],
    "choice": {"choices": [{"finish_reason": "error", "error": {"code": 429, "message": "Slow down"}}]},
    "flat": {"object": "error", "code": 503, "message": "Slow down"},
}
# Each with its status, and what the message must have.
LASTING_ERRORS = {
    "wrong key": ([{"error": {"code": 400, "message": "API key not valid."}}], 400, "OPENAI_API_KEY"),
    "no key": ([{"error": {"code": 400, "message": "Missing Authorization header."}}], 400, "OPENAI_API_KEY"),
    "key in a 200": ({"error": {"code": 401, "message": "User not found."}}, 200, "OPENAI_API_KEY"),
    "token": ({"error": {"message": "Invalid token"}}, 400, "OPENAI_API_KEY"),
    "model": ({"error": {"message": "x/y is not a valid model ID"}}, 400, "does not know this model"),
    "budget": ({"error": {"message": "Budget has been exceeded!"}}, 400, "credit or quota is spent"),
    "context": ({"error": {"message": "the request exceeds the available context size"}}, 400, "server's context"),
    "no photos": ({"error": {"message": "No endpoints found that support image input"}}, 404, "takes no photos"),
    "country": ({"error": {"message": "Country, region, or territory not supported"}}, 403, "does not serve"),
    "provider": (
        {"error": {"code": 400, "message": "Provider returned error", "metadata": {"raw": UPSTREAM}}},
        400,
        "Provider returned error: The region lacks this model.",
    ),
}
UNFINISHED = {
    "no message": {"choices": [{"finish_reason": "length"}]},
    "no content": completion({"content": None}, "length"),
    "reasoning": completion({"content": "", "reasoning": "Let me see. The user wants"}, "length"),
    "reasoning alone": completion({"content": None, "reasoning_content": "It is about a kite."}),
    "open tag": completion({"content": "<think>Let me see. The user wants"}),
    "tag in the template": completion({"content": "Let me see. The user wants"}, "length"),
}


@cache
def oversized(kind):
    """A body and its headers. The packed ones unpack to 200 MB."""
    if kind == "deep" or kind == "deeper":
        depth = 500 if kind == "deep" else 100_000
        answer = json.dumps(completion({"content": "Bir."}, translatedText="Bir.", model=None)).encode()
        return answer.replace(b"null", b"[" * depth + b"]" * depth), {}
    if kind == "unknown packing":
        return b"\x28\xb5\x2f\xfd" + bytes(range(128, 256)), {"Content_Encoding": "lzma"}
    return {"gzip": gzip, "deflate": zlib}[kind].compress(bytes(200 * 10**6)), {"Content_Encoding": kind}


OVERSIZED = {
    "gzip": "too many bytes",
    "deflate": "too many bytes",
    "deep": "levels deep",
    "deeper": "levels deep",
    "unknown packing": "not text",
}


def reply_with(request, body, status=200, **headers):
    request.reply(body, status, **headers)
    return True
