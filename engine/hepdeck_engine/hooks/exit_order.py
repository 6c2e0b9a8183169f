"""XRootD's Python package stops XrdCl's threads at exit, and ROOT would then wait for ever to close a remote file."""

import atexit
import sys

from hepdeck_engine.hooks.imports import when_imported


def close_roots_files_first() -> None:
    when_imported("XRootD.client.finalize", _register)


def _register(_: object) -> None:
    atexit.register(_close_remote_files)  # the last to be registered runs first


def _close_remote_files() -> None:
    if cppyy := sys.modules.get("cppyy"):
        for file in list(cppyy.gbl.ROOT.GetROOT().GetListOfFiles()):
            if file.InheritsFrom("TNetXNGFile"):
                file.Close()
