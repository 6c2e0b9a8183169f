"""The hardware and versions that a measurement belongs to."""

import os
import platform
import re
import subprocess
from importlib.metadata import version
from pathlib import Path

import psutil

from hepdeck_model.text.sizes import format_size
from hepdeck_testbed.processes.confine import find_program


def describe_machine() -> dict[str, str]:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return {
        "CPU": model[1] if model else platform.machine(),
        "cores": str(len(os.sched_getaffinity(0))),
        "memory": format_size(psutil.virtual_memory().total),
        "load before": f"{os.getloadavg()[0]:.1f}",
        "Linux": platform.release(),
        "Python": platform.python_version(),
        "ROOT": _output_of("root-config", "--version"),
        "XRootD": _output_of("xrootd", "-v"),
        "distributed": version("distributed"),
        "hepdeck": version("hepdeck"),
    }


def _output_of(program: str, option: str) -> str:
    return subprocess.check_output([find_program(program), option], stderr=subprocess.STDOUT, text=True).strip()
