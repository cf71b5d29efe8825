"""What a server's failure means, from its status and from what it says, and what the user can do about it."""

import json
import re
from collections.abc import Mapping, ValuesView
from contextlib import suppress
from functools import partial
from typing import Any

from mmtcheck.net.retries import MAX_ERROR_BYTES, SERVER_FAILURE, TOO_MANY_REQUESTS, FetchError, wait_asked_in

DEEPEST_JSON = 32
# The statuses with which servers refuse one photo or sentence, but also a wrong option or key.
REFUSALS = {f"http_{status}" for status in (400, 403, 413, 415, 422, 451)}

_saying = partial(re.compile, flags=re.IGNORECASE | re.DOTALL)
FILTERED = _saying(
    r"content[_ ](policy|filter|management)|safety|invalid_prompt|data_inspection|moderation|flagged|prohibited"
)
ABOUT_KEY = _saying(r"api[-_ ]?key|authori[sz]ation|authenticat|credential|access[_ ]token|(invalid|expired) token\b")
RATE_LIMIT = _saying(r"rate[-_ ]?limit|too many requests|resource_exhausted")
# The words of a failure that may pass, be it a server's or that of a model on this machine.
OUT_OF_MEMORY = r"out ?of ?memory|memoryerror|(not|n't|to) allocate|alloc_failed|bad_alloc"
PASSING = _saying(
    rf"{OUT_OF_MEMORY}|timed out|timeout|overloaded|temporar"
    r"|unavailable|connection ?(error|reset|refused|aborted|closed)|input/output error|i/o error|no space left"
)
SPENT = _saying(r"insufficient[_ ](quota|credit|balance|funds)|credit balance|billing_|budget.{0,20}exceed")
WANTS_COMPLETION_TOKENS = _saying(r"max_completion_tokens|(unsupported|unrecognized|unknown).{0,40}max_tokens")
# Failures that neither a retry nor another photo fixes. The first pattern that matches the error gives the advice.
LASTING = {
    _saying(r"mmproj|projector"): "The server has no image projector. Start llama-server with --mmproj and its file.",
    _saying(
        r"not an? (multi-?modal|vision)|(not|n't) support (image|vision|multi-?modal)(?! (format|type|size|mode))"
        r"|image input (is )?not supported|image_url is only supported|at most 0 image|no endpoints.{0,30}image"
    ): "This model takes no photos here. Check its name, and how the server was started.",
    SPENT: "The account's credit or quota is spent.",
    _saying(
        r"(invalid|unknown|not a valid|no such) model|model.{0,80}(not found|not exist)|model_not_found"
    ): "The server does not know this model. Check its name.",
    _saying(r"context[_ ](size|length|window)"): "The photo and --max-tokens must fit in the server's context.",
    _saying(r"(country|region|location).{0,30}not supported"): "The provider does not serve your region.",
    _saying(r"temperature"): "To leave out a parameter that the model refuses: --options '{temperature: null}'.",
    _saying(r"max_(completion_)?tokens"): "The server refuses the token limit. Change --max-tokens, or leave it out.",
}
# `section` is that of the settings, and `refused` is the advice on a request that the server does not take.
BY_CAUSE = {
    "http_400": "{refused}",
    "http_402": "The account's credit is spent.",
    "http_404": "Check the model's name, and the URL, which mostly ends in /v1.",
    "http_405": "Check the URL, which mostly ends in /v1, and whether it needs https.",
    "http_413": "The request is too large for the server or its proxy. Raise that limit, or use smaller photos.",
    "http_422": "{refused}",
    "http_429": "Its quota may be counted by the day. Try later, or lower `{section}: threads`.",
    "bad_answer": "Check the URL, and the server's log.",
    "timeout": "If the server is just slow, raise `{section}: timeout`.",
    "tls_failure": "Check that the server speaks https, and that its certificate is trusted.",
    "too_many_bytes": "Check the URL, and limit the answer with --max-tokens.",
}
REFUSED = {
    "asking": "Check --options, and that the model takes photos.",
    "backtranslation": "Check the model's name, and that it is a chat model.",
}


