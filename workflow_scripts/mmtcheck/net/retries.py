"""How a request can fail, and the one policy that says whether to try again, and when."""

from collections.abc import Callable, Mapping
from contextlib import suppress

import tenacity
from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry

FIRST_BACKOFF_SECONDS = 0.5
LONGEST_BACKOFF_SECONDS = 15
LONGEST_WAIT_SECONDS = 120  # that a server may ask for
TOO_MANY_REQUESTS = "http_429"
NO_ANSWER = {"dns_failure", "unreachable", "connection_failed"}
PASSING = NO_ANSWER | {"timeout", "cut_off", "bad_answer", "http_408", "http_409", TOO_MANY_REQUESTS}


class FetchError(Exception):
    """`body` is the start of what the server said. A failure that `is_final` is not tried again, whatever its cause."""

    def __init__(
        self, cause: str, retry_after: float = 0, answered: bool = True, body: str = "", is_final: bool = False
    ) -> None:
        super().__init__(cause)
        self.cause = cause
        self.retry_after = retry_after
        self.answered = answered
        self.body = body
        self.is_final = is_final


def may_pass(cause: str) -> bool:
    """Whether a later try could go better."""
    return cause in PASSING or cause.startswith("http_5")


def wait_asked_in(headers: Mapping[str, str]) -> float:
    """In seconds, and 0 if the server names none."""
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after-ms"]) / 1000)
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after"]))
    with suppress(KeyError, InvalidHeader):
        return Retry().parse_retry_after(headers["retry-after"])
    return 0


def failure_in(state: tenacity.RetryCallState) -> FetchError:
    assert state.outcome
    failure = state.outcome.exception()
    assert isinstance(failure, FetchError)
    return failure


def policy(retries: int, awaits_quota: Callable[[], bool] = lambda: False) -> tenacity.Retrying:
    """While it `awaits_quota`, "too many requests" is tried again even when the retries are spent."""
    backoff = tenacity.wait_exponential(FIRST_BACKOFF_SECONDS, max=LONGEST_BACKOFF_SECONDS)

    def gives_up(state: tenacity.RetryCallState) -> bool:
        failure = failure_in(state)
        if failure.is_final or not may_pass(failure.cause) or failure.retry_after > LONGEST_WAIT_SECONDS:
            return True
        if retries and failure.cause == TOO_MANY_REQUESTS and awaits_quota():
            return False
        return state.attempt_number > retries

    return tenacity.Retrying(
        retry=tenacity.retry_if_exception_type(FetchError),
        wait=lambda state: max(backoff(state), failure_in(state).retry_after),
        stop=gives_up,
        reraise=True,
    )


def wait_after(failure: FetchError, tries: int, retries: int) -> float | None:
    """The policy for a scheduler, which does other work instead of sleeping. None means that it gives up."""
    retrying = policy(retries)
    state = tenacity.RetryCallState(retrying, None, (), {})
    state.attempt_number = tries
    state.set_exception((FetchError, failure, None))
    return None if retrying.stop(state) else retrying.wait(state)
