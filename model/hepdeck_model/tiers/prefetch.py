"""The settings of ROOT's TFilePrefetch cache."""

from typing import Annotated, Literal

from pydantic import AfterValidator

from hepdeck_model.clusters import Size
from hepdeck_model.shape import UserInput


def _check_directory(directory: str) -> str:
    if not directory.startswith(("/", "~")):
        raise ValueError("give a directory that starts with / or ~")
    return directory


class PrefetchSettings(UserInput):
    kind: Literal["prefetch"] = "prefetch"
    directory: Annotated[str, AfterValidator(_check_directory)]
    """The directory for the blocks. {user}, {node} and {worker} are filled in."""
    limit: Size | None = None
    """The size limit. By default, 20 GB."""
