"""A kernel and its workers exchange pickles and ROOT objects, so they must run the same software."""

import sys
from collections.abc import Mapping
from importlib.metadata import version

from hepdeck_model.errors import RunError


def without_root() -> dict[str, str]:
    """ROOT and Python keep their formats between patch releases, so those may differ."""
    return {"hepdeck": version("hepdeck"), "Python": f"{sys.version_info.major}.{sys.version_info.minor}"}


def here(root_version: str) -> dict[str, str]:
    return without_root() | {"ROOT": ".".join(root_version.replace("/", ".").split(".")[:2])}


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
