"""One process imports PyTorch, and each job is a fork of it. That spares a small job most of its time.

A fork takes on its job's folder, variables and output, and ends when the job's own process does.
"""

import atexit
import gc
import json
import multiprocessing
import os
import shlex
import shutil
import socket
import socketserver
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib import import_module
from multiprocessing.connection import wait
from pathlib import Path

ADDRESS = "MMTCHECK_FORK_SERVER"
OUTPUTS = [1, 2]
# Threads do not outlive a fork. Each job tells PyTorch its own number.
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
Work = Callable[[list[str]], int]


def start(command: str) -> "subprocess.Popen[bytes]":
    """`command` is a shell line that calls `serve` with the address put after it. The server ends when we do."""
    address = os.environ[ADDRESS] = str(Path(tempfile.mkdtemp(prefix="mmtcheck-"), "jobs"))
    server = subprocess.Popen(
        f"{command} {shlex.quote(address)}",
        shell=True,
        env=os.environ | ONE_THREAD,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    atexit.register(server.communicate)  # Waiting for it makes its jobs' CPU time count as ours.
    return server


def hand_over(arguments: list[str]) -> int | None:
    """The work's exit status, which is minus the signal if one ended it. None if no server has done it."""
    if not (address := os.environ.get(ADDRESS)):
        return None
    with suppress(OSError), socket.socket(socket.AF_UNIX) as server:
        server.connect(address)
        socket.send_fds(server, [b"\n"], OUTPUTS)
        server.sendall(json.dumps([arguments, str(Path.cwd()), dict(os.environ)]).encode() + b"\n")
        if answer := server.recv(16):
            return int(answer)
    return None


def serve(address: Path, modules: Sequence[str], work: Work) -> None:
    """Until standard input ends. `address` lies in a folder that only this user can enter, which is then removed."""
    gc.disable()
    try:
        with _Server(address, work) as server:
            while wait([server.socket, sys.stdin.fileno()]) == [server.socket]:
                for module in modules:  # Not before the first job, since there may be none.
                    import_module(module)
                server.handle_request()
                server.collect_children()
    finally:
        shutil.rmtree(address.parent)


class _Server(socketserver.ForkingMixIn, socketserver.UnixStreamServer):
    block_on_close = False
    max_children = request_queue_size = 4096

    def __init__(self, address: Path, work: Work) -> None:
        super().__init__(str(address), _Job)
        self.work = work


class _Job(socketserver.StreamRequestHandler):
    server: _Server

    def handle(self) -> None:
        self.server.socket.close()  # Or, should the server die, later jobs would wait on this copy for good.
        _, outputs, _, _ = socket.recv_fds(self.connection, 1, len(OUTPUTS))
        for theirs, own in zip(outputs, OUTPUTS, strict=True):
            os.dup2(theirs, own)
        arguments, folder, variables = json.loads(self.rfile.readline())
        os.chdir(folder)
        os.environ.clear()
        os.environ.update(variables)
        gc.freeze()  # Or the collector would copy every page that is shared with the server.
        gc.enable()
        worker = multiprocessing.get_context("fork").Process(target=lambda: sys.exit(self.server.work(arguments)))
        worker.start()
        if worker.sentinel not in wait([worker.sentinel, self.connection]):
            worker.kill()
        worker.join()
        self.wfile.write(str(worker.exitcode).encode())
