"""The site configuration, and the backends and caches that it leads to."""

import asyncio
import os
import threading
from collections.abc import Iterator
from concurrent.futures import Future
from pathlib import Path

from hepdeck_backends.state import named_caches
from hepdeck_cache.tier import Tier
from hepdeck_model import configuration_files
from hepdeck_model.configuration import Configuration
from hepdeck_model.errors import Error
from hepdeck_model.text.sizes import format_size
from hepdeck_server.doctor.findings import Finding, found

_PATIENCE = 30


def files() -> Iterator[Finding]:
    for file in configuration_files.search_path():
        subject = f"{file.layer}: {file.path}"
        try:
            yield found("absent" if file.read() is None else "ok", subject)
        except Error as error:
            yield found("FAULT", subject, str(error))


def backends(known: Configuration) -> Iterator[Finding]:
    from hepdeck_backends.startup import profiles

    silences: dict[str, str | None] = {}
    for name in profiles.names(known):
        try:
            profile, _ = profiles.checked(known, name)
        except Error as error:
            yield found("FAULT", name, str(error))
            continue
        subject = f"{name}, a profile of {profile.backend}" if name in known.profiles else name
        if why := profiles.offer(known, name).unavailable:
            yield found("unusable", subject, why)
            continue
        if profile.backend not in silences:
            silences[profile.backend] = _silence(profile.backend)
        why = silences[profile.backend]
        yield found("FAULT" if why else "ok", subject, why or "")
    for name, file in known.hidden.items():
        if fault := profiles.unknown_backend(name):
            yield found("FAULT", name, f"{file.path}: hide: {fault}")
        elif name not in known.profiles:
            yield found("hidden", name, f"By {file.path}.")


def _silence(name: str) -> str | None:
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


def caches(known: Configuration) -> Iterator[Finding]:
    for name in (None, *known.caches):
        try:
            if name:
                known.cache(name)
            cache = named_caches.choose(name, None)
        except Error as error:
            yield found("FAULT", name or "private", str(error))
            continue
        subject = f"{name or 'private'}: {cache}" + (f", up to {format_size(cache.limit)}" if cache.limit else "")
        # A named one that this host lacks is most likely on the workers' disks.
        here = [tier for tier in cache.tiers if not (name and tier.directory and _is_elsewhere(tier.directory))]
        if faults := list(filter(None, map(_fault, here))):
            yield found("FAULT", subject, "\n".join(faults))
        else:
            yield found("ok", subject, "" if len(here) == len(cache.tiers) else "Its directory is not on this host.")


def _is_elsewhere(directory: Path) -> bool:
    return not os.path.lexists(directory)


def _fault(tier: Tier) -> str | None:
    outcome: Future[str | None] = Future()

    def examine() -> None:
        try:
            tier.examine()
            outcome.set_result(None)
        except (Error, OSError) as error:
            outcome.set_result(str(error))

    threading.Thread(target=examine, daemon=True).start()
    try:
        return outcome.result(_PATIENCE)
    except TimeoutError:
        return f"{tier.location} has not answered in {_PATIENCE} s. Check its mount or its server."
