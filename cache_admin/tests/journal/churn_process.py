"""`churn_process.py KILLS CACHE DIRECTORY URL...` has 16 processes use a cache, and kills and replaces some.

They are forked from this one, which is much quicker than starting each.
"""

import json
import os
import random
import signal
import sys
import traceback
from pathlib import Path

from XRootD import client

from hepdeck_cache.journal.tier import Journal

PROCESSES, OPENS_BETWEEN_KILLS = 16, 25

kills, cache, served, *urls = sys.argv[1:]
journal = Journal(Path(cache))
contents = {url: Path(served, url.rpartition("/")[2]).read_bytes() for url in urls}
progress, report = os.pipe()
finishing = []
signal.signal(signal.SIGUSR1, lambda *_: finishing.append(True))


def checked(answer):
    status, response = answer
    assert status.ok, status.message
    return response


def use(choices):
    # Some files are far more popular, so that processes meet in them.
    url = choices.choice(urls[: choices.choice([3, len(urls)])])
    content = contents[url]
    with client.File() as file:
        checked(file.open(url))
        for _ in range(3):
            chunks = [(choices.randrange(len(content) - 40_000), choices.randrange(1, 40_000)) for _ in range(5)]
            for chunk in checked(file.vector_read(chunks)):
                assert chunk.buffer == content[chunk.offset : chunk.offset + chunk.length], "a wrong byte"
    if choices.random() < 0.1 and (listed := list(journal.files())):
        journal.evict(choices.choice(listed))


def start(seed):
    if child := os.fork():
        return child
    try:
        # A deadlock ends in this signal.
        signal.alarm(100)
        os.close(progress)
        choices = random.Random(seed)
        while not finishing:
            use(choices)
            os.write(report, b".")
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


def disk_use(children):
    """Return the cache's disk use at one instant, by stopping all children meanwhile."""
    for child in children:
        os.kill(child, signal.SIGSTOP)
    for child in children:
        os.waitid(os.P_PID, child, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
    total = sum(path.lstat().st_blocks * 512 for path in Path(cache).rglob("*"))
    for child in children:
        os.kill(child, signal.SIGCONT)
    return total


def end(child, how):
    os.kill(child, how)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


signal.alarm(120)
running = [start(seed) for seed in range(PROCESSES)]
uses, killed = [], []
for turn in range(int(kills)):
    for _ in range(OPENS_BETWEEN_KILLS):
        os.read(progress, 1)
    uses.append(disk_use(running))
    killed.append(end(running.pop(random.Random(turn).randrange(PROCESSES)), signal.SIGKILL))
    running.append(start(PROCESSES + turn))
print(json.dumps({"uses": uses, "killed": killed, "finished": [end(child, signal.SIGUSR1) for child in running]}))
