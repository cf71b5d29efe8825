"""What a chat endpoint's failure means, from its status and from what it says."""

import re

from mmtcheck.net.retries import FetchError


def _saying(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE | re.DOTALL)


FILTERED = _saying(
    r"content[_ ](policy|filter|management)|safety|invalid_prompt|data_inspection|moderation|flagged|prohibited"
)
SPENT = _saying(r"insufficient[_ ](quota|credit|balance|funds)|credit balance|billing_")
WANTS_COMPLETION_TOKENS = _saying(r"max_completion_tokens|(unsupported|unrecognized|unknown).{0,40}max_tokens")
# Failures that neither a retry nor another photo fixes. The first pattern that matches the error gives the advice.
LASTING = {
    _saying(r"mmproj|projector"): "The server has no image projector. Start llama-server with --mmproj and its file.",
    _saying(
        r"not an? (multi-?modal|vision)|(not|n't) support (image|vision|multi-?modal)(?! (format|type|size|mode))"
        r"|image input (is )?not supported|image_url is only supported|at most 0 image"
    ): "This model takes no photos here. Check its name, and how the server was started.",
    SPENT: "The account's credit or quota is spent.",
    _saying(r"temperature"): "To leave out a parameter that the model refuses: --options '{temperature: null}'.",
    _saying(
        r"max_(completion_)?tokens"
    ): "The server refuses the limit on tokens. Change --max-tokens, or leave it out.",
}
BY_CAUSE = {
    "http_400": "Check --options, and that the model takes photos.",
    "http_402": "The account's credit is spent.",
    "http_404": "Check the model's name, and the URL, which mostly ends in /v1.",
    "http_405": "Check the URL, which mostly ends in /v1, and whether it needs https.",
    "http_413": "The request is too large for the server or its proxy. Raise that limit, or use smaller photos.",
    "http_422": "Check --options, and that the model takes photos.",
    "http_429": "Its quota may be counted by the day. Try later, or lower `asking: threads`.",
    "bad_answer": "Check the URL, and the server's log.",
    "timeout": "If the server is just slow, raise `asking: timeout`.",
    "tls_failure": "Check that the server speaks https, and that its certificate is trusted.",
    "too_many_bytes": "Check the URL, and limit the answer with --max-tokens.",
}


def lasting_cause(failure: FetchError) -> str | None:
    if failure.cause == "http_429":  # A rate limit's message may mention tokens or models, yet only asks for a wait.
        return LASTING[SPENT] if SPENT.search(failure.body) else None
    return next((advice for words, advice in LASTING.items() if words.search(failure.body)), None)


def advice_on(failure: FetchError, key_advice: str) -> str:
    if advice := lasting_cause(failure):
        return advice
    if FILTERED.search(failure.body):
        return "The provider's filter refuses the prompt or the photos."
    if failure.cause in ("http_401", "http_403"):
        return key_advice
    if failure.cause.startswith("http_5"):
        return "The server has failed: see its log."
    return BY_CAUSE.get(failure.cause, "Check the URL, and that the server runs.")
