"""One request through OpenAI's SDK, with what that lacks: a deadline for the whole, and a cap on the bytes."""

import asyncio
import os
import ssl
import threading
import weakref
from collections.abc import AsyncIterator, Mapping
from concurrent.futures import Future
from contextlib import aclosing
from functools import cache
from typing import Any
from urllib.parse import parse_qs, urlsplit

import httpx2
import openai

from mmtcheck.net.client import MAX_ANSWER_BYTES, cause_of
from mmtcheck.net.retries import MAX_ERROR_BYTES, FetchError, wait_asked_in

CONNECT_SECONDS = 20


@cache
def _loop() -> asyncio.AbstractEventLoop:
    """A request can be cancelled only in an event loop. A separate one also works inside a notebook."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop


class _TooManyBytesError(httpx2.DecodingError):
    pass


class _CappedStream(httpx2.AsyncByteStream):
    """A response's body, unpacked piece by piece, since a megabyte of gzip can hold a gigabyte."""

    def __init__(self, response: httpx2.Response) -> None:
        self._packed = httpx2.Response(200, headers=response.headers, stream=response.stream)

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async with aclosing(self._packed.aiter_bytes()) as chunks:
            async for chunk in chunks:
                size += len(chunk)
                if size > MAX_ANSWER_BYTES:
                    raise _TooManyBytesError("too many bytes")
                yield chunk

    async def aclose(self) -> None:
        await self._packed.aclose()


async def _cap(response: httpx2.Response) -> None:
    response.stream = _CappedStream(response)
    response.headers.pop("Content-Encoding", None)


class Session:
    """The connections to one server. The SDK's own retries are off, since they repeat a slow request in silence."""

    def __init__(self, url: str, key: str) -> None:
        parts = urlsplit(url)
        query = parse_qs(parts.query, keep_blank_values=True)
        self.base_url = parts._replace(query="", fragment="").geturl().rstrip("/").removesuffix("/chat/completions")
        bundle = os.environ.get("REQUESTS_CA_BUNDLE")
        common: dict[str, Any] = {
            "base_url": self.base_url,
            "api_key": key or "none",  # Without a value, the SDK would read OPENAI_API_KEY.
            "max_retries": 0,
            "timeout": httpx2.Timeout(None, connect=CONNECT_SECONDS),
            "http_client": openai.DefaultAsyncHttpxClient(
                event_hooks={"response": [_cap]}, verify=ssl.create_default_context(cafile=bundle) if bundle else True
            ),
        }
        self._query = f"?{parts.query}" if parts.query else ""
        self._options: openai.RequestOptions = {}
        if key and "/openai/deployments/" in parts.path and "api-version" in query:
            self._client: openai.AsyncOpenAI = openai.AsyncAzureOpenAI(api_version=query["api-version"][0], **common)
        else:
            self._client = openai.AsyncOpenAI(**common)
        if not key:
            unsent = ["Authorization", "OpenAI-Organization", "OpenAI-Project"]
            self._options["headers"] = dict.fromkeys(unsent, openai.omit)
        weakref.finalize(self, _close, self._client).atexit = False

    def start(self, path: str, body: Mapping[str, Any]) -> Future[httpx2.Response]:
        """Cancelling the future closes the connection."""
        return asyncio.run_coroutine_threadsafe(self._post(path, body), _loop())

    async def _post(self, path: str, body: Mapping[str, Any]) -> httpx2.Response:
        # The SDK's errors hold the address, which may hold a key, so none is chained.
        try:
            return await self._client.post(
                path + self._query, body=body, cast_to=httpx2.Response, options=self._options
            )
        except openai.APIStatusError as error:
            headers, said = error.response.headers, error.response.text[:MAX_ERROR_BYTES]
            is_final = headers.get("x-should-retry") == "false"
            cause = f"http_{error.status_code}"
            raise FetchError(cause, wait_asked_in(headers), body=said, is_final=is_final) from None
        except (openai.APIConnectionError, httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise FetchError(_cause_of(error), answered=False) from None


def _close(client: openai.AsyncOpenAI) -> None:
    asyncio.run_coroutine_threadsafe(client.close(), _loop())


def _cause_of(error: Exception) -> str:
    origin = error.__cause__ if isinstance(error, openai.APIConnectionError) else error
    if isinstance(origin, httpx2.TooManyRedirects):
        return "redirect_loop"
    if isinstance(origin, _TooManyBytesError):
        return "too_many_bytes"
    if isinstance(origin, httpx2.InvalidURL | httpx2.UnsupportedProtocol):
        return "bad_url"
    if isinstance(origin, httpx2.ConnectTimeout):
        return "unreachable"
    return cause_of(error, answered=not isinstance(origin, httpx2.ConnectError))
