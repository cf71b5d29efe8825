"""Connections that can be cut at a deadline, and that keep a stranger's URL out of the user's own network.

This is all that we use of the private APIs of requests and urllib3. `pyproject.toml` bounds their versions.
"""

import socket
import threading
import time
from contextlib import suppress
from functools import cache
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import Any, Self

from requests import Response
from requests.adapters import HTTPAdapter
from urllib3 import HTTPConnectionPool, HTTPSConnectionPool
from urllib3.connection import HTTPConnection, HTTPSConnection
from urllib3.util.connection import create_connection

NAT64 = ip_network("64:ff9b::/96")
_this_thread = threading.local()
_guards: set["RequestGuard"] = set()


def is_public(address: str) -> bool:
    parsed = ip_address(address.partition("%")[0])
    if isinstance(parsed, IPv6Address):
        # These forms carry an IPv4 address, which is where the packets go.
        carried = IPv4Address(int(parsed) & 0xFFFFFFFF) if parsed in NAT64 else parsed.ipv4_mapped or parsed.sixtofour
        if carried is None and parsed.is_site_local:
            return False
        parsed = carried or parsed
    return parsed.is_global and not parsed.is_multicast and not parsed.is_reserved


class PrivateAddressError(Exception):
    pass


def set_body(response: Response, body: bytes) -> None:
    response._content = body


class RequestGuard:
    """Applies the address check and one deadline to this thread's connections. `requests` times only each read."""

    def __init__(self, seconds: float, allow_private: bool) -> None:
        self.expired, self.allow_private = False, allow_private
        self._socket: socket.socket | None = None
        self._deadline = time.monotonic() + seconds

    def __enter__(self) -> Self:
        _this_thread.guard = self
        _start_watchdog()
        _guards.add(self)
        return self

    def __exit__(self, *_: object) -> None:
        _guards.discard(self)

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

    def check_deadlines() -> None:
        while True:
            time.sleep(0.05)
            for guard in _guards.copy():
                guard.cut_if_due()

    threading.Thread(target=check_deadlines, daemon=True).start()


class _GuardedConnection(HTTPConnection):
    def _new_conn(self) -> socket.socket:
        """Connects to the address that was checked, so that DNS rebinding cannot get around the check."""
        guard: RequestGuard = _this_thread.guard
        # A proxy is the user's own choice. The host behind it is checked before the request.
        *others, last = [self.host] if self.proxy else guard.resolve(self.host, self.port)
        for address in others:
            with suppress(OSError):
                return self._connect(address, guard)
        return self._connect(last, guard)

    def _connect(self, address: str, guard: RequestGuard) -> socket.socket:
        if guard.expired:
            raise TimeoutError
        connected = create_connection((address, self.port), self.timeout, socket_options=self.socket_options)
        guard.follow(connected)
        return connected

    def getresponse(self) -> Any:
        _this_thread.guard.follow(self.sock)
        return super().getresponse()


class _GuardedTLSConnection(_GuardedConnection, HTTPSConnection):
    pass


class _Pool(HTTPConnectionPool):
    ConnectionCls = _GuardedConnection


class _TLSPool(HTTPSConnectionPool):
    ConnectionCls = _GuardedTLSConnection


class GuardedAdapter(HTTPAdapter):
    def __init__(self) -> None:
        super().__init__(pool_connections=2, pool_maxsize=1)
        self.poolmanager.pool_classes_by_scheme = {"http": _Pool, "https": _TLSPool}

    def proxy_manager_for(self, proxy: str, **options: Any) -> Any:
        manager = super().proxy_manager_for(proxy, **options)
        if not proxy.startswith("socks"):
            manager.pool_classes_by_scheme = self.poolmanager.pool_classes_by_scheme
        return manager
