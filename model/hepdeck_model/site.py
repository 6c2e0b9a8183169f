"""What a site declares: how its clusters are set up, what users may change, and its caches."""

import os
import re
from string import Template
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, TypeAdapter, create_model, model_validator

from hepdeck_model.clusters import Size
from hepdeck_model.shape import UserInput
from hepdeck_model.text.ports import parse_ports
from hepdeck_model.tiers import SETTINGS_BY_KIND, TierSettings

NODE_SCRATCH = "{scratch}"
"""At the start of a directory, this stands for the user's private folder on the worker node's own disk."""

_USUAL_SCRATCH = ("/scratch", "/local", "/var/tmp", "/tmp")


def check_directory(directory: str) -> str:
    """Refuse a relative directory or an unknown placeholder: a site's path must mean the same everywhere."""
    if not directory.startswith(("/", "~", NODE_SCRATCH)):
        raise ValueError(f"give a directory that starts with / or ~ or {NODE_SCRATCH}")
    if stray := re.search(r"\$\{?\w+\}?|\{(?!(user|node|worker)\})\w*\}", directory.removeprefix(NODE_SCRATCH)):
        raise ValueError(f"{stray[0]} is not expanded; only {{user}}, {{node}} and {{worker}} are")
    return directory


def _from_environment(value: object) -> object:
    """Fill in $NAME from the session's environment."""
    try:
        return Template(value).substitute(os.environ) if isinstance(value, str) else value
    except KeyError as error:
        raise ValueError(f"the variable {error.args[0]} is not set in this session") from None


def _port_range(ports: tuple[int, int]) -> tuple[int, int]:
    if not 0 < ports[0] <= ports[1] < 2**16:
        raise ValueError("give the first and the last port, from 1 to 65535, such as [8786, 8799]")
    return ports


_PORT_RANGE: TypeAdapter[tuple[int, int]] = TypeAdapter(Annotated[tuple[int, int], AfterValidator(_port_range)])


def _ports(value: object) -> tuple[int, int] | str | None:
    if isinstance(text := _from_environment(value), str):
        parse_ports(text)
        return text
    return None if value is None else _PORT_RANGE.validate_python(value)


def _contact_address(text: str) -> str:
    if not re.fullmatch(r"([\w.-]+|\[[0-9A-Fa-f:]+\])(:\d{1,5})?", text, re.ASCII):
        raise ValueError(f"{text!r} is not a host, or a host and a port such as login.example:8786")
    return text


class SiteSettings(UserInput):
    """What a site decides about a cluster, and a user cannot."""

    setup: str = ""
    """Bash that runs in each job before its workers start, such as sourcing an LCG view."""
    wrapper: list[str] = Field(default_factory=list)
    """A command that the job's workers run under, such as ["apptainer", "exec", "image.sif"]."""
    python: str | None = None
    """The workers' Python. By default the supervisor's own, or `python` on PATH if there is a setup or a wrapper."""
    directives: list[str] = Field(default_factory=list)
    """Further lines for the batch system, passed on unchanged."""
    interface: str | None = None
    """The network interface that the scheduler listens on. By default, that of its host's name."""
    ports: Annotated[tuple[int, int] | str | None, BeforeValidator(_ports)] = None
    """The first and last port that the scheduler may take, or a list in text, such as "$PORTS". By default, any."""
    contact_address: Annotated[str, BeforeValidator(_from_environment), AfterValidator(_contact_address)] | None = None
    """The host, and maybe the port, at which workers reach the scheduler, where that is not where it listens."""
    worker_ports: Annotated[tuple[int, int], AfterValidator(_port_range)] | None = None
    """The first and last port that workers may listen on. By default, any."""
    worker_interface: str | None = None
    """The interface that workers listen on. By default, the one through which they reach the scheduler."""
    always_relay: bool = False
    """Whether all connections to workers go through the supervisor, without a try at a direct one."""
    scratch: list[Annotated[str, Field(pattern="^/")]] = Field(default_factory=lambda: [*_USUAL_SCRATCH])
    """The folders on a node among which the first on a disk of its own, and open to the user, holds NODE_SCRATCH."""
    job_class: Annotated[str, Field(pattern=r"^[\w.]+[.:]\w+$")] | None = None
    """The site's own job class for dask-jobqueue, as module:Class."""
    job_arguments: dict[str, Any] = Field(default_factory=dict)
    """Further keyword arguments for the job class of dask-jobqueue."""
    poll_seconds: float = Field(3, ge=1, le=600)
    """How often the batch system is asked at first while workers are missing."""
    shrink_seconds: float = Field(120, ge=1)
    """How long an adaptive cluster keeps workers that have no work."""
    reuse_directory: Annotated[str, AfterValidator(check_directory)] | None = None
    """Where workers keep a user's partial results and stored columns. By default, beside that user's private cache."""
    reuse_limit: Size = "5GB"

    @property
    def scheduler_ports(self) -> list[int]:
        if isinstance(self.ports, str):
            return parse_ports(self.ports)
        return list(range(self.ports[0], self.ports[1] + 1)) if self.ports else []


class Bounds(UserInput):
    """The values that users may give an option, each written as the option itself is."""

    min: Any = None
    max: Any = None
    choices: list[Any] | None = Field(None, min_length=1)

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if self.choices and (self.min is not None or self.max is not None):
            raise ValueError("give choices, or min and max, but not both")
        return self


def _bounds_or_locked(value: object) -> object:
    if not isinstance(value, bool | dict):
        raise ValueError("give true, false, or a table with min, max or choices")
    return {True: {}, False: None}[value] if isinstance(value, bool) else value


class Profile(SiteSettings):
    backend: str
    title: str | None = None
    description: str | None = None
    options: dict[str, Any] = Field(default_factory=dict)
    """Defaults for the backend's options."""
    editable: dict[str, Annotated[Bounds | None, BeforeValidator(_bounds_or_locked)]] | None = None
    """The options that users may change. None marks one that a later file has locked again. Without the table, users
    may change all options."""

    @property
    def site(self) -> SiteSettings:
        return SiteSettings(**{key: getattr(self, key) for key in SiteSettings.model_fields})

    def bounds(self, option: str) -> Bounds | None:
        """Return the values that users may give `option`, or None if it is locked."""
        return Bounds() if self.editable is None else self.editable.get(option)


class _NamedCacheBase(UserInput):
    """A journal, a tier of another kind, or a journal in front of such a tier."""

    directory: Annotated[str, AfterValidator(check_directory)] | None = None
    limit: Size | None = None
    low_watermark: Size | None = None
    group: str | None = None
    """The Unix group that shares the journal."""

    @property
    def tables(self) -> list[TierSettings]:
        """The settings of the tiers besides the journal."""
        return [table for kind in SETTINGS_BY_KIND if (table := getattr(self, kind))]

    @model_validator(mode="after")
    def _is_one_cache(self) -> Self:
        if len(self.tables) > 1 or not (self.directory or self.tables):
            *kinds, last = SETTINGS_BY_KIND
            raise ValueError(f"give a directory, or one table named {', '.join(kinds)} or {last}, or one of each")
        if not self.directory and (self.limit or self.low_watermark or self.group):
            raise ValueError("limit, low_watermark and group belong to a journal, so give its directory")
        return self


_TIER_TABLES: dict[str, Any] = {kind: (settings | None, None) for kind, settings in SETTINGS_BY_KIND.items()}
NamedCache = create_model("NamedCache", __base__=_NamedCacheBase, **_TIER_TABLES)
"""A [caches.NAME] table: the journal's keys, and an optional table for each other kind, such as `xcache`."""
