"""The job process: `python -m hepdeck_backends.job KEY NODE LAUNCH NUMBER...`. Runs a worker for each number."""

import itertools
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from hepdeck_backends.state.launch import KEY_ON_STDIN, WorkerLaunch

_RESTARTS = 3


class _Workers:
    def __init__(self) -> None:
        self._processes: list[subprocess.Popen[bytes]] = []
        self._stopping = False

    def keep(self, command: list[str]) -> int:
        """Run a worker, and return its last exit code. Restart it after a signal, which is quicker than a new job."""
        code = 0
        for _ in range(1 + _RESTARTS):
            if self._stopping:
                break
            self._processes.append(process := subprocess.Popen(command, stdin=subprocess.DEVNULL))
            if self._stopping:
                process.terminate()
            if (code := process.wait()) >= 0:
                return code
            print(f"A worker died: {signal.strsignal(-code)}.", flush=True)
        return 0 if self._stopping else 128 - code

    def stop(self, *_: object) -> None:
        self._stopping = True
        for process in self._processes:
            process.terminate()

    def stop_with_input(self) -> None:
        while os.read(sys.stdin.fileno(), 1024):
            pass
        self.stop()


def main() -> None:
    key, node, launch_text, *numbers = sys.argv[1:]
    launch = WorkerLaunch.model_validate_json(launch_text)
    workers = _Workers()
    for ending in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
        signal.signal(ending, workers.stop)
    # Cling looks for the compiler on PATH, which has Python's folder only if the environment was activated.
    os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
    with ExitStack() as stack:
        directory = os.environ.pop("HEPDECK_JOB_DIRECTORY", None) or tempfile.mkdtemp(prefix="hepdeck-")
        stack.callback(shutil.rmtree, directory, ignore_errors=True)
        tls_file = Path(key).absolute()
        if key == KEY_ON_STDIN:
            tls_file = Path(directory, "tls.pem")
            tls_file.touch(mode=0o600)
            tls_file.write_text("".join(itertools.takewhile(str.strip, sys.stdin)), encoding="ascii")
            threading.Thread(target=workers.stop_with_input, daemon=True).start()
        commands = [launch.worker_command(int(number), tls_file, Path(directory), node) for number in numbers]
        with ThreadPoolExecutor(len(commands)) as threads:
            codes = list(threads.map(workers.keep, commands))
    sys.exit(max(codes))


if __name__ == "__main__":
    main()
