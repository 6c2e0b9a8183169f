"""Checks versions. A kernel and its workers exchange pickles and ROOT objects, so their versions must match."""

import re
import sys
from collections.abc import Mapping
from importlib.metadata import version

from hepdeck_model.errors import InstallationError, RunError

HOW_TO_GET_ROOT = "Use an environment made with `conda create -c conda-forge root_base=6.40 xrootd=5`."
_OLDEST_ROOT, _NEWEST_ROOT = (6, 38), (6, 40)
_TESTED = "hepdeck works with ROOT 6.38 and 6.40."


def require_root(root_version: str) -> None:
    if _release(root_version) < _OLDEST_ROOT:
        raise InstallationError(f"ROOT {root_version} is too old: {_TESTED} {HOW_TO_GET_ROOT}")


def root_warning(root_version: str) -> str | None:
    return f"ROOT {root_version} is untested: {_TESTED}" if _release(root_version) > _NEWEST_ROOT else None


def _release(root_version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", root_version)[:2]))


def without_root() -> dict[str, str]:
    """Return the versions of hepdeck and Python. Python, like ROOT, keeps its formats between patch releases."""
    return {"hepdeck": version("hepdeck"), "Python": f"{sys.version_info.major}.{sys.version_info.minor}"}


def here(root_version: str) -> dict[str, str]:
    return without_root() | {"ROOT": ".".join(map(str, _release(root_version)))}


def check(worker: str, theirs: Mapping[str, str], kernel: Mapping[str, str]) -> None:
    differing = [name for name in kernel if theirs.get(name, kernel[name]) != kernel[name]]
    if differing:
        on_worker, in_kernel = (
            " and ".join(f"{name} {each.get(name)}" for name in differing) for each in (theirs, kernel)
        )
        raise RunError(
            f"{worker} runs {on_worker}, but this kernel runs {in_kernel}. "
            "Use a kernel from the environment that the workers are set up with, or start a cluster from this one."
        )
