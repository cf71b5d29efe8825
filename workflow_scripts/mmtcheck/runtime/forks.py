"""Calls a function in a fork of `fork_server`, which saves the imports: most of a small job's time."""

import json
import os
import signal
import socket
from collections.abc import Sequence
from contextlib import suppress
from pkgutil import resolve_name

ADDRESS = "MMTCHECK_FORK_SERVER"
OUTPUTS = [1, 2]  # the file descriptors of standard output and standard error


def call(function: str, arguments: list[str], modules: Sequence[str] = ()) -> int:
    """The exit status that `module:function` returns. Without a server, it runs in this process.

    The server imports the function and `modules` before it forks, so that later calls find them too.
    """
    try:
        status = _in_a_fork(function, arguments, modules)
    except KeyboardInterrupt:
        status = -signal.SIGINT
    if status is None:
        return call_here(function, arguments)
    return status if status >= 0 else 128 - status  # as a shell reports a signal


def call_here(function: str, arguments: list[str]) -> int:
    try:
        return int(resolve_name(function)(arguments))
    except KeyboardInterrupt:
        return 128 + signal.SIGINT


def _in_a_fork(function: str, arguments: list[str], modules: Sequence[str]) -> int | None:
    if not (address := os.environ.get(ADDRESS)):
        return None
    request = [function, arguments, modules, os.getcwd(), dict(os.environ)]  # noqa: PTH109  pathlib is slow to import
    with suppress(OSError), socket.socket(socket.AF_UNIX) as server:
        server.connect(address)
        socket.send_fds(server, [b"\n"], OUTPUTS)
        server.sendall(json.dumps(request).encode() + b"\n")
        if answer := server.recv(16):
            return int(answer)
    return None