def json_in(content: bytes, headers: Mapping[str, str]) -> Any:
    """The JSON of a reply with status 200. Raises FetchError if it has none, or holds an error, as a gateway's may."""
    body = content[:MAX_ERROR_BYTES].decode(errors="replace")
    try:
        reply = json.loads(content.decode("utf-8-sig"))
        _require_shallow(reply)
    except UnicodeDecodeError:  # It may be packed in a way that was not asked for.
        raise FetchError("bad_answer", body="a reply that is not text", is_final=True) from None
    except RecursionError:
        raise FetchError("bad_answer", body=f"JSON that is over {DEEPEST_JSON} levels deep", is_final=True) from None
    except ValueError:
        raise FetchError("bad_answer", body=body) from None
    if error := _error_in(reply):
        status = _status_in(error)
        unnumbered = TOO_MANY_REQUESTS if RATE_LIMIT.search(body) else "bad_answer"
        raise FetchError(f"http_{status}" if status else unnumbered, wait_asked_in(headers), body=body)
    return reply


def _require_shallow(reply: Any) -> None:
    """What Python can only just parse, it cannot print or compare from deeper in the stack."""
    level = [reply]
    for _ in range(DEEPEST_JSON):
        containers = (item.values() if isinstance(item, dict) else item for item in level)
        level = [member for item in containers if isinstance(item, list | ValuesView) for member in item]
    if level:
        raise RecursionError


def _error_in(reply: Any) -> dict[str, Any]:
    """Gemini puts it in a list, OpenRouter may put it in a choice, and vLLM's may be the whole reply."""
    if isinstance(reply, list):
        return _error_in(reply[0]) if reply else {}
    if not isinstance(reply, dict):
        return {}
    if error := reply.get("error"):
        return reply | (error if isinstance(error, dict) else {"message": error})
    if "choices" in reply:
        return _error_in(reply["choices"])
    return reply if "message" in reply and _status_in(reply) else {}


def _status_in(error: Mapping[str, Any]) -> str | None:
    statuses = (str(error.get(field)) for field in ("code", "status", "status_code", "statusCode"))
    return next((status for status in statuses if re.fullmatch(r"[45]\d\d", status)), None)


def message_in(body: str) -> str:
    """The server's own words. OpenRouter's say only that a provider failed, and the provider's are in `raw`."""
    with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
        reply = json.loads(body)
        error = _error_in(reply) or reply
        message, raw = str(error["message"]), (error.get("metadata") or {}).get("raw")
        return f"{message}: {message_in(raw if isinstance(raw, str) else json.dumps(raw))}" if raw else message
    return body


def cause_by_words(failure: FetchError) -> str:
    """Servers also report a rate limit or a lack of memory with a status that would blame the request."""
    if may_be_of_the_request(failure):
        message = message_in(failure.body)
        if RATE_LIMIT.search(message):
            return TOO_MANY_REQUESTS
        if PASSING.search(message):
            return SERVER_FAILURE
    return failure.cause


def may_be_of_the_request(failure: FetchError) -> bool:
    """Whether one photo or sentence can bring it about. A server may well fail on a photo that it cannot read."""
    return failure.cause in REFUSALS | {"bad_answer", "http_500"}


def is_filtered(failure: FetchError) -> bool:
    return failure.cause in REFUSALS | {"bad_answer"} and bool(FILTERED.search(failure.body))


def is_about_key(failure: FetchError) -> bool:
    """Gemini refuses a key with status 400."""
    says_so = failure.cause in ("http_400", "http_403", "bad_answer") and ABOUT_KEY.search(failure.body)
    return failure.cause == "http_401" or bool(says_so and not is_filtered(failure))


def lasting_cause(failure: FetchError) -> str | None:
    # The message of a rate limit or an outage may mention tokens or models, yet only asks for a wait.
    if failure.cause in (TOO_MANY_REQUESTS, SERVER_FAILURE, "http_502", "http_503", "http_504"):
        return LASTING[SPENT] if SPENT.search(failure.body) else None
    return next((advice for words, advice in LASTING.items() if words.search(failure.body)), None)


def advice_on(failure: FetchError, key_advice: str, section: str) -> str:
    if advice := lasting_cause(failure):
        return advice
    if is_filtered(failure):
        return "The provider's filter refuses the prompt or the photos."
    if is_about_key(failure) or failure.cause == "http_403":
        return key_advice
    if failure.cause == SERVER_FAILURE or failure.cause.startswith("http_5"):
        return "The server has failed: see its log, or try later."
    advice = BY_CAUSE.get(failure.cause, "Check the URL, and that the server runs.")
    return advice.format(section=section, refused=REFUSED[section])
