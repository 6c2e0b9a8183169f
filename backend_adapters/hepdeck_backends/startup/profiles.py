"""Resolves a request for a cluster into a backend, options, site settings and a cache."""

from dataclasses import dataclass, replace
from pathlib import Path

from hepdeck_backends.startup.option_rules import OptionRules
from hepdeck_backends.startup.registry import BACKENDS
from hepdeck_backends.state import named_caches
from hepdeck_cache import spec
from hepdeck_model import configuration
from hepdeck_model.clusters import BackendInfo, ClusterOptions, StartRequest
from hepdeck_model.configuration import Configuration, Declaration
from hepdeck_model.errors import Error, InputError
from hepdeck_model.shape import suggestion
from hepdeck_model.site import NODE_SCRATCH, Profile, SiteSettings, check_directory
from hepdeck_model.text.sizes import parse_size


@dataclass(frozen=True)
class Resolved:
    backend: str
    """A key of BACKENDS."""
    options: ClusterOptions
    site: SiteSettings
    cache: spec.Cache


def offers() -> list[BackendInfo]:
    """Return the profiles, then the plain backends. Raises an InputError for a file that cannot be read at all."""
    known = configuration.load()
    return [offer(known, name) for name in names(known)]


def resolve(request: StartRequest) -> Resolved:
    """Resolve a request. Raises an Error if the backend or the site forbids it. Growing is checked here too."""
    profile, rules = checked(configuration.load(), request.backend)
    options = rules.apply(request.options)
    cache = named_caches.for_reads(options.cache, _size(options.cache_limit), options.slow_mounts, options.offline)
    backend, site = BACKENDS[profile.backend], profile.site
    if backend.stores_on_node_scratch:
        cache = cache if options.cache else replace(cache, directory=Path(NODE_SCRATCH, "journal"))
        site = site.model_copy(update={"reuse_directory": site.reuse_directory or f"{NODE_SCRATCH}/reuse"})
    return Resolved(profile.backend, options, site, backend.adapt_cache(cache, options))


def names(known: Configuration) -> list[str]:
    return [*known.profiles, *(name for name in BACKENDS if name not in known.profiles and name not in known.hidden)]


def offer(known: Configuration, name: str) -> BackendInfo:
    try:
        profile, rules = checked(known, name)
    except InputError as error:
        nothing = {"type": "object", "properties": {}}
        return BackendInfo(name=name, title=name, unavailable=str(error), options_schema=nothing)
    backend = BACKENDS[profile.backend]
    return BackendInfo(
        name=name,
        title=profile.title or (backend.title if name == profile.backend else name),
        description=profile.description,
        unavailable=backend.unavailable(),
        options_schema=rules.schema(),
    )


def checked(known: Configuration, name: str) -> tuple[Profile, OptionRules]:
    """Return a profile and its rules, or raise an InputError. A plain backend counts as an empty profile."""
    if name not in (offered := names(known)):
        if name in BACKENDS:
            raise InputError(f"{known.hidden[name].path} hides the backend {name!r}. There are: {', '.join(offered)}.")
        raise InputError(f"There is no backend {name!r}, only: {', '.join(offered)}.{suggestion(name, offered)}")
    if name not in known.profiles:
        profile = Profile(backend=name)
        return profile, OptionRules(name, profile, BACKENDS[name].Options)
    declared = known.profiles[name]
    _refuse_stray_options(declared)
    profile = known.profile(name)
    if fault := unknown_backend(profile.backend):
        raise InputError(declared.fault(("backend",), fault))
    rules = OptionRules(name, profile, BACKENDS[profile.backend].Options)
    if faults := [declared.fault(key, message) for key, message in rules.faults()]:
        raise InputError("\n".join(faults))
    choices = bounds.choices if (bounds := profile.bounds("cache")) else None
    _check_cache(known, declared, "options", profile.options.get("cache"), profile.options.get("cache_limit"))
    for choice in choices or ():
        _check_cache(known, declared, "editable", choice, None)
    return profile, rules


def _check_cache(known: Configuration, declared: Declaration, table: str, cache: str | None, limit: str | None) -> None:
    try:
        chosen = named_caches.choose(cache, _size(limit))
        # A name that no file declares would become a directory wherever the user happens to be.
        if cache and chosen.directory and cache not in known.caches:
            check_directory(cache)
    except Error as error:
        raise InputError(declared.fault((table, "cache"), str(error))) from None
    except ValueError as error:
        raise InputError(declared.fault((table, "cache"), f"No cache is named {cache!r}, so: {error}.")) from None


def _refuse_stray_options(declared: Declaration) -> None:
    """Refuse options outside the profile's options table. Suggesting the nearest profile key would mislead."""
    options = {key for backend in BACKENDS.values() for key in backend.Options.model_fields}
    advice = f"This is an option, so it belongs in [profiles.{declared.name}.options]."
    if stray := [key for key in declared.merged() if key in options and key not in Profile.model_fields]:
        raise InputError("\n".join(declared.fault((key,), advice) for key in stray))


def unknown_backend(name: str) -> str | None:
    if name in BACKENDS:
        return None
    return f"There is no backend {name!r}, only: {', '.join(BACKENDS)}.{suggestion(name, BACKENDS)}"


def _size(text: str | None) -> int | None:
    return parse_size(text) if text else None
