"""ROOT's TFilePrefetch cache."""

from typing import Literal

from hepdeck_model.shape import UserInput


class PrefetchSettings(UserInput):
    kind: Literal["prefetch"] = "prefetch"
    directory: str
