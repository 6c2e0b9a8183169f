"""Environment variables that give hepdeck's ROOT handlers to any program that uses ROOT."""

import hashlib
import json
import os
import re
import subprocess
import tempfile
from pathlib import Path

from hepdeck_cache.root_handlers import HANDLER_CLASS, PATHS, SOURCE, URLS
from hepdeck_cache.spec import Cache
from hepdeck_model import home

type _Handlers = list[tuple[str, str, str]]

_SETTING = re.compile(r"(?m)^\s*Root\.PluginPath:[ \t]*(\S*).*$")


def environment(cache: Cache, scratch: Path) -> dict[str, str]:
    """Return the variables, or none if ROOT is not installed. `scratch` must last as long as the program.

    ROOT reads only one user .rootrc, so the one written here is a copy of the user's with another plug-in path.
    """
    settings = _user_settings()
    named = _SETTING.findall(settings)
    original = Path(os.path.expandvars(re.sub(r"\$\((\w+)\)", r"${\1}", named[-1]))) if named else _root_plugins()
    if not original or not (original / "TFile").is_dir():
        return {}
    handlers = [*URLS, PATHS] if cache.mounts else URLS
    try:
        plugins = _persistent_plugins(original.absolute(), handlers)
    except OSError:
        plugins = _write_plugins(scratch / "plugins", original.absolute(), handlers)
    (scratch / ".rootrc").write_bytes(os.fsencode(f"{_SETTING.sub('', settings)}\nRoot.PluginPath: {plugins}\n"))
    return {"ROOTENV_USER_PATH": str(scratch)}


def _persistent_plugins(original: Path, handlers: _Handlers) -> Path:
    """Return a plug-in directory that outlives the program.

    ROOT looks for a plug-in when it first needs one, and the program may leave processes behind.
    """
    contents = repr([SOURCE, HANDLER_CLASS, handlers, sorted(original.glob("*/P*.C"))])
    plugins = home.cache_directory() / "root-plugins" / hashlib.sha256(os.fsencode(contents)).hexdigest()[:16]
    if not plugins.is_dir():
        plugins.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=plugins.parent) as draft:
            _write_plugins(Path(draft, "plugins"), original, handlers).rename(plugins)
    return plugins


def _write_plugins(plugins: Path, original: Path, handlers: _Handlers) -> Path:
    # ROOT 6.40 reads only the first directory of a plug-in path, so this one must have ROOT's own macros too.
    for macro in original.glob("*/P*.C"):
        (plugins / macro.parent.name).mkdir(parents=True, exist_ok=True)
        if not macro.stem.endswith("_hepdeck"):
            (plugins / macro.parent.name / macro.name).symlink_to(macro)
    for number, (base, pattern, method) in enumerate(handlers):
        macro = plugins / base.replace("::", "@@") / f"P00{number}_hepdeck.C"
        macro.parent.mkdir(parents=True, exist_ok=True)
        arguments = json.dumps([base, pattern, HANDLER_CLASS, str(SOURCE), method], ensure_ascii=False)[1:-1]
        macro.write_bytes(os.fsencode(f"void {macro.stem}() {{ gPluginMgr->AddHandler({arguments}); }}\n"))
    return plugins


def _user_settings() -> str:
    try:
        return os.fsdecode(Path(os.environ.get("ROOTENV_USER_PATH") or Path.home(), ".rootrc").read_bytes())
    except OSError:
        return ""


def _root_plugins() -> Path | None:
    try:
        return Path(subprocess.check_output(["root-config", "--etcdir"], text=True).strip(), "plugins")
    except (OSError, subprocess.CalledProcessError):
        return None
