"""The runner parent, one for each job: starts ROOT once, then forks a runner for every connection.

On its connection a worker sends an environment with two descriptors (the runner's channel and its output) and gets the
runner's pid and versions. When the worker hangs up, the runner is killed and its exit code sent. The parent ends with
its last connection, or HEPDECK_PARENT_LINGER seconds after it. A message without descriptors asks it to compile
ahead.
"""

import fcntl
import gc
import json
import os
import resource
import selectors
import signal
import socket
import sys
import traceback
from contextlib import suppress
from dataclasses import replace
from multiprocessing.connection import Connection
from typing import NoReturn

from hepdeck_cache import native
from hepdeck_engine.tasks import Outcome
from hepdeck_engine.worker.runner_process import MAX_MESSAGE
from hepdeck_model.errors import Error

_FATAL = (signal.SIGSEGV, signal.SIGBUS, signal.SIGILL, signal.SIGFPE, signal.SIGABRT, signal.SIGTERM)


def main() -> None:
    listener = socket.socket(fileno=int(sys.argv[1]))
    directory = os.open(".", os.O_RDONLY)
    native.speed_up_unzipping()
    try:
        from hepdeck_engine.rdf.runner import warmup

        warmup.start_root()
    except Error as error:
        sys.exit(str(error))
    # ROOT's handlers spend many seconds on a stack trace, and may then carry on in a broken process.
    for fatal in _FATAL:
        signal.signal(fatal, signal.SIG_DFL)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # Each large stored column that a chunk maps takes a descriptor.
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    gc.freeze()  # so that collections in the runners leave the shared pages alone

    selector = selectors.PollSelector()
    selector.register(listener, selectors.EVENT_READ)
    runners: dict[socket.socket, int] = {}
    while True:
        # New connections first: a worker asks for its next runner before it lets go of the last.
        for key, _ in sorted(selector.select(), key=lambda event: event[0].fileobj is not listener):
            assert isinstance(key.fileobj, socket.socket)
            if key.fileobj is listener:
                worker, _ = listener.accept()
                if pid := _fork(worker, [listener, *runners]):
                    runners[worker] = pid
                    selector.register(worker, selectors.EVENT_READ)
            else:
                selector.unregister(key.fileobj)
                _end(key.fileobj, runners.pop(key.fileobj))
        if not runners and not selector.select(timeout=float(os.environ.get("HEPDECK_PARENT_LINGER", "0"))):
            _exit_if_idle(listener, selector, directory)


def _exit_if_idle(listener: socket.socket, selector: selectors.BaseSelector, directory: int) -> None:
    """Exit unless a worker is connecting.

    Workers connect under this lock, so each is either seen here, or is refused and starts another parent.
    """
    fcntl.flock(directory, fcntl.LOCK_EX)
    if not selector.select(timeout=0):
        listener.close()
        os._exit(0)
    fcntl.flock(directory, fcntl.LOCK_UN)


def _fork(worker: socket.socket, inherited: list[socket.socket]) -> int | None:
    from hepdeck_engine.rdf.interpreter import VERSIONS

    request, descriptors, _, _ = socket.recv_fds(worker, MAX_MESSAGE, 2)
    if not descriptors:
        worker.close()
        if request:
            _compile_ahead(json.loads(request))
        return None
    pid = os.fork()
    if pid == 0:
        for other in (worker, *inherited):
            other.close()
        _run_runner(json.loads(request), *descriptors)
    for descriptor in descriptors:
        os.close(descriptor)
    with suppress(OSError):
        worker.send(json.dumps([pid, VERSIONS]).encode())
    return pid


def _compile_ahead(sources: dict[str, str] | None) -> None:
    from hepdeck_engine.rdf.runner import warmup

    with suppress(Error, OSError):  # which costs later runners only time
        warmup.compile_ahead(sources)
    gc.freeze()


def _end(worker: socket.socket, pid: int) -> None:
    os.kill(pid, signal.SIGKILL)
    _, status = os.waitpid(pid, 0)
    with worker, suppress(OSError):
        worker.send(str(os.waitstatus_to_exitcode(status)).encode())


def _forget_missing_proxy() -> None:
    """XrdCl refuses all TLS, and so tokens too, if X509_USER_PROXY names a file that this node lacks.

    The variable stays where the default proxy would otherwise be used in its place.
    """
    if not any(map(os.path.exists, [os.environ.get("X509_USER_PROXY", ""), f"/tmp/x509up_u{os.getuid()}"])):
        os.environ.pop("X509_USER_PROXY", None)


def _send(connection: Connection, outcome: Outcome) -> None:
    """The partial result goes apart, since a pickle would copy it on both sides."""
    connection.send(replace(outcome, partial=b""))
    connection.send_bytes(outcome.partial)


def _run_runner(environment: dict[str, str], channel: int, output: int) -> NoReturn:
    from hepdeck_engine.rdf.runner.session import Session

    try:
        os.environ.update(environment)
        _forget_missing_proxy()
        os.chdir(environment["PWD"])
        os.set_inheritable(channel, False)
        os.dup2(output, 1)
        os.dup2(output, 2)
        connection = Connection(channel)
        session = Session()
        while True:
            _send(connection, session.run(*connection.recv()))
    except EOFError:
        pass
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)


if __name__ == "__main__":
    main()
