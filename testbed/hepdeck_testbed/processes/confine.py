"""Turns a command into one that listens on loopback only, ends with this process, and does not run as root."""

import functools
import os
import pwd
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from hepdeck_testbed.errors import ServiceError
from hepdeck_testbed.network.loopback import HOST


def find_program(name: str) -> str:
    """Also looks beside Python: a notebook's kernel may run in an environment that was never activated."""
    found = shutil.which(name, path=os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()]))
    if found is None:
        raise ServiceError(f"The testbed needs the program {name!r}. Start through ./run, or put it on PATH.")
    return found


def start_confined(command: list[str], scratch: Path, log: Path) -> subprocess.Popen[bytes]:
    """Start `command` in `scratch`, with its output in `log`. It clears `scratch` if this process ends first."""
    # Named by its descriptor, because LD_PRELOAD cannot quote a path.
    with tempfile.TemporaryFile(buffering=0) as library, log.open("wb") as output:
        library.write(_library())
        settings = [
            f"LD_PRELOAD=/proc/self/fd/{library.fileno()}",
            f"HEPDECK_STARTER={os.getpid()}",
            f"HEPDECK_SCRATCH={scratch}",
            f"XRDNET_IDENTITY={HOST}",  # the address that it gives to a client who lists a directory
        ]
        return subprocess.Popen(
            [*as_nobody(), "env", *settings, *command],
            cwd=scratch,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            pass_fds=[library.fileno()],
            # Interrupting a notebook's cell signals the kernel's whole process group.
            start_new_session=True,
        )


def as_nobody() -> list[str]:
    """Return a prefix for xrootd. That needs an unprivileged account, which cannot enter root's directories.

    Of root's capabilities it keeps the one that passes file permissions, so that no directory has to be opened up.
    """
    if os.geteuid() != 0:
        return []
    nobody = pwd.getpwnam("nobody")
    return [
        find_program("setpriv"),
        f"--reuid={nobody.pw_uid}",
        f"--regid={nobody.pw_gid}",
        "--clear-groups",
        "--no-new-privs",
        "--inh-caps=-all,+dac_override",
        "--ambient-caps=+dac_override",
        # Without this, access(2) would not count the capability.
        "--securebits=+no_setuid_fixup",
    ]


@functools.cache
def _library() -> bytes:
    compiler, *options = shlex.split(os.environ.get("CC") or _default_compiler())
    source = Path(__file__).with_suffix(".c")
    with tempfile.TemporaryDirectory(prefix="hepdeck-confine-") as scratch:
        library = Path(scratch, "confine.so")
        options += ["-shared", "-fPIC", "-pthread", f'-DHOST="{HOST}"', "-o", str(library), str(source)]
        built = subprocess.run([find_program(compiler), *options], capture_output=True, text=True, check=False)
        if built.returncode:
            raise ServiceError(f"Cannot compile {source}:\n{built.stderr}")
        return library.read_bytes()


def _default_compiler() -> str:
    conda_compiler = Path(sys.executable).with_name(f"{os.uname().machine}-conda-linux-gnu-gcc")
    return conda_compiler.name if conda_compiler.exists() else "cc"
