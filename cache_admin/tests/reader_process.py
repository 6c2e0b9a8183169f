"""An XRootD client that tests drive over a pipe. XrdCl reads its plug-in setting once, so each client is a process."""

import os
import pickle
import queue
import signal
import sys
import threading
from pathlib import Path

from XRootD import client
from XRootD.client.flags import OpenFlags

files = {}
# Python ignores this signal. Restore the default, which other programs have.
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)


def checked(answer):
    status, response = answer
    if not status.ok:
        raise OSError(status.errno, status.message)
    return response


def open_file(url, mode="READ", name=None):
    file = files.setdefault(name, client.File())
    checked(file.open(url, getattr(OpenFlags, mode)))


def read(start, size, name=None):
    return checked(files[name].read(start, size))


def vector_read(chunks, name=None):
    return [(chunk.offset, chunk.buffer) for chunk in checked(files[name].vector_read(chunks))]


def read_at_once(ranges, name=None):
    """Ask for all the ranges before waiting for any."""
    answers = [queue.Queue() for _ in ranges]
    for (start, size), answer in zip(ranges, answers, strict=True):
        files[name].read(start, size, callback=lambda status, data, _, to=answer: to.put((status, data)))
    return [checked(answer.get()) for answer in answers]


def write(start, data, name=None):
    checked(files[name].write(data, start))


def size(name=None):
    return checked(files[name].stat(force=True)).size


def close(name=None):
    checked(files[name].close())


def forget_files():
    files.clear()


def fetch(url):
    with client.File() as file:
        checked(file.open(url))
        return checked(file.read())


def fetch_while_closes_wait(url):
    """Fetch a file while the handlers of eight closes are blocked, as they are when ROOT holds Python's lock."""
    fetched, answered = threading.Event(), queue.Queue()
    for name in range(8):
        open_file(url, name=name)
    for name in range(8):
        files[name].close(callback=lambda *_: answered.put(fetched.wait(10)))
    fetch(url)
    fetched.set()
    return [answered.get() for _ in range(8)]


def read_in_child(url, start, size, output):
    """Fork a child that reads a file that it inherited open, and one that it opens itself."""
    if (child := os.fork()) == 0:
        try:
            Path(output).write_bytes(read(start, size) + fetch(url))
        finally:
            os._exit(0)
    os.waitpid(child, 0)


while True:
    try:
        function, arguments, keywords = pickle.load(sys.stdin.buffer)
    except EOFError:
        break
    try:
        result = globals()[function](*arguments, **keywords)
    except (OSError, ValueError) as error:
        result = error
    pickle.dump(result, sys.stdout.buffer)
    sys.stdout.buffer.flush()
