"""Connections that obey the address guard, and that can be cut when a download's time is up.

This is all that we use of the private APIs of requests and urllib3. `pyproject.toml` bounds their versions.
"""

import socket
import threading
import time
from contextlib import suppress
from functools import cache
from typing import Any, Self

from requests import Response
from requests.adapters import HTTPAdapter
from urllib3 import HTTPConnectionPool, HTTPSConnectionPool
from urllib3.connection import HTTPConnection, HTTPSConnection
from urllib3.util.connection import create_connection

from mmtcheck.net.addresses import is_public

_this_thread = threading.local()
_watches: set["Watch"] = set()


class PrivateAddressError(Exception):
    pass


def set_body(response: Response, body: bytes) -> None:
    response._content = body


class Watch:
    """Guards this thread's connections until it is left. A timeout in `requests` is only per read."""

    def __init__(self, seconds: float, allow_private: bool) -> None:
        self.expired, self.allow_private = False, allow_private
        self._socket: socket.socket | None = None
        self._deadline = time.monotonic() + seconds

    def __enter__(self) -> Self:
        _this_thread.watch = self
        _start_watchdog()
        _watches.add(self)
        return self

    def __exit__(self, *_: object) -> None:
        _watches.discard(self)

    def follow(self, connected: socket.socket) -> None:
        self._socket = connected
        if self.expired:
            raise TimeoutError

    def resolve(self, host: str, port: int) -> list[str]:
        addresses = [str(found[4][0]) for found in socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)]
        if not self.allow_private and not all(map(is_public, addresses)):
            raise PrivateAddressError
        return addresses

    def cut_if_due(self) -> None:
        if time.monotonic() < self._deadline:
            return
        self.expired = True
        if self._socket:
            with suppress(OSError):
                socket.socket.shutdown(self._socket, socket.SHUT_RDWR)  # beneath TLS, if there is any


@cache
def _start_watchdog() -> None:
    """One thread for all deadlines: a timer for each request would cost a good part of its time."""

    def patrol() -> None:
        while True:
            time.sleep(0.05)
            for watch in _watches.copy():
                watch.cut_if_due()

    threading.Thread(target=patrol, daemon=True).start()


class _Watched(HTTPConnection):
    def _new_conn(self) -> socket.socket:
        """Connects to the very address that was checked, so a name cannot change its answer in between."""
        watch: Watch = _this_thread.watch
        # A proxy is the user's own choice. The host behind it is checked before the request.
        *others, last = [self.host] if self.proxy else watch.resolve(self.host, self.port)
        for address in others:
            with suppress(OSError):
                return self._connect(address, watch)
        return self._connect(last, watch)

    def _connect(self, address: str, watch: Watch) -> socket.socket:
        if watch.expired:
            raise TimeoutError
        connected = create_connection((address, self.port), self.timeout, socket_options=self.socket_options)
        watch.follow(connected)
        return connected

    def getresponse(self) -> Any:
        _this_thread.watch.follow(self.sock)
        return super().getresponse()


class _WatchedTLS(_Watched, HTTPSConnection):
    pass


class _Pool(HTTPConnectionPool):
    ConnectionCls = _Watched


class _TLSPool(HTTPSConnectionPool):
    ConnectionCls = _WatchedTLS


class WatchedAdapter(HTTPAdapter):
    def __init__(self) -> None:
        super().__init__(pool_connections=2, pool_maxsize=1)
        self.poolmanager.pool_classes_by_scheme = {"http": _Pool, "https": _TLSPool}

    def proxy_manager_for(self, proxy: str, **options: Any) -> Any:
        manager = super().proxy_manager_for(proxy, **options)
        if not proxy.startswith("socks"):
            manager.pool_classes_by_scheme = self.poolmanager.pool_classes_by_scheme
        return manager
