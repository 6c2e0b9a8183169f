"""Runs reader_process.py as the unprivileged user that setpriv has made it, and adds `journal` to its functions.

The checkout and the environment may lie where that user cannot go. So it starts with the capability to pass file
permissions, loads all that it will need, and then gives the capability up.
"""

import ctypes
import importlib
import os
import sys
from pathlib import Path

from hepdeck_cache import native
from hepdeck_cache.journal.tier import Journal
from hepdeck_model.errors import CacheError


def journal(directory, method, *arguments, **settings):
    try:
        result = getattr(Journal(directory, **settings), method)(*arguments)
    except CacheError as error:
        return error
    return list(result) if method == "files" else result


def raw_bytes(path):
    return Path(path).read_bytes()


def give_up_capabilities():
    version_3 = 0x20080522
    assert ctypes.CDLL(None).capset((ctypes.c_uint32 * 2)(version_3, 0), (ctypes.c_uint32 * 6)()) == 0
    # Each thread has capabilities of its own.
    assert len(list(Path("/proc/self/task").iterdir())) == 1


umask, _python, script = sys.argv[1:]
program = compile(Path(script).read_text(), script, "exec")
for module in ("pickle", "queue", "signal", "XRootD.client"):
    importlib.import_module(module)
native.journal_library()
for library in ("libXrdSec-5.so", "libXrdSecunix-5.so"):
    ctypes.CDLL(str(Path(sys.prefix, "lib", library)))
give_up_capabilities()
os.umask(int(umask, 8))
exec(program, {"journal": journal, "raw_bytes": raw_bytes})
