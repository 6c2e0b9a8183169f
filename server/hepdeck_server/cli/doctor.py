"""`hepdeck doctor`: what hepdeck finds on this host, and what is wrong with it."""

import os
import textwrap
import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal

import typer

from hepdeck_backends import named_caches
from hepdeck_model import configuration, configuration_files
from hepdeck_model.configuration import Configuration
from hepdeck_model.errors import Error
from hepdeck_model.sizes import format_size


@dataclass(frozen=True)
class Finding:
    state: Literal["ok", "absent", "unusable", "hidden", "expired", "FAULT"]
    """A fault is in the configuration. What is unusable may be fine on another host."""
    subject: str
    detail: str = ""


def doctor() -> None:
    """Show the configuration files, profiles, backends, caches and credentials. Exits 1 if the configuration is bad."""
    sections = {"Configuration files (later ones win)": list(_files())}
    if not _has_fault(sections):
        known = configuration.load()
        sections |= {"Profiles and backends": list(_backends(known)), "Named caches": list(_caches(known))}
    sections["Credentials"] = list(_credentials())
    for title, findings in sections.items():
        print(title, "\n".join(map(_lines, findings)) or "  none", "", sep="\n")
    raise typer.Exit(int(_has_fault(sections)))


def _has_fault(sections: dict[str, list[Finding]]) -> bool:
    return any(finding.state == "FAULT" for findings in sections.values() for finding in findings)


def _lines(finding: Finding) -> str:
    return f"  {finding.state:<10}{finding.subject}\n{textwrap.indent(finding.detail, ' ' * 14)}".rstrip()


def _files() -> Iterator[Finding]:
    for file in configuration_files.search_path():
        subject = f"{file.layer}: {file.path}"
        try:
            yield Finding("absent" if file.read() is None else "ok", subject)
        except Error as error:
            yield Finding("FAULT", subject, str(error))


def _backends(known: Configuration) -> Iterator[Finding]:
    from hepdeck_backends import profiles

    for name in profiles.names(known):
        try:
            profile, _ = profiles.checked(known, name)
        except Error as error:
            yield Finding("FAULT", name, str(error))
            continue
        why = profiles.offer(known, name).unavailable
        subject = f"{name}, a profile of {profile.backend}" if name in known.profiles else name
        yield Finding("unusable" if why else "ok", subject, why or "")
    for name, file in known.hidden.items():
        if fault := profiles.unknown_backend(name):
            yield Finding("FAULT", name, f"{file.path}: hide: {fault}")
        elif name not in known.profiles:
            yield Finding("hidden", name, f"By {file.path}.")


def _caches(known: Configuration) -> Iterator[Finding]:
    for name in known.caches:
        try:
            known.cache(name)
            cache = named_caches.choose(name, None)
        except Error as error:
            yield Finding("FAULT", name, str(error))
        else:
            yield Finding("ok", f"{name}: {cache}" + (f", up to {format_size(cache.limit)}" if cache.limit else ""))


def _credentials() -> Iterator[Finding]:
    from hepdeck_backends.credentials.finder import TITLES, Finder

    found = Finder(os.environ).look()
    for kind, title in TITLES.items():
        credential = found.get(kind)
        if credential is None:
            yield Finding("absent", title)
        elif credential.problem:
            yield Finding("unusable", title, credential.problem)
        elif credential.expires is None:
            yield Finding("ok", f"{title}: {credential.place}", "It does not say when it expires.")
        else:
            when = datetime.fromtimestamp(credential.expires, UTC).strftime("%Y-%m-%d %H:%M UTC")
            if (left := credential.expires - time.time()) > 0:
                hours, minutes = divmod(int(left // 60), 60)
                yield Finding(
                    "ok", f"{title}: {credential.place}", f"It expires in {hours} h {minutes} min, at {when}."
                )
            else:
                yield Finding("expired", f"{title}: {credential.place}", f"It expired at {when}. Renew it.")
