"""One process does the imports, and forks for each call of `forks.call`.

A fork takes on its caller's folder, variables and output, and ends when the caller does.
"""

import atexit
import gc
import json
import multiprocessing
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack, suppress
from functools import partial
from importlib import import_module
from multiprocessing.connection import wait
from pathlib import Path
from pkgutil import resolve_name
from typing import NamedTuple, NoReturn

from mmtcheck.runtime.forks import ADDRESS, OUTPUTS, call_here
from mmtcheck.runtime.watchdog import RUN_VARIABLE, SECONDS_TO_CLEAN_UP, scratch_prefix

# Thread pools do not survive a fork, so the server starts none. Each job sets PyTorch's thread count itself.
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


class ForkRequest(NamedTuple):
    function: str
    arguments: list[str]
    modules: list[str]
    folder: str
    variables: dict[str, str]


def start(command: str) -> "subprocess.Popen[bytes] | None":
    """`command` is a shell line that runs this module. Calls can queue at once, and the server ends when we do."""
    folder = Path(tempfile.mkdtemp(prefix=scratch_prefix(os.environ.get(RUN_VARIABLE, ""))))
    address = os.environ[ADDRESS] = str(folder / "jobs")
    try:
        listener = socket.create_server(address, family=socket.AF_UNIX, backlog=socket.SOMAXCONN)
    except OSError:  # TMPDIR may be too long for a socket's address. Each caller then does its own work.
        folder.rmdir()
        return None
    with listener:
        server = subprocess.Popen(
            f"{command} {listener.fileno()}",
            shell=True,
            env=os.environ | ONE_THREAD,
            pass_fds=[listener.fileno()],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
    atexit.register(server.communicate)  # Waiting for it makes its jobs' CPU time count as ours.
    return server


def serve(listener: socket.socket) -> None:
    """Serves until standard input ends, then removes the socket's folder, which only this user can enter."""
    gc.disable()
    try:
        while wait([listener, sys.stdin.fileno()]) == [listener]:
            # A caller that gets no answer does the work itself, and so reports a failing import itself.
            with suppress(Exception), listener.accept()[0] as caller:
                _fork_for(listener, caller)
            _reap(os.WNOHANG)
    finally:
        shutil.rmtree(Path(listener.getsockname()).parent, ignore_errors=True)
        listener.close()
        _reap()  # Let interrupted jobs clean up their files.


def _fork_for(listener: socket.socket, caller: socket.socket) -> None:
    with ExitStack() as opened:
        _, outputs, _, _ = socket.recv_fds(caller, 1, len(OUTPUTS))
        for output in outputs:
            opened.callback(os.close, output)
        request = ForkRequest(*json.loads(opened.enter_context(caller.makefile("rb")).readline()))
        resolve_name(request.function)
        for module in request.modules:
            import_module(module)
        if os.fork() == 0:
            listener.close()  # Otherwise, if the server died, later calls would wait on this copy for ever.
            _supervise(caller, request, outputs)


def _supervise(caller: socket.socket, request: ForkRequest, outputs: list[int]) -> NoReturn:
    """Runs the work in another fork, ends it if the caller goes away, and sends the caller its exit status."""
    try:
        for received, standard in zip(outputs, OUTPUTS, strict=True):
            os.dup2(received, standard)
        os.chdir(request.folder)
        os.environ.clear()
        os.environ.update(request.variables)
        gc.freeze()  # Otherwise the garbage collector would copy every page that is shared with the server.
        gc.enable()
        work = partial(call_here, request.function, request.arguments)
        worker = multiprocessing.get_context("fork").Process(target=lambda: sys.exit(work()))
        worker.start()
        with suppress(KeyboardInterrupt):  # Ctrl-C reaches the worker too, which then ends by itself.
            if worker.sentinel not in wait([worker.sentinel, caller]):
                worker.terminate()
                worker.join(SECONDS_TO_CLEAN_UP)
                worker.kill()
        worker.join()
        caller.sendall(str(worker.exitcode).encode())
    finally:
        os._exit(0)


def _reap(options: int = 0) -> None:
    with suppress(ChildProcessError):
        while os.waitpid(-1, options)[0]:
            pass


if __name__ == "__main__":
    serve(socket.socket(fileno=int(sys.argv[1])))
