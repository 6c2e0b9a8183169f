"""Merges the site configuration's files into profiles and caches. An invalid one does not affect the others."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, get_args

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from hepdeck_model.clusters import is_cluster_name
from hepdeck_model.configuration_files import ConfigurationFile, search_path
from hepdeck_model.errors import InputError
from hepdeck_model.facility.settings import FacilitySettings
from hepdeck_model.shape import UserInput, suggestion
from hepdeck_model.site import Bounds, NamedCache, Profile

type Key = tuple[int | str, ...]
type Table = dict[str, Any]


@dataclass(frozen=True)
class Declaration:
    """The tables that the files have for one profile, one cache or the facility, in the files' order."""

    section: str
    name: str | None
    parts: Sequence[tuple[ConfigurationFile, Table]]

    def fault(self, key: Key, message: str) -> str:
        """Return `message` with the key and the last file that set it, or that set the nearest table around it."""
        file, _ = max(reversed(self.parts), key=lambda part: _depth(part[1], key))
        parts = (str(part) for part in (self.section, self.name, *key) if part is not None)
        return f"{file.path}: {'.'.join(parts)}: {message}"

    def merged(self) -> Table:
        return reduce(_merge, (table for _, table in self.parts), {})

    def without_user_file(self) -> "Declaration":
        """Return the declaration without the tables from the user's own file."""
        return Declaration(self.section, self.name, [part for part in self.parts if part[0].layer != "user"])

    def checked[M: UserInput](self, model: type[M]) -> M:
        if self.name is not None and not is_cluster_name(self.name):
            raise InputError(self.fault((), "A name is up to 63 letters, digits, '.', '_' and '-'."))
        try:
            return model.model_validate(self.merged())
        except ValidationError as error:
            faults = (self.fault(each["loc"], explain(each, _model_at(model, each))) for each in error.errors())
            raise InputError("\n".join(faults)) from None


def explain(error: ErrorDetails, model: type[UserInput]) -> str:
    """Return a sentence about a validation error in a table that should be a `model`."""
    if error["type"] == "extra_forbidden":
        near = suggestion(str(error["loc"][-1]), model.model_fields)
        return f"There is no such key.{near or f' There are: {", ".join(model.model_fields)}.'}"
    message = "this is missing" if error["type"] == "missing" else error["msg"].removeprefix("Value error, ")
    return f"{message.removesuffix('.')}."


def _model_at(model: type[UserInput], error: ErrorDetails) -> type[UserInput]:
    if len(error["loc"]) < 2:
        return model
    options = get_args(model.model_fields[str(error["loc"][0])].annotation)
    return next((each for each in options if isinstance(each, type) and issubclass(each, UserInput)), Bounds)


def _depth(table: Any, key: Key) -> int:
    return 1 + _depth(table[key[0]], key[1:]) if key and isinstance(table, dict) and key[0] in table else 0


def _merge(earlier: Table, later: Table) -> Table:
    """Merge two tables key by key, one level down. An option's bounds, like a list, are replaced whole."""
    both = (key for key in later if isinstance(earlier.get(key), dict) and isinstance(later[key], dict))
    return earlier | later | {key: earlier[key] | later[key] for key in both}


@dataclass(frozen=True)
class Configuration:
    profiles: Mapping[str, Declaration]
    caches: Mapping[str, Declaration]
    hidden: Mapping[str, ConfigurationFile]
    """The names of hidden plain backends, each with the file that hides it."""
    declared_facility: Declaration

    def facility(self) -> FacilitySettings:
        """Return the [facility] settings, or the defaults if no file has that table."""
        return self.declared_facility.checked(FacilitySettings)

    def profile(self, name: str) -> Profile:
        declared = self.profiles[name]
        profile = declared.checked(Profile)
        site = declared.without_user_file()
        if "editable" in site.merged():
            own = Declaration(declared.section, name, declared.parts[len(site.parts) :]).merged()
            # Directives and dask-jobqueue's settings count, since they too can ask for resources.
            forbidden: list[Key] = [
                (key,) for key in ("backend", "editable", "directives", "job_class", "job_arguments") if key in own
            ]
            forbidden += [("options", key) for key in own.get("options", ()) if profile.bounds(key) is None]
            if forbidden := [key for key in forbidden if key != ("backend",) or own["backend"] != _backend(site)]:
                advice = f"{site.parts[-1][0].path} sets bounds on this profile, so your own file cannot set this."
                raise InputError("\n".join(declared.fault(key, advice) for key in forbidden))
        return profile

    def cache(self, name: str) -> NamedCache:
        declared = self.caches[name]
        if name == "off":
            raise InputError(declared.fault((), '"off" means no cache. Choose another name.'))
        if 0 < len(site := declared.without_user_file().parts) < len(declared.parts):
            raise InputError(declared.fault((), f"{site[-1][0].path} has a cache of this name. Choose another."))
        return declared.checked(NamedCache)


def _backend(declared: Declaration) -> object:
    return declared.merged().get("backend")


def load() -> Configuration:
    """Read the files anew, so that an edit needs no restart. Raises an InputError for a file that cannot be read."""
    documents = [(file, document) for file in search_path() if (document := file.read())]

    def declarations(section: str) -> dict[str, Declaration]:
        parts: dict[str, list[tuple[ConfigurationFile, Table]]] = {}
        for file, document in documents:
            for name, table in document.get(section, {}).items():
                parts.setdefault(name, []).append((file, table))
        return {name: Declaration(section, name, found) for name, found in parts.items()}

    hidden = {name: file for file, document in documents for name in document.get("hide", ())}
    facility = [(file, document["facility"]) for file, document in documents if "facility" in document]
    return Configuration(
        declarations("profiles"), declarations("caches"), hidden, Declaration("facility", None, facility)
    )
