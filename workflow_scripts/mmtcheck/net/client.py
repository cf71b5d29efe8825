"""One HTTP request with a deadline, a cap on its bytes, and one named cause for each way it can fail."""

import errno
import os
import socket
import ssl
import threading
from collections.abc import Callable, Iterator
from urllib.parse import urljoin, urlsplit
from urllib.request import getproxies

import requests
from urllib3.exceptions import HTTPError, LocationValueError

from mmtcheck import __version__
from mmtcheck.net.connections import GuardedAdapter, PrivateAddressError, RequestGuard, set_body
from mmtcheck.net.retries import MAX_ERROR_BYTES, FetchError, wait_asked_in

AGENT = "mmtcheck"
MAX_REDIRECTS = 10
MAX_ANSWER_BYTES = 10 * 2**20


class Client:
    """Safe to share between threads. It sends no cookies, and none of the user's stored passwords."""

    def __init__(self, timeout: float, max_bytes: int, allow_private: bool, reads_errors: bool = False) -> None:
        """With `reads_errors`, a FetchError holds the start of the response's body."""
        self._reads_errors = reads_errors
        self._timeout, self._max_bytes, self._allow_private = timeout, max_bytes, allow_private
        self._has_proxies = bool(getproxies().keys() & {"http", "https", "all"})
        self._threads = threading.local()

    def fetch(
        self, request: requests.Request, check_headers: Callable[[requests.Response], None] | None = None
    ) -> requests.Response:
        """The whole response. `check_headers` may refuse it before the body is read."""
        answered = False
        with RequestGuard(self._timeout, self._allow_private) as guard:
            try:
                for _ in range(MAX_REDIRECTS + 1):
                    with self._send(request, guard) as response:
                        answered = True
                        if response.is_redirect:
                            target = urljoin(response.url, requests.Session().get_redirect_target(response))
                            request = requests.Request(request.method, target)
                            continue
                        _check_status(response, self._reads_errors)
                        if check_headers:
                            check_headers(response)
                        set_body(response, self._read(response))
                    if guard.expired:  # A cut connection looks like the end of a body without a length.
                        raise TimeoutError
                    return response
            except (OSError, ValueError, HTTPError, PrivateAddressError) as error:
                cause = "timeout" if guard.expired else cause_of(error, answered)
                raise FetchError(cause, answered=answered) from None  # The error's text may hold a key.
        raise FetchError("redirect_loop")

    def _send(self, request: requests.Request, guard: RequestGuard) -> requests.Response:
        request.headers.setdefault("User-Agent", f"{AGENT}/{__version__} (research on image captions)")
        prepared = request.prepare()
        parts = urlsplit(url := str(prepared.url))
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise FetchError("bad_url", answered=False)
        proxies = requests.utils.get_environ_proxies(url) if self._has_proxies else {}
        if requests.utils.select_proxy(url, proxies) and not guard.allow_private:
            guard.resolve(parts.hostname, parts.port or 0)
        if not hasattr(self._threads, "adapter"):
            self._threads.adapter = GuardedAdapter()
        certificates = os.environ.get("REQUESTS_CA_BUNDLE") or True
        return self._threads.adapter.send(prepared, True, self._timeout, certificates, proxies=proxies)

    def _read(self, response: requests.Response) -> bytes:
        announced = response.headers.get("Content-Length", "")
        if announced.isdigit() and int(announced) > self._max_bytes:
            raise FetchError("too_many_bytes")
        body = bytearray()
        for chunk in response.iter_content(2**16):
            body += chunk
            if len(body) > self._max_bytes:
                raise FetchError("too_many_bytes")
        return bytes(body)


def _check_status(response: requests.Response, reads_errors: bool) -> None:
    if response.status_code != 200:
        body = response.raw.read(MAX_ERROR_BYTES, decode_content=True) if reads_errors else b""
        cause = f"http_{response.status_code}"
        raise FetchError(cause, wait_asked_in(response.headers), body=body.decode(errors="replace"))


def _origins(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__ or error.__context__


def cause_of(error: Exception, answered: bool) -> str:
    for origin in _origins(error):
        if isinstance(origin, PrivateAddressError):
            return "private_address"
        if isinstance(origin, requests.Timeout | TimeoutError):
            return "timeout"
        if isinstance(origin, requests.exceptions.SSLError | ssl.SSLError):
            return "tls_failure"
        if isinstance(origin, socket.gaierror):
            return "dns_failure"
        if isinstance(origin, OSError) and origin.errno in (errno.ENETUNREACH, errno.EHOSTUNREACH):
            return "unreachable"
    if isinstance(error, ValueError | LocationValueError):
        return "bad_url"
    return "cut_off" if answered else "connection_failed"
