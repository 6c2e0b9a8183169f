"""The archives that a node needs: the conda environment, its zstd, and the editable packages."""

import hashlib
import io
import json
import os
import re
import shlex
import subprocess
import sys
import tarfile
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from importlib import metadata, resources
from pathlib import Path

from filelock import FileLock

from hepdeck_backends.state.launch import WorkerLaunch
from hepdeck_cache.disk.reserve import Space
from hepdeck_engine import own_modules
from hepdeck_model.errors import ClusterError
from hepdeck_model.text.sizes import format_size

# A base environment holds conda's downloads, and the other environments.
_LEFT_OUT = ("pkgs", "envs")


class Environment:
    """The conda environment that this process runs in."""

    def __init__(self) -> None:
        self._prefix = Path(sys.prefix)
        self._zstd = self._prefix / "bin/zstd"
        if not ((self._prefix / "conda-meta").is_dir() and self._zstd.is_file()):
            raise ClusterError(
                f"ship_environment needs a conda environment with zstd, and {self._prefix} is not one. "
                "Let the profile's setup provide the software on the nodes."
            )

    @cached_property
    def _survey(self) -> tuple[str, int]:
        """A fingerprint that changes with any file, and the size of the files."""
        digest, size = hashlib.sha256(os.fsencode(self._prefix)), 0
        for folder, folders, files in os.walk(self._prefix):
            skipped = ("__pycache__", *(_LEFT_OUT if folder == str(self._prefix) else ()))
            folders[:] = sorted(name for name in folders if name not in skipped)
            for name in sorted(files):
                status = os.lstat(f"{folder}/{name}")
                digest.update(os.fsencode(f"{folder}/{name} {status.st_size} {status.st_mtime_ns}\n"))
                size += status.st_size
        return digest.hexdigest()[:16], size

    def bootstrap(self, launch: WorkerLaunch) -> str:
        """Return the Bash with which a job gets the environment."""
        fingerprint, size = self._survey
        values = {
            "supervisor": shlex.quote(launch.scheduler.removeprefix("tls://")),
            "fingerprint": fingerprint,
            "bytes": size,
            "uid": launch.uid,
            "scratch": f"({shlex.join(launch.scratch)})",
        }
        script = resources.files(__package__).joinpath("bootstrap.sh").read_text(encoding="utf-8")
        return "\n".join([" ".join(f"hepdeck_{name}={value}" for name, value in values.items()), script])

    def archive_in(self, folder: Path) -> Path:
        return folder / f"packed-{self._survey[0]}.tar.zst"

    def pack(self, folder: Path) -> io.BufferedReader:
        """Open the environment's archive in `folder`, after packing it if no earlier cluster has."""
        archive = self.archive_in(folder)
        with FileLock(folder / "packing.lock"):
            if not archive.exists():
                for old in folder.glob("packed-*"):  # clusters that use one have it open
                    old.unlink()
                if Space.at(folder).shortfall(needed := self._survey[1] // 2):
                    raise ClusterError(f"{folder} has no room for the packed environment, about {format_size(needed)}.")
                self._write(draft := archive.with_suffix(".part"))
                draft.rename(archive)
            return archive.open("rb")

    def _write(self, draft: Path) -> None:
        compressor = f"--use-compress-program={shlex.quote(str(self._zstd))} -T0 -1"
        command = ["tar", "-cf", str(draft), compressor, *(f"--exclude=./{name}" for name in _LEFT_OUT), "."]
        done = subprocess.run(command, cwd=self._prefix, capture_output=True, text=True, check=False)
        if done.returncode > 1:  # 1 means that a file has changed meanwhile, as Python's bytecode may
            draft.unlink(missing_ok=True)
            raise ClusterError(f"Cannot pack the environment: {done.stderr.strip()[-1000:]}")

    def zstd(self) -> bytes:
        """Return a tar of zstd and its libraries, since a node may have none."""
        needed = re.findall(r"(\S+) => (.+) \(0x", subprocess.check_output(["ldd", self._zstd], text=True))
        own = {
            f"lib/{name}": path for name, path in needed if Path(path).resolve().is_relative_to(self._prefix.resolve())
        }
        return _tar({"bin/zstd": self._zstd, **{name: Path(path) for name, path in own.items()}})


def editable_packages() -> bytes:
    """Return a tar of the editable packages as they are now."""
    return _tar({name: path for package in _editable_names() for name, path in own_modules.files_of(package)})


def _editable_names() -> Iterator[str]:
    for distribution in metadata.distributions():
        if json.loads(distribution.read_text("direct_url.json") or "{}").get("dir_info", {}).get("editable"):
            yield from (distribution.read_text("top_level.txt") or "").split()
            for file in distribution.files or ():
                if file.suffix == ".pth":
                    yield from _packages_in(file.read_text().splitlines())


def _packages_in(folders: Sequence[str]) -> Iterator[str]:
    for folder in filter(Path.is_absolute, map(Path, folders)):
        yield from (file.parent.name for file in folder.glob("*/__init__.py"))
        yield from (file.stem for file in folder.glob("*.py"))


def _tar(files: Mapping[str, Path]) -> bytes:
    with tarfile.open(fileobj=(content := io.BytesIO()), mode="w", dereference=True) as archive:
        for name, path in files.items():
            archive.add(path, name)
    return content.getvalue()
