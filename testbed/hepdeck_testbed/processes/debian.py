"""Debian 13's build of a program, unpacked with its own C library into a private tree. The system is not changed.

conda-forge has no HTCondor daemons, its Slurm cannot load its plug-ins, and Debian 12 has no HTCondor at all.
"""

import hashlib
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import platformdirs
from filelock import FileLock

from hepdeck_testbed.errors import ServiceError
from hepdeck_testbed.processes.confine import find_program

_RELEASE = "trixie"
_KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"
_TIMEOUT = 600


def unpacked(packages: Sequence[str], programs: Sequence[str]) -> Path:
    """Return the tree's root. `programs` are patterns, such as "usr/bin/condor_*", for what must run there."""
    recipe = hashlib.sha256(repr((_RELEASE, packages, programs)).encode()).hexdigest()[:8]
    tree = platformdirs.user_cache_path("hepdeck") / "services" / f"{packages[0]}-{recipe}"
    tree.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(tree.with_suffix(".lock")):
        if not tree.exists():
            with tempfile.TemporaryDirectory(prefix="unpacking-", dir=tree.parent) as scratch:
                draft = Path(scratch, "tree")
                for archive in _download(packages, Path(scratch)):
                    _run("dpkg-deb", "--extract", archive, draft)
                _relocate(draft, programs, tree)
                draft.rename(tree)
    return tree


def _download(packages: Sequence[str], scratch: Path) -> Iterator[Path]:
    for name in ("lists/partial", "archives/partial", "empty"):
        (scratch / name).mkdir(parents=True)
    (scratch / "status").touch()  # nothing counts as installed, so every dependency comes too
    (scratch / "sources.list").write_text(f"deb [signed-by={_KEYRING}] {_mirror()} {_RELEASE} main\n")
    settings = {
        "Dir::Etc::SourceList": scratch / "sources.list",
        "Dir::Etc::SourceParts": scratch / "empty",
        "Dir::State::Lists": scratch / "lists",
        "Dir::State::status": scratch / "status",
        "Dir::Cache": scratch,
        "Acquire::Languages": "none",
        "Acquire::Retries": 3,
        "Acquire::IndexTargets::deb::DEP-11::DefaultEnabled": "false",
    }
    apt = ["apt-get", "--quiet", *(f"--option={name}={value}" for name, value in settings.items())]
    _run(*apt, "update", "--error-on=any")
    _run(*apt, "install", "--yes", "--download-only", "--no-install-recommends", *packages)
    return (scratch / "archives").glob("*.deb")


def _mirror() -> str:
    """Return the Debian mirror that this host uses."""
    if not shutil.which("apt-get") or not Path(_KEYRING).exists():
        raise ServiceError("The testbed takes its batch systems from Debian, with apt-get and Debian's keyring.")
    sources = _run("apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI) $(RELEASE)")
    if found := re.search(r"^(\S+) (bullseye|bookworm|trixie|forky|sid|stable|testing)$", sources, re.MULTILINE):
        return found[1]
    raise ServiceError(f"None of this machine's apt sources is Debian's:\n{sources}")


def _relocate(draft: Path, programs: Sequence[str], tree: Path) -> None:
    system = Path("usr/lib", f"{os.uname().machine}-linux-gnu")
    loader = next((draft / system).glob("ld-linux*")).relative_to(draft)
    libraries = [system, system / "slurm-wlm", *map(Path, ("usr/lib", "usr/lib/condor", "usr/lib/gridengine"))]
    for program in {path for pattern in programs for path in draft.glob(pattern) if not path.is_symlink()}:
        if program.is_file() and program.read_bytes().startswith(b"\x7fELF"):
            # RPATH, unlike RUNPATH, also holds for the libraries' libraries; LD_LIBRARY_PATH would reach the jobs.
            _run("patchelf", "--set-interpreter", tree / loader, program)
            _run("patchelf", "--force-rpath", "--set-rpath", ":".join(str(tree / each) for each in libraries), program)


def _run(program: str, *arguments: str | Path) -> str:
    try:
        done = subprocess.run(
            [find_program(program), *arguments], capture_output=True, text=True, check=False, timeout=_TIMEOUT
        )
    except subprocess.TimeoutExpired:
        raise ServiceError(f"{program} did not finish in {_TIMEOUT} s.") from None
    if done.returncode:
        raise ServiceError(f"{program} failed:\n{done.stderr}")
    return done.stdout
