"""Tries ROOT out, for `hepdeck doctor`."""

from pathlib import Path

import psutil
import ROOT

from hepdeck_engine.versions import HOW_TO_GET_ROOT
from hepdeck_model.errors import InstallationError


def main() -> None:
    """Print ROOT's version, and the file name of its XrdCl."""
    if not ROOT.gInterpreter.Declare("#include <ROOT/RVec.hxx>\n#include <cassert>\n#include <sys/resource.h>"):
        raise InstallationError("ROOT cannot compile C++. Activate its environment, so that its compiler is on PATH.")
    ROOT.gSystem.Load("libNetxNG")
    loaded = (Path(each.path).name for each in psutil.Process().memory_maps())
    if not (client := next((name for name in loaded if name.startswith("libXrdCl.so.")), None)):
        raise InstallationError(f"This ROOT cannot read root:// URLs. {HOW_TO_GET_ROOT}")
    print(ROOT.__version__, client)
