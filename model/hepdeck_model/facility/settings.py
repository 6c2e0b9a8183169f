"""The [facility] table of the site configuration."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field

from hepdeck_model.clusters import Size
from hepdeck_model.facility.origins import AllowedOrigin
from hepdeck_model.shape import UserInput

_HOST = r"(\[[0-9a-fA-F:.]+\]|[A-Za-z0-9._-]+)"


def check_url(url: str) -> str:
    if not re.fullmatch(rf"https?://{_HOST}(:[0-9]{{1,5}})?(/[A-Za-z0-9._~/-]*)?", url):
        raise ValueError("give a URL such as https://hub.example.org/services/hepdeck, without a user or a query")
    return url.rstrip("/")


def _check_listen(address: str) -> str:
    if not (found := re.fullmatch(rf"{_HOST}:([0-9]{{1,5}})", address)) or not 0 < int(found[2]) < 2**16:
        raise ValueError("give a host and a port, such as 127.0.0.1:8765")
    return address


def _check_directory(directory: str) -> str:
    if not directory.startswith("/"):
        raise ValueError("give a directory that starts with /")
    return directory


def _check_origin(origin: str) -> str:
    AllowedOrigin.of(origin)
    return origin


class FacilitySettings(UserInput):
    url: Annotated[str, AfterValidator(check_url)] | None = None
    """Where clusters, kernels and agents find the app. Without it, they use no facility."""
    listen: Annotated[str, AfterValidator(_check_listen)] = "127.0.0.1:8765"
    """The host and port that the app listens on, unless JupyterHub gives them."""
    directory: Annotated[str, AfterValidator(_check_directory)] | None = None
    """The database's directory, on a local disk. By default `facility` in the account's state directory."""
    admin_groups: tuple[str, ...] = ()
    """Groups whose members are admins."""
    agent_caches: tuple[str, ...] = ()
    """The named caches whose directories only agents reach."""
    origins: tuple[Annotated[str, AfterValidator(_check_origin)], ...] = ()
    """The URLs and directories under which files may be read, to warm them or to map their columns."""
    scan_seconds: float = Field(60, ge=1, le=86400)
    """The least time between two scans of a cache."""
    warming_rate: Size = "100MB"
    """The most bytes a second with which a user who is no admin may have a dataset kept warm."""
    report_seconds: float = Field(10, ge=0.2, le=600)
    """How often each cluster reports."""
