"""Checks the site's configuration files, and the backends and caches that they declare."""

import asyncio
import os
from collections.abc import Iterator
from pathlib import Path

from hepdeck_backends.state import named_caches
from hepdeck_backends.transport.threads import within
from hepdeck_cache.tier import Tier
from hepdeck_model import configuration_files
from hepdeck_model.configuration import Configuration
from hepdeck_model.errors import Error
from hepdeck_model.text.sizes import format_size
from hepdeck_server.doctor.findings import Finding, make_finding

_TIMEOUT_SECONDS = 30


def files() -> Iterator[Finding]:
    for file in configuration_files.search_path():
        subject = f"{file.layer}: {file.path}"
        try:
            yield make_finding("absent" if file.read() is None else "ok", subject)
        except Error as error:
            yield make_finding("FAULT", subject, str(error))


def backends(config: Configuration) -> Iterator[Finding]:
    from hepdeck_backends.startup import profiles

    probe_errors: dict[str, str | None] = {}
    for name in profiles.names(config):
        try:
            profile, _ = profiles.checked(config, name)
        except Error as error:
            yield make_finding("FAULT", name, str(error))
            continue
        subject = f"{name}, a profile of {profile.backend}" if name in config.profiles else name
        if why := profiles.offer(config, name).unavailable:
            yield make_finding("unusable", subject, why)
            continue
        if profile.backend not in probe_errors:
            probe_errors[profile.backend] = _probe_error(profile.backend)
        why = probe_errors[profile.backend]
        yield make_finding("FAULT" if why else "ok", subject, why or "")
    for name, file in config.hidden.items():
        if fault := profiles.unknown_backend(name):
            yield make_finding("FAULT", name, f"{file.path}: hide: {fault}")
        elif name not in config.profiles:
            yield make_finding("hidden", name, f"By {file.path}.")


def _probe_error(name: str) -> str | None:
    """Run a backend's probe command, and return an error message if it fails."""
    from hepdeck_backends.adapters import command
    from hepdeck_backends.startup.registry import BACKENDS

    backend = BACKENDS[name]
    try:
        if backend.probe:
            asyncio.run(command.run(*backend.probe))
    except Error as error:
        advice = f"Ask your admins whether this host can submit to it. If not, hide = [{name!r}] takes it off the list."
        return f"{backend.title} does not answer `{' '.join(backend.probe)}`: {error}\n{advice}"
    return None


def caches(config: Configuration) -> Iterator[Finding]:
    for name in (None, *config.caches):
        try:
            if name:
                config.cache(name)
            cache = named_caches.choose(name, None)
        except Error as error:
            yield make_finding("FAULT", name or "private", str(error))
            continue
        subject = f"{name or 'private'}: {cache}" + (f", up to {format_size(cache.limit)}" if cache.limit else "")
        # A named cache that this host lacks is most likely on the workers' disks.
        here = [tier for tier in cache.tiers if not (name and tier.directory and _is_missing(tier.directory))]
        if faults := list(filter(None, map(_tier_error, here))):
            yield make_finding("FAULT", subject, "\n".join(faults))
        else:
            yield make_finding(
                "ok", subject, "" if len(here) == len(cache.tiers) else "Its directory is not on this host."
            )


def _is_missing(directory: Path) -> bool:
    return not os.path.lexists(directory)


def _tier_error(tier: Tier) -> str | None:
    """Return what is wrong with a tier, if anything."""
    try:
        within(_TIMEOUT_SECONDS, tier.examine)
    except TimeoutError:
        return f"{tier.location} has not answered in {_TIMEOUT_SECONDS} s. Check its mount or its server."
    except (Error, OSError) as error:
        return str(error)
    return None
