"""Builds the native libraries and the lab extension into the wheel. A checkout gets them from ./run instead."""

import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class NativeAndLab(BuildHookInterface):  # type: ignore[type-arg]
    def dependencies(self) -> list[str]:
        return [tool for tool in ("cmake", "ninja") if not shutil.which(tool)]

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            return
        if not shutil.which("npm"):
            sys.exit("Building hepdeck's pages takes Node. Run `conda install -c conda-forge nodejs`, or use a wheel.")
        # pip may be building in an environment of its own, and XRootD is in the one that it was made from.
        prefixes = ";".join(dict.fromkeys([sys.prefix, sys.base_prefix, os.environ.get("CONDA_PREFIX", sys.prefix)]))
        # Libraries are in the environment that the wheel is installed in.
        settings = [f"-DCMAKE_PREFIX_PATH={prefixes}", "-DCMAKE_INSTALL_RPATH=$ORIGIN/../../../.."]
        for source, package in (("cache_admin/native", "hepdeck_cache"), ("engine/native", "hepdeck_engine")):
            build = Path(self.root, "build", "wheel", package)
            self._run("cmake", "--fresh", "--no-warn-unused-cli", "-S", source, "-B", build, "-GNinja", *settings)
            self._run("cmake", "--build", build, "--parallel", str(len(os.sched_getaffinity(0))))
            shutil.rmtree(build / "lib", ignore_errors=True)  # an earlier build's libraries would go into the wheel
            self._run("cmake", "--install", build, "--strip", "--prefix", build / "lib")
            build_data["force_include"][str(build / "lib")] = f"{package}/_lib"
        if not Path(self.root, "node_modules").exists():
            self._run("npm", "ci")
        self._run("npm", "run", "build")

        build_data["force_include"]["server/hepdeck_server/facility/static"] = "hepdeck_server/facility/static"
        build_data["shared_data"]["server/hepdeck_server/labextension"] = "share/jupyter/labextensions/hepdeck"
        build_data["shared_data"]["server/jupyter-config"] = "etc/jupyter/jupyter_server_config.d"
        build_data["pure_python"] = False
        # The libraries are loaded with ctypes, so any Python will do.
        build_data["tag"] = f"py3-none-{sysconfig.get_platform().replace('-', '_')}"

    def _run(self, *command: str | Path) -> None:
        subprocess.run(command, cwd=self.root, check=True)
