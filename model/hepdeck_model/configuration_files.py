"""Finds the site configuration's files, and reads them as plain tables."""

import os
import sys
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import platformdirs

from hepdeck_model import home
from hepdeck_model.errors import InputError
from hepdeck_model.shape import suggestion

SYSTEM_FILE = Path("/etc/hepdeck/config.toml")
VARIABLE = "HEPDECK_CONFIG"
_SECTIONS = ("profiles", "caches", "hide", "facility")


@dataclass(frozen=True)
class ConfigurationFile:
    layer: Literal["system", "environment", "user"]
    path: Path
    required: bool = False

    def read(self) -> dict[str, Any] | None:
        """Return the file's tables, or None if it does not exist. Raises an InputError if the whole file is invalid."""
        try:
            document = tomllib.loads(self.path.read_text(encoding="utf-8-sig"))
        except (FileNotFoundError, NotADirectoryError):
            if self.required:
                raise InputError(f"{VARIABLE} names {self.path}, which does not exist.") from None
            return None
        except OSError as error:
            raise InputError(f"{self.path} cannot be read: {error.strerror}.") from None
        except UnicodeDecodeError as error:
            line = 1 + error.object.count(b"\n", 0, error.start)
            raise InputError(f"{self.path} is not UTF-8 text (at line {line}). Save it as UTF-8.") from None
        except tomllib.TOMLDecodeError as error:
            # tomllib gives no line for a string or an array that is never closed.
            last = f"line {len(self.path.read_bytes().splitlines())}, the end of the file"
            raise InputError(f"{self.path} is not valid TOML: {str(error).replace('end of document', last)}.") from None
        for key, value in document.items():
            if fault := _section_fault(key, value):
                raise InputError(f"{self.path}: {fault}")
        return document


def _section_fault(key: str, value: object) -> str | None:
    if key not in _SECTIONS:
        return f"There is no section {key!r}, only: {', '.join(_SECTIONS)}.{suggestion(key, _SECTIONS)}"
    if key == "hide":
        is_names = isinstance(value, list) and all(isinstance(name, str) for name in value)
        return None if is_names else 'hide takes a list of backends, such as ["local"].'
    if key == "facility":
        return None if isinstance(value, dict) else "There is one facility, and it is a table: [facility]."
    if not isinstance(value, dict):
        return f"Each of the {key} is a table with a name: [{key}.NAME]."
    for name, table in value.items():
        if not isinstance(table, dict):
            return f"{key}.{name} is not a table. Each of the {key} is one, with a name: [{key}.NAME]."
    return None


def search_path() -> list[ConfigurationFile]:
    """Return the configuration files in order. Later files override earlier ones."""
    named = os.environ.get(VARIABLE)
    # With HEPDECK_HOME set, the user's configuration lies in the state directory.
    own = home.state_directory() if os.environ.get("HEPDECK_HOME") else platformdirs.user_config_path("hepdeck")
    files = [
        ConfigurationFile("system", SYSTEM_FILE),
        ConfigurationFile("environment", Path(sys.prefix, "etc/hepdeck/config.toml")),
        *([ConfigurationFile("environment", Path(named).absolute(), required=True)] if named else []),
        ConfigurationFile("user", own / "config.toml"),
    ]
    # A file that is reached twice counts once, or it would clash with itself.
    first: dict[str, ConfigurationFile] = {}
    for file in files:
        first.setdefault(os.path.realpath(file.path), file)
    return list(first.values())
