"""An option that names a file."""

from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator


def _absolute(text: str | None) -> str | None:
    """Make the path absolute in the caller's process, since the supervisor has another working directory.

    The file need not exist: options are checked again to stop a cluster, which must work after the file is gone.
    """
    if not text:
        return None
    if not text.isprintable():
        raise ValueError(f"{text!r} is not a path")
    try:
        return str(Path(text).expanduser().absolute())
    except RuntimeError:
        raise ValueError(f"{text} starts with a home directory that does not exist") from None


FileOption = Annotated[str | None, AfterValidator(_absolute)]
