"""Checks Python, ROOT, libclang, and the cache's plug-in."""

import subprocess
import sys
from collections.abc import Iterator

from hepdeck_cache import native
from hepdeck_engine import versions
from hepdeck_model.errors import Error
from hepdeck_server.doctor.findings import Finding, make_finding

_TIMEOUT_SECONDS = 120
# Runs in a subprocess, since ROOT may crash. It prints ROOT's version, and the XrdCl that ROOT reads through.
_ROOT_PROBE = """
import sys
from hepdeck_model.errors import Error
try:
    from hepdeck_engine.rdf.probe import main
    main()
except Error as error:
    sys.exit(str(error))
"""
_CLANG_PROBE = "import clang.cindex; clang.cindex.Index.create()"
_HOW_TO_GET_CLANG = "Install conda-forge's python-clang, or run: pip install 'hepdeck[clang]'"


def findings() -> Iterator[Finding]:
    yield make_finding("ok", ", ".join(" ".join(pair) for pair in versions.without_root().items()))
    root, client = _root()
    yield root
    yield _libclang()
    try:
        native.journal_library()
        if client:
            native.require_client(client)
        native.plugin_library()
    except Error as error:
        yield make_finding("FAULT", "The cache's plug-in", str(error))
    else:
        yield make_finding("ok", f"The cache's plug-in, for XRootD {' and '.join(map(str, native.xrootd_versions()))}")


def _run_python(code: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        [sys.executable, "-P", "-c", code],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        timeout=_TIMEOUT_SECONDS,
        check=False,
    )


def _libclang() -> Finding:
    subject = "libclang, which reads your C++"
    try:
        done = _run_python(_CLANG_PROBE)
    except subprocess.TimeoutExpired:
        return make_finding(
            "FAULT", subject, f"It has not loaded in {_TIMEOUT_SECONDS} s. Check the filesystem that it is on."
        )
    if done.returncode:
        cause = done.stderr.strip().rpartition("\n")[2] or "It crashes as it loads."
        return make_finding("FAULT", subject, f"{cause}\n{_HOW_TO_GET_CLANG}")
    return make_finding("ok", subject)


def _root() -> tuple[Finding, str | None]:
    """Return the finding about ROOT and, if ROOT starts, the XrdCl that it reads through."""
    try:
        done = _run_python(_ROOT_PROBE)
    except subprocess.TimeoutExpired:
        return make_finding(
            "FAULT", "ROOT", f"It has not started in {_TIMEOUT_SECONDS} s. Check the filesystem that it is on."
        ), None
    if done.returncode:
        last_lines = "\n".join(done.stderr.strip().splitlines()[-3:])
        return make_finding("FAULT", "ROOT", last_lines or f"It crashes as it starts. {versions.HOW_TO_GET_ROOT}"), None
    version, client = done.stdout.split()[-2:]
    return make_finding("ok", f"ROOT {version}", versions.root_warning(version) or ""), client
